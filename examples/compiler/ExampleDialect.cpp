//===- ExampleDialect.cpp - A dialect that knows no seqpar ----------------===//

#include "ExampleDialect.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace example;

ExampleDialect::ExampleDialect(MLIRContext *context)
    : Dialect(getDialectNamespace(), context, TypeID::get<ExampleDialect>()) {
  addOperations<NormalizeOp>();
}

LogicalResult NormalizeOp::verify() {
  auto type = dyn_cast<RankedTensorType>(getOperand().getType());
  if (!type || type.getRank() == 0 || !type.getElementType().isF32())
    return emitOpError("takes a tensor of f32 with at least one dimension");
  return success();
}

static Value buildSumsOfSquares(ImplicitLocOpBuilder &builder, Value input) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), input);
  sizes.pop_back();
  Value zero = arith::ConstantOp::create(builder, builder.getF32FloatAttr(0));
  Value empty = tensor::EmptyOp::create(builder, sizes, zero.getType());
  Value zeros = linalg::FillOp::create(builder, zero, empty).getResult(0);
  auto addSquare = [](OpBuilder &body, Location at, ValueRange it) {
    Value square = arith::MulFOp::create(body, at, it[0], it[0]);
    Value sum = arith::AddFOp::create(body, at, square, it[1]);
    linalg::YieldOp::create(body, at, sum);
  };
  auto last = static_cast<int64_t>(sizes.size());
  return linalg::ReduceOp::create(builder, input, zeros, last, addSquare)
      .getResult(0);
}

static void lower(NormalizeOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value input = op.getOperand();
  Value sums = buildSumsOfSquares(builder, input);
  unsigned rank = op.getType().getRank();
  AffineMap all = builder.getMultiDimIdentityMap(rank);
  auto scale = [](OpBuilder &body, Location at, ValueRange it) {
    Value factor = math::RsqrtOp::create(body, at, it[0]);
    Value scaled = arith::MulFOp::create(body, at, it[1], factor);
    linalg::YieldOp::create(body, at, scaled);
  };
  op->replaceAllUsesWith(linalg::GenericOp::create(
      builder, op.getType(), sums, input,
      ArrayRef{all.dropResult(rank - 1), all},
      SmallVector(rank, utils::IteratorType::parallel), scale));
  op.erase();
}

namespace {
struct LowerToLinalg : PassWrapper<LowerToLinalg, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToLinalg)

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<linalg::LinalgDialect, math::MathDialect>();
  }
  void runOnOperation() override { getOperation()->walk(lower); }
};
} // namespace

std::unique_ptr<Pass> example::createLowerToLinalgPass() {
  return std::make_unique<LowerToLinalg>();
}
