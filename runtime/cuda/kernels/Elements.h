//===- Elements.h - Reading and writing floats of any type ------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_ELEMENTS_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_ELEMENTS_H

#include "Parameters.h"

#include <Simt.h>

namespace seqpar::runtime::cuda {

SIMT_INLINE float loadFloat(const void *data, int64_t index, DType type) {
  if (type == DType::F32)
    return static_cast<const float *>(data)[index];
  uint16_t bits = static_cast<const uint16_t *>(data)[index];
  return type == DType::BF16 ? simt::widen<true>(bits)
                             : simt::widen<false>(bits);
}

SIMT_INLINE void storeFloat(void *data, int64_t index, DType type,
                            float value) {
  if (type == DType::F32)
    static_cast<float *>(data)[index] = value;
  else
    static_cast<uint16_t *>(data)[index] = type == DType::BF16
                                               ? simt::narrow<true>(value, 0)
                                               : simt::narrow<false>(value, 0);
}

/// Shares [0, count) among all threads of a launch.
template <typename Visit>
SIMT_INLINE void forEachElement(int64_t count, Visit visit) {
  for (int64_t i = int64_t{simt::getBlock()} * flatThreads + simt::getThread();
       i < count; i += int64_t{simt::getNumBlocks()} * flatThreads)
    visit(i);
}

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_ELEMENTS_H
