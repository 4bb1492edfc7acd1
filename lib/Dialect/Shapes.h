//===- Shapes.h - Shapes for verifiers and reifiers -------------*- C++ -*-===//

#ifndef SEQPAR_LIB_DIALECT_SHAPES_H
#define SEQPAR_LIB_DIALECT_SHAPES_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace seqpar {

inline bool mayBeEqual(int64_t a, int64_t b) {
  return mlir::ShapedType::isDynamic(a) || mlir::ShapedType::isDynamic(b) ||
         a == b;
}

/// Returns the shape of `op`'s result: static where its type is, and otherwise
/// what `getSize` says.
inline llvm::LogicalResult
reifyShape(mlir::Operation *op, mlir::OpBuilder &builder,
           mlir::ReifiedRankedShapedTypeDims &shapes,
           llvm::function_ref<mlir::Value(uint64_t)> getSize) {
  auto type = llvm::cast<mlir::RankedTensorType>(op->getResult(0).getType());
  llvm::SmallVector<mlir::OpFoldResult> &shape = shapes.emplace_back();
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    if (mlir::ShapedType::isDynamic(size))
      shape.push_back(getSize(dim));
    else
      shape.push_back(builder.getIndexAttr(size));
  }
  return llvm::success();
}

inline mlir::Value getDim(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value tensor, uint64_t dim) {
  return builder.createOrFold<mlir::tensor::DimOp>(loc, tensor, dim);
}

} // namespace seqpar

#endif // SEQPAR_LIB_DIALECT_SHAPES_H
