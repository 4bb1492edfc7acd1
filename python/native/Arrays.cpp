//===- Arrays.cpp - Tensors through DLPack --------------------------------===//

#include "Arrays.h"

#include <algorithm>
#include <array>

using namespace seqpar;
using namespace seqpar::runtime;
namespace nb = nanobind;

static constexpr std::array dtypes{DType::Bool, DType::I8,  DType::I16,
                                   DType::I32,  DType::I64, DType::F16,
                                   DType::BF16, DType::F32, DType::F64};

static nb::dlpack::dtype describe(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = dtype == DType::Bool   ? Code::Bool
              : dtype == DType::BF16 ? Code::Bfloat
              : isFloat(dtype)       ? Code::Float
                                     : Code::Int;
  return {static_cast<uint8_t>(code),
          static_cast<uint8_t>(8 * getByteWidth(dtype)), 1};
}

static int getDeviceType(std::optional<int> gpu) {
  return gpu ? nb::device::cuda::value : nb::device::cpu::value;
}

Result<Tensor> python::getView(const Array &array, std::optional<int> gpu) {
  if (array.device_type() != getDeviceType(gpu) ||
      (gpu && array.device_id() != *gpu))
    return failure("a tensor is not on ",
                   gpu ? concat("GPU ", *gpu) : "the CPU");
  const auto *dtype = std::ranges::find(dtypes, array.dtype(), describe);
  if (dtype == dtypes.end())
    return failure("the dtype of a tensor is not supported");
  Tensor tensor{static_cast<std::byte *>(const_cast<void *>(array.data())),
                *dtype,
                {},
                {}};
  for (size_t dim = 0; dim < array.ndim(); ++dim) {
    tensor.sizes.push_back(static_cast<int64_t>(array.shape(dim)));
    tensor.strides.push_back(array.stride(dim));
  }
  return tensor;
}

nb::object python::toArray(const Tensor &tensor, std::optional<int> gpu) {
  std::vector<size_t> sizes(tensor.sizes.begin(), tensor.sizes.end());
  return nb::ndarray<nb::array_api>(tensor.data, sizes.size(), sizes.data(), {},
                                    nullptr, describe(tensor.dtype),
                                    getDeviceType(gpu), gpu.value_or(0))
      .cast(nb::rv_policy::reference);
}
