//===- Faults.h - Run-time checks inside GPU kernels ------------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_GPU_FAULTS_H
#define SEQPAR_LIB_CONVERSION_GPU_FAULTS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace seqpar {

/// Has each check in `kernel` skip the rest of its block if it fails, and
/// report to the runtime's `SeqparFault`. A thread cannot simply return, since
/// others may wait for it at a barrier.
///
/// Returns the arguments that this adds to the kernel, built with `host`.
llvm::SmallVector<mlir::Value> lowerChecksToFaults(mlir::gpu::GPUFuncOp kernel,
                                                   mlir::OpBuilder &host);

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_GPU_FAULTS_H
