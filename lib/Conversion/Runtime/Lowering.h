//===- Lowering.h - The steps of --seqpar-lower-to-runtime ------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_RUNTIME_LOWERING_H
#define SEQPAR_LIB_CONVERSION_RUNTIME_LOWERING_H

#include "RuntimeBuilder.h"

namespace seqpar {

/// The symbol of the wrapper of entry number `index`.
std::string getEntrySymbol(size_t index);

/// Describes `module`, which is bufferized but not yet lowered.
llvm::FailureOr<std::string> writeManifest(mlir::ModuleOp module);

/// Replaces `op` if it is one of ours, or allocates, frees or copies a buffer.
llvm::LogicalResult lowerOp(RuntimeBuilder &builder, mlir::Operation *op);

/// Makes each function return as soon as one of its fallible calls fails.
llvm::LogicalResult insertEarlyReturns(RuntimeBuilder &builder,
                                       mlir::ModuleOp module);

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_RUNTIME_LOWERING_H
