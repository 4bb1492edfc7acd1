//===- Lowering.h - The steps of --seqpar-lower-to-runtime ------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_RUNTIME_LOWERING_H
#define SEQPAR_LIB_CONVERSION_RUNTIME_LOWERING_H

#include "RuntimeBuilder.h"
#include "seqpar/Conversion/Passes.h"

namespace seqpar {

/// The symbol of the wrapper of entry number `index`.
std::string getEntrySymbol(size_t index);

/// Describes `module`, which is bufferized but not yet lowered.
llvm::FailureOr<std::string> writeManifest(mlir::ModuleOp module,
                                           Device device);

/// Those that `module` has kernels for, oldest first.
llvm::FailureOr<llvm::SmallVector<llvm::StringRef>>
getGpuArchitectures(mlir::ModuleOp module);

/// Replaces launches and their kernels, and all that the host does to elements.
llvm::LogicalResult lowerGpuOps(RuntimeBuilder &builder, mlir::ModuleOp module);
void storeOnGpu(RuntimeBuilder &builder, mlir::Value value, mlir::Value buffer,
                mlir::ValueRange indices);

/// Replaces `op` if it is one of ours, or allocates, frees or copies a buffer.
llvm::LogicalResult lowerOp(RuntimeBuilder &builder, mlir::Operation *op);

/// Makes each function return as soon as one of its fallible calls fails.
llvm::LogicalResult insertEarlyReturns(RuntimeBuilder &builder,
                                       mlir::ModuleOp module);

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_RUNTIME_LOWERING_H
