//===- Simplify.cpp - Canonicalization that keeps the IR valid ------------===//
//
// Upstream's verifier refuses a slice that begins at the end of a static
// dimension, even an empty one, and its folds and bufferization make such
// slices. So what is known to be empty goes first.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;

static bool isEmpty(Type type) {
  return llvm::is_contained(cast<ShapedType>(type).getShape(), 0);
}

static LogicalResult replaceWithEmpty(Operation *op,
                                      PatternRewriter &rewriter) {
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(rewriter, op, shapes)))
    return failure();
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  Value empty = tensor::EmptyOp::create(rewriter, op->getLoc(), shapes.front(),
                                        type.getElementType());
  rewriter.replaceOpWithNewOp<tensor::CastOp>(op, type, empty);
  return success();
}

static LogicalResult simplifyConcat(tensor::ConcatOp op,
                                    PatternRewriter &rewriter) {
  if (isEmpty(op.getType()))
    return replaceWithEmpty(op, rewriter);
  auto inputs = llvm::filter_to_vector(op.getInputs(), [&](Value input) {
    return cast<ShapedType>(input.getType()).getDimSize(op.getDim()) != 0;
  });
  if (inputs.empty())
    inputs.push_back(op.getInputs().front());
  // Upstream's fold of joined fills assumes that the type is the inferred one.
  RankedTensorType inferred = tensor::ConcatOp::inferResultType(
      op.getDim(), ValueRange(inputs).getTypes());
  if (inputs.size() == op.getInputs().size() &&
      (inferred == op.getType() ||
       !tensor::preservesStaticInformation(op.getType(), inferred)))
    return failure();
  rewriter.replaceOpWithNewOp<tensor::CastOp>(
      op, op.getType(),
      tensor::ConcatOp::create(rewriter, op.getLoc(), op.getDim(), inputs));
  return success();
}

static LogicalResult dropEmptyExtract(tensor::ExtractSliceOp op,
                                      PatternRewriter &rewriter) {
  if (!isEmpty(op.getType()) && !isEmpty(op.getSourceType()))
    return failure();
  return replaceWithEmpty(op, rewriter);
}

static LogicalResult dropEmptyInsert(tensor::InsertSliceOp op,
                                     PatternRewriter &rewriter) {
  if (!isEmpty(op.getSourceType()) && !isEmpty(op.getType()))
    return failure();
  rewriter.replaceOp(op, op.getDest());
  return success();
}

/// Any offset and strides do for a view without elements.
static LogicalResult dropEmptySubView(memref::SubViewOp op,
                                      PatternRewriter &rewriter) {
  if (!isEmpty(op.getType()) && !isEmpty(op.getSourceType()))
    return failure();
  auto choose = [&](int64_t inType, OpFoldResult any) -> OpFoldResult {
    if (ShapedType::isStatic(inType))
      return rewriter.getIndexAttr(inType);
    return getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), any);
  };
  auto [staticStrides, staticOffset] = op.getType().getStridesAndOffset();
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<OpFoldResult> sizes, strides;
  for (auto [dim, size] : llvm::enumerate(op.getMixedSizes())) {
    if (dropped[dim])
      continue;
    strides.push_back(
        choose(staticStrides[sizes.size()], rewriter.getIndexAttr(1)));
    sizes.push_back(choose(op.getType().getDimSize(sizes.size()), size));
  }
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, op.getType(), op.getSource(),
      choose(staticOffset, rewriter.getIndexAttr(0)), sizes, strides);
  return success();
}

/// Upstream tells by the strides which dimensions a view drops, and crashes if
/// one of size 1 has a step.
template <typename SliceOp>
static LogicalResult dropStepOfUnitSize(SliceOp op, PatternRewriter &rewriter) {
  SmallVector<OpFoldResult> steps = op.getMixedStrides();
  for (auto [size, step] : llvm::zip_equal(op.getStaticSizes(), steps))
    if (size == 1 && !isOneInteger(step))
      step = rewriter.getIndexAttr(1);
  if (steps == op.getMixedStrides())
    return failure();
  auto [known, unknown] = decomposeMixedValues(steps);
  rewriter.startOpModification(op);
  op.setStaticStrides(known);
  op.getStridesMutable().assign(unknown);
  rewriter.finalizeOpModification(op);
  return success();
}

namespace {
struct Simplify : seqpar::impl::SimplifyPassBase<Simplify> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    RewritePatternSet patterns(context);
    for (Dialect *dialect : context->getLoadedDialects())
      dialect->getCanonicalizationPatterns(patterns);
    for (RegisteredOperationName name : context->getRegisteredOperations())
      name.getCanonicalizationPatterns(patterns, context);
    constexpr unsigned beforeUpstream = 2;
    patterns.add(simplifyConcat, beforeUpstream);
    patterns.add(dropEmptyExtract, beforeUpstream);
    patterns.add(dropEmptyInsert, beforeUpstream);
    patterns.add(dropEmptySubView, beforeUpstream);
    patterns.add(dropStepOfUnitSize<tensor::ExtractSliceOp>, beforeUpstream);
    patterns.add(dropStepOfUnitSize<tensor::InsertSliceOp>, beforeUpstream);
    // As in upstream's pass, a result that has not converged is still right.
    std::ignore = applyPatternsGreedily(
        getOperation(), std::move(patterns),
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal));
  }
};
} // namespace
