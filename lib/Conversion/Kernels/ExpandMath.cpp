//===- ExpandMath.cpp - Write math functions so that loops vectorise ------===//
//
// A math op on a vector, if the CPU has no instruction for it, ends up as a
// library call for each element. So on a CPU, the commonest math functions
// become upstream's polynomial approximations, and rounding to bf16 becomes
// integer arithmetic on the bits of an f32. That adds just under half a unit of
// the last place kept, and one more if that place is odd, so ties go to even. A
// NaN gets its quiet bit instead, since rounding could turn it into an infinity
// or a zero. The other rewrites apply on a GPU too.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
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

static bool truncatesToBFloat16(arith::TruncFOp op, Type from) {
  return getElementTypeOrSelf(op.getIn()) == from &&
         getElementTypeOrSelf(op.getType()).isBF16();
}

/// A vector of `element` if `value` is a vector, and otherwise `element`.
static Type getLike(Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

/// Only f32 has an inline conversion to bf16, and libgcc 12 has none at all.
static LogicalResult truncateThroughF32(arith::TruncFOp op,
                                        PatternRewriter &rewriter) {
  if (!truncatesToBFloat16(op, rewriter.getF64Type()))
    return failure();
  Value narrowed = arith::TruncFOp::create(
      rewriter, op.getLoc(), getLike(op, rewriter.getF32Type()), op.getIn());
  rewriter.modifyOpInPlace(op, [&] { op.getInMutable().set(narrowed); });
  return success();
}

/// Upstream's expansion ends in a choice between two bf16 values, which LLVM
/// makes lane by lane.
static LogicalResult roundToBFloat16(arith::TruncFOp op,
                                     PatternRewriter &rewriter) {
  if (!truncatesToBFloat16(op, rewriter.getF32Type()))
    return failure();
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  Type words = getLike(op, builder.getI32Type());
  auto word = [&](int64_t value) {
    return createScalarOrSplatConstant(builder, op.getLoc(), words, value);
  };
  Value bits = arith::BitcastOp::create(builder, words, op.getIn());
  Value kept = arith::ShRUIOp::create(builder, bits, word(16));
  Value isOdd = arith::AndIOp::create(builder, kept, word(1));
  Value bias = arith::AddIOp::create(builder, isOdd, word(0x7fff));
  Value rounded = arith::AddIOp::create(builder, bits, bias);
  Value quieted = arith::OrIOp::create(builder, bits, word(0x400000));
  Value isNaN = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO,
                                      op.getIn(), op.getIn());
  Value chosen = arith::SelectOp::create(builder, isNaN, quieted, rounded);
  Value high = arith::ShRUIOp::create(builder, chosen, word(16));
  rewriter.replaceOpWithNewOp<arith::BitcastOp>(
      op, op.getType(),
      arith::TruncIOp::create(builder, getLike(op, builder.getI16Type()),
                              high));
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
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateMathAlgebraicSimplificationPatterns(patterns);
    patterns.add(expandClamp);
    patterns.add(truncateThroughF32);
    // A GPU has instructions for these.
    if (device == seqpar::Device::CPU) {
      populateMathPolynomialApproximationPatterns(patterns, isApproximated);
      patterns.add(roundToBFloat16);
    }
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
