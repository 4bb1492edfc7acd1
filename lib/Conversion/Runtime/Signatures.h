//===- Signatures.h - The types of the functions of ABI.h -------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_RUNTIME_SIGNATURES_H
#define SEQPAR_LIB_CONVERSION_RUNTIME_SIGNATURES_H

#include "mlir/IR/BuiltinTypes.h"

namespace seqpar {

/// Whether ABI.h declares `name`, and a call of `type` fits that declaration.
bool fitsABI(llvm::StringRef name, mlir::FunctionType type);

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_RUNTIME_SIGNATURES_H
