//===- TensorMaps.cpp - A double of the driver's tensor maps --------------===//

#include "TensorMaps.h"

#include "Machine.h"

#include <algorithm>
#include <cstring>

CUresult doubles::encodeTensorMap(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *data,
    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
    CUtensorMapFloatOOBfill fill) {
  require(type == CU_TENSOR_MAP_DATA_TYPE_UINT16 && rank == 4 && box[0] == 64 &&
              box[2] * box[3] == 1 && std::count(steps, steps + 4, 1) == 4 &&
              interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
              swizzle == CU_TENSOR_MAP_SWIZZLE_128B &&
              fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
          "the double lacks this kind of tensor map");
  require(reinterpret_cast<uintptr_t>(map) % 64 == 0 &&
              reinterpret_cast<uintptr_t>(data) % 16 == 0,
          "a tensor map or its tensor is not aligned");
  require(box[1] >= 1 && box[1] <= 256, "a box has too many rows, or none");
  BoxedTensor tensor{static_cast<uint16_t *>(data), {}, {}, box[1]};
  size_t bytes = 2;
  for (size_t dim = 0; dim < rank; ++dim) {
    cuuint64_t stride = dim == 0 ? 2 : strides[dim - 1];
    require(sizes[dim] >= 1 && sizes[dim] <= cuuint64_t{1} << 32,
            "a size of a tensor map is out of range");
    require(dim == 0 || (stride != 0 && stride % 16 == 0 && stride >> 40 == 0),
            "a stride of a tensor map is out of range, or not aligned");
    tensor.sizes[dim] = static_cast<int64_t>(sizes[dim]);
    tensor.strides[dim] = static_cast<int64_t>(stride / 2);
    bytes += (sizes[dim] - 1) * stride;
  }
  auto lock = lockMachine();
  requireOnDevice(data, bytes);
  *map = {};
  std::memcpy(map, &tensor, sizeof tensor);
  return CUDA_SUCCESS;
}
