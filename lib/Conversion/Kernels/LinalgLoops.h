//===- LinalgLoops.h - The parts of loops for a linalg op -------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_KERNELS_LINALGLOOPS_H
#define SEQPAR_LIB_CONVERSION_KERNELS_LINALGLOOPS_H

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace seqpar {

/// Builds the ranges and the body of a linalg op on buffers. Each device
/// arranges the loops around them.
class LinalgLoops {
protected:
  /// Builds the op's loop ranges at the insertion point of `builder`.
  LinalgLoops(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op);

  /// Leaves out those of one trip.
  llvm::SmallVector<unsigned> getLoops() const;
  /// Whether different iterations of `loop` write different elements.
  bool isIndependent(unsigned loop);

  mlir::Value getIndex(int64_t value);
  mlir::Value multiplyRanges(int64_t factor, llvm::ArrayRef<unsigned> loops);
  /// Moves to iteration `flat` of `loops`, of which the last runs fastest.
  void setIndices(llvm::ArrayRef<unsigned> loops, mlir::Value flat);

  mlir::Value load(mlir::OpOperand &operand);
  void store(mlir::Value element, mlir::OpOperand &operand);

  /// Returns the new output elements. A null entry of `outputs` is loaded.
  llvm::SmallVector<mlir::Value> buildBody(llvm::ArrayRef<mlir::Value> outputs);

  mlir::OpBuilder &builder;
  mlir::linalg::LinalgOp op;
  mlir::Location loc;
  llvm::SmallVector<mlir::Value> ranges;
  /// The current index of each loop.
  llvm::SmallVector<mlir::Value> indices;

private:
  llvm::SmallVector<mlir::Value> getSubscripts(mlir::OpOperand &operand);
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_KERNELS_LINALGLOOPS_H
