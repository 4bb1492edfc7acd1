//===- Types.h - Types of sharded tensors -----------------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_UTILS_TYPES_H
#define SEQPAR_LIB_TRANSFORMS_UTILS_TYPES_H

#include "mlir/IR/BuiltinTypes.h"

namespace seqpar {

/// Returns the tensor type `type` with `dims` of any size.
inline mlir::RankedTensorType makeDynamic(mlir::Type type,
                                          llvm::ArrayRef<unsigned> dims) {
  auto tensor = llvm::cast<mlir::RankedTensorType>(type);
  llvm::SmallVector<int64_t> shape(tensor.getShape());
  for (unsigned dim : dims)
    shape[dim] = mlir::ShapedType::kDynamic;
  return tensor.clone(shape);
}

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_UTILS_TYPES_H
