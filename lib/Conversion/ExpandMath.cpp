//===- ExpandMath.cpp - Write math functions so that loops vectorise ------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "seqpar/Conversion/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;

/// The functions of activations and softmax. The others stay calls of libm:
/// upstream's sine and cosine are off by 7e-4 at the angles of rotary
/// embeddings.
static bool isApproximated(StringRef name) {
  return name == math::ExpOp::getOperationName() ||
         name == math::TanhOp::getOperationName() ||
         name == math::ErfOp::getOperationName();
}

/// Only f32 has an inline conversion to bf16, and libgcc 12 has none at all.
static LogicalResult truncateThroughF32(arith::TruncFOp op,
                                        PatternRewriter &rewriter) {
  if (!op.getIn().getType().isF64() || !op.getType().isBF16())
    return failure();
  Value narrowed = arith::TruncFOp::create(rewriter, op.getLoc(),
                                           rewriter.getF32Type(), op.getIn());
  rewriter.modifyOpInPlace(op, [&] { op.getInMutable().set(narrowed); });
  return success();
}

/// Upstream's expansion swaps the bounds.
static LogicalResult expandClamp(math::ClampFOp op, PatternRewriter &rewriter) {
  Value capped = arith::MinimumFOp::create(rewriter, op.getLoc(), op.getValue(),
                                           op.getMax());
  rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, capped, op.getMin());
  return success();
}

namespace {
struct ExpandMath : seqpar::impl::ExpandMathPassBase<ExpandMath> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateMathAlgebraicSimplificationPatterns(patterns);
    populateMathPolynomialApproximationPatterns(patterns, isApproximated);
    patterns.add(expandClamp);
    patterns.add(truncateThroughF32);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
