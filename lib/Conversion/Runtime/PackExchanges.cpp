//===- PackExchanges.cpp - One message for neighbouring exchanges ---------===//
//
// Each message costs a round trip, whatever its size. So a run of exchanges
// becomes one packed exchange, at the place of the last. A run ends at any op
// that has effects, other than an allocation, or that uses an output, so no one
// can tell that the earlier ones were put off.
//
// Attention takes any strides. Buffers that only it uses are therefore laid out
// as views of the message, and the runtime need not copy them in or out.
//
//===----------------------------------------------------------------------===//

#include "SendBuffers.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "seqpar/Analysis/Exchanges.h"
#include "seqpar/Conversion/Passes.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {
#define GEN_PASS_DEF_PACKEXCHANGESPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

static Value getInput(const Exchange &exchange) {
  return exchange.op->getOperand(0);
}
static Value getOutput(const Exchange &exchange) {
  return exchange.op->getOperand(1);
}

/// An allocation is cast where its sizes are known better than an op's type
/// says.
static Value skipCasts(Value value) {
  while (auto cast = value.getDefiningOp<memref::CastOp>())
    value = cast.getSource();
  return value;
}

/// Whether any strides would do for `buffer`.
static bool isOnlyForAttention(Value buffer, const Exchange &exchange) {
  return buffer.getDefiningOp<memref::AllocOp>() &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           return user == exchange.op ||
                  isa<BufferAttentionOp, BufferRingAttentionOp>(user);
         });
}

/// Makes the allocations views of the message. If their sizes along `outer`
/// prove to differ, the runtime unpacks the message into them.
static void allocateAsMessage(ArrayRef<Value> buffers, uint64_t outer,
                              Operation *before) {
  ImplicitLocOpBuilder builder(before->getLoc(), before);
  auto shapes = llvm::map_to_vector(buffers, [](Value buffer) {
    return buffer.getDefiningOp<memref::AllocOp>().getMixedSizes();
  });
  SmallVector<Value> views = allocateMessage(
      builder, shapes, getElementTypeOrSelf(buffers.front()), outer);
  for (auto [buffer, view] : llvm::zip_equal(buffers, views)) {
    Operation *allocation = buffer.getDefiningOp();
    allocation->getResult(0).replaceAllUsesWith(view);
    allocation->erase();
  }
}

static void pack(ArrayRef<Exchange> run) {
  const Exchange &last = run.back();
  uint64_t outer = last.concatDim;
  // No one has used the outputs so far, so they can be made here.
  if (llvm::all_of(run, [](const Exchange &it) {
        return it.splitLengths && isOnlyForAttention(getOutput(it), it);
      })) {
    allocateAsMessage(llvm::map_to_vector(run, getOutput), outer, last.op);
  } else if (run.size() == 1) {
    if (!last.splitLengths || last.splitDim == 0 ||
        !isOnlyForAttention(getInput(last), last))
      return;
    outer = last.splitDim;
    allocateAsMessage(getInput(last), outer, getInput(last).getDefiningOp());
  }

  SmallVector<Value> splitLengths;
  for (const Exchange &it : run)
    if (it.splitLengths)
      splitLengths.push_back(it.splitLengths);
  OpBuilder builder(last.op);
  auto packed = BufferPackedExchangeOp::create(
      builder, run.front().op->getLoc(), llvm::map_to_vector(run, getInput),
      llvm::map_to_vector(run, getOutput), last.group, last.splitDim,
      splitLengths,
      llvm::map_to_vector(run,
                          [](const Exchange &it) { return it.isKeyHeads; }),
      last.concatDim,
      llvm::map_to_vector(run, std::mem_fn(&Exchange::concatLengths)), outer);
  for (const Exchange &it : run)
    it.op->erase();
  writeInputsAsMessage(packed);
}

static void packExchanges(Block *block) {
  SmallVector<SmallVector<Exchange, 3>> runs;
  // Whether the last run could also happen here.
  bool isOpen = false;
  for (Operation &op : *block) {
    isOpen = isOpen && llvm::none_of(runs.back(), [&](const Exchange &it) {
               return llvm::is_contained(
                   llvm::map_range(op.getOperands(), skipCasts),
                   skipCasts(getOutput(it)));
             });
    std::optional<Exchange> exchange = Exchange::match(&op);
    if (!exchange || op.getNumResults() != 0 ||
        !skipCasts(getOutput(*exchange)).getDefiningOp<memref::AllocOp>()) {
      isOpen &= op.getNumRegions() == 0 &&
                (isa<memref::AllocOp>(op) || isMemoryEffectFree(&op));
      continue;
    }
    if (!isOpen || runs.back().size() == Exchange::maxParts ||
        !runs.back().back().canShareMessageWith(*exchange))
      runs.emplace_back();
    runs.back().push_back(*exchange);
    isOpen = true;
  }
  llvm::for_each(runs, pack);
}

namespace {
struct PackExchanges : seqpar::impl::PackExchangesPassBase<PackExchanges> {
  void runOnOperation() override { getOperation().walk(packExchanges); }
};
} // namespace
