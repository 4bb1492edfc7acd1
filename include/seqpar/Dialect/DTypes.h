//===- DTypes.h - The element types of files and the runtime ----*- C++ -*-===//

#ifndef SEQPAR_DIALECT_DTYPES_H
#define SEQPAR_DIALECT_DTYPES_H

#include "mlir/IR/BuiltinTypes.h"

#include <optional>
#include <string>

namespace seqpar {

/// The bytes that a scalar of `type` takes in memory.
inline unsigned getByteWidth(mlir::Type type) {
  return type.isIndex() ? 8 : llvm::divideCeil(type.getIntOrFloatBitWidth(), 8);
}

/// These are only stored and moved.
inline bool isFloat8(mlir::Type type) {
  return llvm::isa<mlir::Float8E4M3FNType, mlir::Float8E5M2Type>(type);
}

/// Returns the safetensors name of a scalar type, if the runtime has it.
inline std::optional<std::string> getDTypeName(mlir::Type type) {
  if (type.isSignlessInteger(1))
    return "BOOL";
  if (type.isBF16())
    return "BF16";
  if (isFloat8(type))
    return llvm::isa<mlir::Float8E5M2Type>(type) ? "F8_E5M2" : "F8_E4M3";
  if (type.isIndex())
    return "I64";
  bool isFloat = type.isF16() || type.isF32() || type.isF64();
  if (!isFloat && !type.isInteger())
    return std::nullopt;
  unsigned bits = type.getIntOrFloatBitWidth();
  if (bits < 8 || bits > 64 || !llvm::isPowerOf2_32(bits))
    return std::nullopt;
  if (isFloat)
    return "F" + std::to_string(bits);
  return (type.isUnsignedInteger() ? "U" : "I") + std::to_string(bits);
}

} // namespace seqpar

#endif // SEQPAR_DIALECT_DTYPES_H
