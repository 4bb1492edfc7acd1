//===- CheckLimits.cpp - Refuse modules that would grow too large ---------===//
//
// A small module can stand for a huge one: calls that fan out grow
// exponentially when they are inlined, and a splat constant is written out in
// full. Both sizes are worked out here without building anything, callees
// before their callers, so that such a module gets an error before it exhausts
// the memory.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_CHECKLIMITSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// What inlining may add to a module.
static constexpr uint64_t maxAddedOps = 1'000'000;
static constexpr uint64_t maxSplatBytes = uint64_t{1} << 26;

/// Counts the ops of each function once its callees are inlined. A recursive
/// call counts as one op.
static DenseMap<Operation *, uint64_t> countInlinedOps(ModuleOp module) {
  SymbolTable symbols(module);
  auto findCallee = [&](Operation *op) -> Operation * {
    auto call = dyn_cast<func::CallOp>(op);
    return call ? symbols.lookup(call.getCallee()) : nullptr;
  };
  DenseMap<Operation *, uint64_t> sizes;
  // With whether its callees have been counted. Calls may nest very deeply.
  SmallVector<std::pair<Operation *, bool>> stack;
  for (func::FuncOp entry : getEntries(module))
    stack.emplace_back(entry, false);
  while (!stack.empty()) {
    auto [function, isReady] = stack.pop_back_val();
    if (isReady) {
      uint64_t size = 0;
      function->walk([&](Operation *op) {
        size = llvm::SaturatingAdd<uint64_t>(
            size, sizes.lookup_or(findCallee(op), 1));
      });
      sizes[function] = size;
    } else if (sizes.try_emplace(function, 1).second) {
      stack.emplace_back(function, true);
      function->walk([&](Operation *op) {
        if (Operation *callee = findCallee(op))
          stack.emplace_back(callee, false);
      });
    }
  }
  return sizes;
}

static LogicalResult checkInlinedSize(ModuleOp module) {
  uint64_t allowed = maxAddedOps;
  module.walk([&](Operation *) { ++allowed; });
  DenseMap<Operation *, uint64_t> sizes = countInlinedOps(module);
  uint64_t total = 0;
  for (func::FuncOp entry : getEntries(module))
    if (total = llvm::SaturatingAdd(total, sizes.at(entry)); total > allowed)
      return emitError(entry.getLoc())
             << "inlining the calls of '" << entry.getName()
             << "' would add more than " << maxAddedOps
             << " ops to the module; put repeated calls in a loop";
  return success();
}

/// An artifact holds each element of a constant.
static WalkResult checkSplat(arith::ConstantOp op) {
  auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
  if (!splat)
    return WalkResult::advance();
  Type element = splat.getElementType();
  uint64_t bytes = element.isIntOrFloat()
                       ? llvm::divideCeil(element.getIntOrFloatBitWidth(), 8)
                       : sizeof(int64_t);
  for (int64_t size : splat.getType().getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  if (bytes <= maxSplatBytes)
    return WalkResult::advance();
  return emitError(op.getLoc())
         << "a constant that repeats one value may have at most "
         << (maxSplatBytes >> 20) << " MiB; use linalg.fill";
}

namespace {
struct CheckLimits : seqpar::impl::CheckLimitsPassBase<CheckLimits> {
  void runOnOperation() override {
    if (failed(checkInlinedSize(getOperation())) ||
        getOperation().walk(checkSplat).wasInterrupted())
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
