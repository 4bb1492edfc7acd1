//===- Captures.h - What a kernel takes from around its op ------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_KERNELS_CAPTURES_H
#define SEQPAR_LIB_CONVERSION_KERNELS_CAPTURES_H

#include "mlir/IR/Dominance.h"

namespace seqpar {

/// The values that an op and its regions use from outside.
struct Captures {
  explicit Captures(mlir::Operation *op);

  /// Those that a kernel takes as arguments, and those that it makes itself.
  llvm::SmallVector<mlir::Value> passed;
  llvm::SmallVector<mlir::Value> constants;
};

mlir::Value getViewedBuffer(mlir::Value buffer);

/// Whether `output` is the only one of `captures` that reaches its allocation.
/// Bufferization may have made it the same memory as an input.
bool isExclusive(mlir::Value output, llvm::ArrayRef<mlir::Value> captures,
                 mlir::DominanceInfo &dominance);

/// Whether `op` is the function that upstream's deallocation adds, which
/// compares addresses in buffers of its own.
bool isDeallocationHelper(mlir::Operation *op);

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_KERNELS_CAPTURES_H
