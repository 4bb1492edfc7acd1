//===- Floats.h - Floats of a type that is known at run time ----*- C++ -*-===//

#ifndef SEQPAR_TEST_CUDA_DOUBLES_FLOATS_H
#define SEQPAR_TEST_CUDA_DOUBLES_FLOATS_H

#include "core/base/Scalars.h"

namespace doubles {

using seqpar::runtime::DType;

inline size_t getFloatBytes(DType type) { return type == DType::F32 ? 4 : 2; }

inline double readFloat(const void *data, int64_t index, DType type) {
  return visitDType(type, [&]<typename T>(std::type_identity<T>) {
    return static_cast<double>(static_cast<const T *>(data)[index]);
  });
}

inline void writeFloat(void *data, int64_t index, DType type, double value) {
  visitDType(type, [&]<typename T>(std::type_identity<T>) {
    static_cast<T *>(data)[index] = static_cast<T>(value);
  });
}

} // namespace doubles

#endif // SEQPAR_TEST_CUDA_DOUBLES_FLOATS_H
