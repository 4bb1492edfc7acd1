//===- EntryRewriter.h - Hoisting for one entry -----------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_HOISTING_ENTRYREWRITER_H
#define SEQPAR_LIB_TRANSFORMS_HOISTING_ENTRYREWRITER_H

#include "Variants.h"

namespace seqpar {

/// Gives `entry` its plans. No other function changes: calls that need changes
/// in their callee go to a variant of it. `communicating` holds the functions
/// with collectives.
llvm::LogicalResult
hoistLengths(mlir::func::FuncOp entry, mlir::SymbolTableCollection &symbols,
             Variants &variants,
             const llvm::DenseSet<mlir::Operation *> &communicating);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_HOISTING_ENTRYREWRITER_H
