//===- FuseElementwise.cpp - Fuse linalg ops without repeating work -------===//
//
// Upstream's patterns do the fusing, and this file decides where. A producer
// joins its consumer if it only passes elements on, or if each of its elements
// is then still computed once. A product takes in nothing, so that it can still
// go to the library. FuseRows.cpp has the fusions that repeat some work.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Upstream's pass also fuses into a consumer that reads each element many
/// times, which recomputes the producer and hides matrix products.
static bool isWorthFusing(OpOperand *operand) {
  auto producer = operand->get().getDefiningOp<linalg::LinalgOp>();
  auto consumer = dyn_cast<linalg::LinalgOp>(operand->getOwner());
  if (!producer || !consumer)
    return false;

  if (linalg::isaContractionOpInterface(consumer))
    return false;
  if (llvm::hasSingleElement(*producer.getBlock()))
    return true;

  // Bodies are copied on each fusion, so a long chain would take quadratic
  // time.
  constexpr unsigned maxBodyOps = 256;
  return producer->hasOneUse() &&
         producer->getBlock() == consumer->getBlock() &&
         consumer.getMatchingIndexingMap(operand).isPermutation() &&
         llvm::hasNItemsOrLess(*producer.getBlock(), maxBodyOps) &&
         llvm::hasNItemsOrLess(*consumer.getBlock(), maxBodyOps);
}

namespace {
struct FuseElementwise
    : seqpar::impl::FuseElementwisePassBase<FuseElementwise> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    linalg::populateElementwiseOpsFusionPatterns(patterns, isWorthFusing);
    // Fusion that has not converged is merely incomplete.
    std::ignore =
        applyPatternsGreedily(getOperation(), std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal());
  }
};
} // namespace
