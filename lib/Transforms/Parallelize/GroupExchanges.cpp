//===- GroupExchanges.cpp - Put exchanges next to each other --------------===//
//
// PackExchanges.cpp gives one message to exchanges that stand side by side, but
// a model computes its key between the exchanges of query and key. So an
// exchange sinks down to the next one that can share its message, and the ops
// that use its result sink below both. It passes no other op with effects but a
// check, so all ranks keep their collectives in one order.
//
//===----------------------------------------------------------------------===//

#include "seqpar/Analysis/Exchanges.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_GROUPEXCHANGESPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Looks for a later exchange that can share the message of `run`. If there is
/// one, moves the run before it and all that needs the run after it.
static Operation *joinNext(ArrayRef<Operation *> run) {
  // The inputs stay alive meanwhile, and the search must take linear time.
  constexpr int maxDistance = 512;
  Exchange last = *Exchange::match(run.back());
  SetVector<Operation *> waiting(run.begin(), run.end());
  auto needsRun = [&](Operation *op) {
    auto isWaiting = [&](Value value) {
      return waiting.contains(value.getDefiningOp());
    };
    return op
        ->walk([&](Operation *it) {
          return WalkResult(
              failure(llvm::any_of(it->getOperands(), isWaiting)));
        })
        .wasInterrupted();
  };
  Operation *op = run.back()->getNextNode();
  for (int distance = 0;
       op && distance < maxDistance && !op->hasTrait<OpTrait::IsTerminator>();
       ++distance, op = op->getNextNode()) {
    if (std::optional<Exchange> next = Exchange::match(op);
        next && last.canShareMessageWith(*next)) {
      if (needsRun(op))
        return nullptr;
      for (Operation *it :
           llvm::reverse(waiting.getArrayRef().drop_front(run.size())))
        it->moveAfter(op);
      for (Operation *it : run)
        it->moveBefore(op);
      return op;
    }
    // A check may pass the run or be passed by it, since either way it ends the
    // forward. But it must stay before the ops that it protects.
    bool isCheck = isa<CheckOp>(op);
    if (!isCheck && !isMemoryEffectFree(op))
      return nullptr;
    if (!needsRun(op))
      continue;
    if (isCheck)
      return nullptr;
    waiting.insert(op);
  }
  return nullptr;
}

static void groupExchanges(Block *block) {
  for (Operation *op = block->empty() ? nullptr : &block->front(); op;
       op = op->getNextNode()) {
    if (!Exchange::match(op) || op->getNumResults() == 0)
      continue;
    SmallVector<Operation *> run{op};
    while (Operation *next =
               run.size() < Exchange::maxParts ? joinNext(run) : nullptr)
      run.push_back(op = next);
  }
}

namespace {
struct GroupExchanges : seqpar::impl::GroupExchangesPassBase<GroupExchanges> {
  void runOnOperation() override { getOperation().walk(groupExchanges); }
};
} // namespace
