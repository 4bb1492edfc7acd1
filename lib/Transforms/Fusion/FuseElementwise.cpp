//===- FuseElementwise.cpp - Fuse linalg ops without repeating work -------===//

#include "Parts.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

bool seqpar::isCheap(linalg::LinalgOp op) {
  constexpr unsigned maxOps = 16;
  auto isCheapOp = [](Operation &nested) {
    if (isa<arith::DivFOp, arith::RemFOp, arith::DivSIOp, arith::DivUIOp,
            arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp,
            arith::CeilDivSIOp, arith::CeilDivUIOp>(nested))
      return false;
    return isa_and_present<arith::ArithDialect>(nested.getDialect()) ||
           isa<linalg::IndexOp, linalg::YieldOp, tensor::ExtractOp, GuardOp>(
               nested);
  };
  return llvm::hasNItemsOrLess(*op.getBlock(), maxOps) &&
         llvm::all_of(*op.getBlock(), isCheapOp);
}

/// Upstream's pass also fuses into a consumer that reads each element many
/// times, which recomputes the producer and hides matrix products.
static bool isWorthFusing(OpOperand *operand) {
  auto producer = operand->get().getDefiningOp<linalg::LinalgOp>();
  auto consumer = dyn_cast<linalg::LinalgOp>(operand->getOwner());
  if (!producer || !consumer)
    return false;

  bool onlyMovesData = llvm::hasSingleElement(*producer.getBlock());
  // A library product takes a transposed operand through its strides.
  if (linalg::isaContractionOpInterface(consumer))
    return onlyMovesData &&
           llvm::all_of(producer.getIndexingMapsArray(),
                        [](AffineMap map) { return map.isPermutation(); });
  if (onlyMovesData)
    return true;

  // A row that is looked up, such as a modulation, is often read for a whole
  // batch.
  AffineMap map = consumer.getMatchingIndexingMap(operand);
  bool isReadInPlace =
      map.isPermutation() ||
      (map.isMinorIdentity() && map.getNumResults() > 1 &&
       consumer.getNumReductionLoops() == 0 && isCheap(producer));
  // Bodies are copied on each fusion, so a long chain would take quadratic
  // time.
  constexpr unsigned maxBodyOps = 256;
  return producer->hasOneUse() &&
         producer->getBlock() == consumer->getBlock() && isReadInPlace &&
         llvm::hasNItemsOrLess(*producer.getBlock(), maxBodyOps) &&
         llvm::hasNItemsOrLess(*consumer.getBlock(), maxBodyOps);
}

static void fuseMaps(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  linalg::populateElementwiseOpsFusionPatterns(patterns, isWorthFusing);
  // Fusion that has not converged is merely incomplete.
  std::ignore =
      applyPatternsGreedily(module, std::move(patterns),
                            GreedyRewriteConfig().setUseTopDownTraversal());
}

namespace {
struct FuseElementwise
    : seqpar::impl::FuseElementwisePassBase<FuseElementwise> {
  void runOnOperation() override {
    fuseMaps(getOperation());
    computeInParts(getOperation());
    fuseMaps(getOperation());
  }
};
} // namespace
