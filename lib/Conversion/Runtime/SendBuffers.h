//===- SendBuffers.h - Kernels that write a message -------------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_RUNTIME_SENDBUFFERS_H
#define SEQPAR_LIB_CONVERSION_RUNTIME_SENDBUFFERS_H

#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

/// If the inputs of `exchange` split evenly and a kernel computes one of them,
/// gives the message a buffer that such kernels write. That spares the runtime
/// a copy of each piece.
void writeInputsAsMessage(BufferPackedExchangeOp exchange);

/// Views of one allocation, which has the order of the messages for `numPeers`
/// ranks: for each place along `outer`, the rest of each of the `shapes` in
/// turn. With several peers, the views get a last dimension for them.
llvm::SmallVector<mlir::Value>
allocateMessage(mlir::ImplicitLocOpBuilder &builder,
                llvm::ArrayRef<llvm::SmallVector<mlir::OpFoldResult>> shapes,
                mlir::Type element, uint64_t outer, int64_t numPeers = 1);

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_RUNTIME_SENDBUFFERS_H
