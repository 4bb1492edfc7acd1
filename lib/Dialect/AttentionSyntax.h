//===- AttentionSyntax.h - The options of the attention ops -----*- C++ -*-===//

#ifndef SEQPAR_LIB_DIALECT_ATTENTIONSYNTAX_H
#define SEQPAR_LIB_DIALECT_ATTENTIONSYNTAX_H

#include "mlir/IR/OpImplementation.h"

namespace seqpar {

mlir::ParseResult parseAttentionOptions(
    mlir::OpAsmParser &parser,
    std::optional<mlir::OpAsmParser::UnresolvedOperand> &documents,
    mlir::Type &documentsType,
    llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand> &masks,
    llvm::SmallVectorImpl<mlir::Type> &maskTypes, mlir::UnitAttr &causal,
    mlir::IntegerAttr &before, mlir::IntegerAttr &after,
    mlir::IntegerAttr &blockSize, mlir::UnitAttr &balanced);

void printAttentionOptions(mlir::OpAsmPrinter &printer, mlir::Operation *,
                           mlir::Value documents, mlir::Type,
                           mlir::OperandRange masks, mlir::TypeRange,
                           mlir::UnitAttr causal, mlir::IntegerAttr before,
                           mlir::IntegerAttr after, mlir::IntegerAttr blockSize,
                           mlir::UnitAttr balanced);

} // namespace seqpar

#endif // SEQPAR_LIB_DIALECT_ATTENTIONSYNTAX_H
