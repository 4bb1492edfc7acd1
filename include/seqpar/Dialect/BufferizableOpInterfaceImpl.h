//===- BufferizableOpInterfaceImpl.h - Bufferizing our ops ------*- C++ -*-===//

#ifndef SEQPAR_DIALECT_BUFFERIZABLEOPINTERFACEIMPL_H
#define SEQPAR_DIALECT_BUFFERIZABLEOPINTERFACEIMPL_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace seqpar {

/// Lets One-Shot Bufferize turn the ops on tensors into `seqpar.buffer` ops.
void registerBufferizableOpInterfaceExternalModels(
    mlir::DialectRegistry &registry);

} // namespace seqpar

#endif // SEQPAR_DIALECT_BUFFERIZABLEOPINTERFACEIMPL_H
