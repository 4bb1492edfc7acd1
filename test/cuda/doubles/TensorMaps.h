//===- TensorMaps.h - What stands in a tensor map ---------------*- C++ -*-===//

#ifndef SEQPAR_TEST_CUDA_DOUBLES_TENSORMAPS_H
#define SEQPAR_TEST_CUDA_DOUBLES_TENSORMAPS_H

#include <array>
#include <cuda.h>

namespace doubles {

/// Channels come first, and strides count elements. A box has 64 channels.
struct BoxedTensor {
  const uint16_t *data;
  std::array<int64_t, 4> sizes, strides;
  int64_t boxRows;
};

/// Writes a `BoxedTensor`.
decltype(cuTensorMapEncodeTiled) encodeTensorMap;

} // namespace doubles

#endif // SEQPAR_TEST_CUDA_DOUBLES_TENSORMAPS_H
