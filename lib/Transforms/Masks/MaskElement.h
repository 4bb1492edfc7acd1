//===- MaskElement.h - One element of a bias, as scalar ops -----*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_MASKS_MASKELEMENT_H
#define SEQPAR_LIB_TRANSFORMS_MASKS_MASKELEMENT_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace seqpar {

/// Holds the ops apart from the module, in a block whose arguments are the
/// indices. They reach back as far as the bias is computed element by element.
class MaskElement {
public:
  enum Dim : uint8_t { Batch, Heads, Queries, Keys };
  /// A bit for each `Dim`.
  using Dims = unsigned;

  explicit MaskElement(mlir::Value bias);

  mlir::Value getValue() const { return value; }
  mlir::Value getIndex(Dim dim) { return block.getArgument(dim); }
  bool holds(mlir::Value scalar) const {
    return scalar.getParentBlock() == &block;
  }

  /// Returns a builder for further scalars.
  mlir::OpBuilder append() { return {&block, block.end()}; }

  /// The indices that `scalar` depends on.
  Dims getDims(mlir::Value scalar);

  /// Builds `scalar` again, at `indices`.
  mlir::Value copy(mlir::OpBuilder &builder, mlir::Value scalar,
                   mlir::ValueRange indices);

private:
  mlir::OwningOpRef<mlir::ModuleOp> owner;
  mlir::Block &block;
  mlir::Value value;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_MASKS_MASKELEMENT_H
