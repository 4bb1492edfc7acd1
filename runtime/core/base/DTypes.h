//===- DTypes.h - The element types -----------------------------*- C++ -*-===//
//
// GPU kernels include this too.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_DTYPES_H
#define SEQPAR_RUNTIME_CORE_BASE_DTYPES_H

#include <cstdint>

/// Each dtype with its name in safetensors and its type in `Scalars.h`. The
/// floats come last.
#define SEQPAR_FOR_EACH_DTYPE(X)                                               \
  X(Bool, "BOOL", uint8_t)                                                     \
  X(I8, "I8", int8_t)                                                          \
  X(I16, "I16", int16_t)                                                       \
  X(I32, "I32", int32_t)                                                       \
  X(I64, "I64", int64_t)                                                       \
  X(U8, "U8", uint8_t)                                                         \
  X(U16, "U16", uint16_t)                                                      \
  X(U32, "U32", uint32_t)                                                      \
  X(U64, "U64", uint64_t)                                                      \
  X(F8E4M3, "F8_E4M3", Float8E4M3)                                             \
  X(F8E5M2, "F8_E5M2", Float8E5M2)                                             \
  X(F16, "F16", Float16)                                                       \
  X(BF16, "BF16", BFloat16)                                                    \
  X(F32, "F32", float)                                                         \
  X(F64, "F64", double)

namespace seqpar::runtime {

enum class DType : uint8_t {
#define SEQPAR_DTYPE(ID, NAME, TYPE) ID,
  SEQPAR_FOR_EACH_DTYPE(SEQPAR_DTYPE)
#undef SEQPAR_DTYPE
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_BASE_DTYPES_H
