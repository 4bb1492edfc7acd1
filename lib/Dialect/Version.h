//===- Version.h - The version of the dialect in bytecode -------*- C++ -*-===//

#ifndef SEQPAR_LIB_DIALECT_VERSION_H
#define SEQPAR_LIB_DIALECT_VERSION_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace seqpar {

/// Bytecode without a version has the same ops as that of version 1. Version 2
/// adds properties to the attention ops.
struct SeqparVersion final : mlir::DialectVersion {
  /// Raise this when an op's operands or properties change.
  static constexpr uint64_t current = 2;

  explicit SeqparVersion(uint64_t number) : number(number) {}

  uint64_t number;
};

} // namespace seqpar

#endif // SEQPAR_LIB_DIALECT_VERSION_H
