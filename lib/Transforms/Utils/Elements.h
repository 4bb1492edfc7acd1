//===- Elements.h - One element of the result of a dense op -----*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_UTILS_ELEMENTS_H
#define SEQPAR_LIB_TRANSFORMS_UTILS_ELEMENTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace seqpar {

/// How an element of the result of an op follows from its operands.
enum class ElementKind : uint8_t {
  /// In a way that cannot be fused.
  Opaque,
  /// It is an element of one operand, or a constant.
  View,
  /// It is an element of one of several operands, chosen by its channel.
  Join,
  /// It is computed from one element of each operand.
  Map,
  /// It combines the terms along the last loops of the op.
  Reduction
};

ElementKind getElementKind(mlir::Operation *op);

/// Whether `op`, which may be null, writes each element of its one result once,
/// and without reading it.
bool isMap(mlir::linalg::GenericOp op);

/// The number of terms of a reduction, which may be dynamic.
int64_t countTerms(mlir::linalg::GenericOp reduction);

/// Builds the element at `indices` of the result of `op`, which is not opaque.
/// The operands are read with `tensor.extract`. Sizes and constants are built
/// before `kernel`, the op whose body gets the element.
mlir::Value buildElement(mlir::OpBuilder &builder, mlir::Operation *kernel,
                         mlir::Operation *op, mlir::ValueRange indices);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_UTILS_ELEMENTS_H
