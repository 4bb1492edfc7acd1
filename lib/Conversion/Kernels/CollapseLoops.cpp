//===- CollapseLoops.cpp - Merge loops that walk contiguous memory --------===//
//
// An elementwise op on [rows, heads, 8] is then one long loop for the
// vectoriser, and not many short ones.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "seqpar/Conversion/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_COLLAPSELOOPSPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;

/// Whether `loop` and the next one can run as one.
static bool canMergeWithNext(linalg::LinalgOp op, int64_t loop) {
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  return kinds[loop] == kinds[loop + 1] &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           AffineMap map = op.getMatchingIndexingMap(&operand);
           auto buffer = dyn_cast<MemRefType>(operand.get().getType());
           return linalg::isDimSequencePreserved(map, {loop, loop + 1}) &&
                  (!map.isFunctionOfDim(loop) ||
                   buffer.getLayout().isIdentity());
         });
}

static void collapseLoops(linalg::LinalgOp op) {
  if (!isa<linalg::GenericOp>(op) || !op.hasPureBufferSemantics() ||
      op.hasIndexSemantics() || !op.hasOnlyProjectedPermutations())
    return;
  SmallVector<ReassociationIndices> runs;
  for (int64_t loop = 0; loop < op.getNumLoops(); ++loop) {
    if (loop == 0 || !canMergeWithNext(op, loop - 1))
      runs.emplace_back();
    runs.back().push_back(loop);
  }
  IRRewriter rewriter(op);
  if (succeeded(linalg::collapseOpIterationDims(op, runs, rewriter)))
    op.erase();
}

namespace {
struct CollapseLoops : seqpar::impl::CollapseLoopsPassBase<CollapseLoops> {
  void runOnOperation() override { getOperation().walk(collapseLoops); }
};
} // namespace
