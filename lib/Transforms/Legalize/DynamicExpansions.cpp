//===- DynamicExpansions.cpp - Views with several dynamic sizes -----------===//

#include "Workarounds.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

void seqpar::expandReshape(memref::ExpandShapeOp op) {
  auto isSimple = [&](ArrayRef<int64_t> group) {
    return llvm::count_if(group, [&](int64_t dim) {
             return op.getResultType().isDynamicDim(dim);
           }) < 2;
  };
  if (llvm::all_of(op.getReassociationIndices(), isSimple))
    return;
  IRRewriter rewriter(op);
  Location loc = op.getLoc();
  auto source =
      memref::ExtractStridedMetadataOp::create(rewriter, loc, op.getSrc());
  auto choose = [&](int64_t inType, Value value) -> OpFoldResult {
    return ShapedType::isStatic(inType)
               ? OpFoldResult(rewriter.getIndexAttr(inType))
               : value;
  };
  auto [staticStrides, staticOffset] = op.getResultType().getStridesAndOffset();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape(),
                            strides(sizes.size());
  for (auto [outer, group] :
       llvm::zip_equal(source.getStrides(), op.getReassociationIndices())) {
    Value stride = outer;
    for (int64_t dim : llvm::reverse(group)) {
      Value size = getValueOrCreateConstantIndexOp(rewriter, loc, sizes[dim]);
      sizes[dim] = choose(op.getResultType().getDimSize(dim), size);
      strides[dim] = choose(staticStrides[dim], stride);
      stride = arith::MulIOp::create(rewriter, loc, stride, size);
    }
  }
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, op.getResultType(), op.getSrc(),
      choose(staticOffset, source.getOffset()), sizes, strides);
}
