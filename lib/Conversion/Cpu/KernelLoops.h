//===- KernelLoops.h - The loops of a linalg op on the CPU ------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_CPU_KERNELLOOPS_H
#define SEQPAR_LIB_CONVERSION_CPU_KERNELLOOPS_H

#include "Kernels/LinalgLoops.h"

namespace seqpar {

/// Arranges the loops of a linalg op on buffers for threads and for LLVM's
/// vectoriser: one flat loop that threads share, then serial loops, and then
/// the op's last loop, with its reductions in registers.
class KernelLoops : LinalgLoops {
public:
  KernelLoops(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op);

  /// The iterations of the shared loop, and the work in each.
  mlir::Value buildCount();
  mlir::Value buildCost();

  /// Builds iterations [begin, end) of the shared loop.
  void build(mlir::Value begin, mlir::Value end);

private:
  void buildSerialLoops(mlir::Value innerBegin, mlir::Value innerEnd);
  void buildInnerLoop(mlir::Value begin, mlir::Value end);

  llvm::SmallVector<unsigned> shared;
  llvm::SmallVector<unsigned> serial;
  std::optional<unsigned> inner;
  /// Whether threads share the inner loop, for lack of another.
  bool sharesInner = false;
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_CPU_KERNELLOOPS_H
