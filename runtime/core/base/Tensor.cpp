//===- Tensor.cpp - Element types and strided views -----------------------===//

#include "core/base/Tensor.h"

#include "core/base/Scalars.h"

#include <algorithm>
#include <array>

using namespace seqpar::runtime;

namespace {
struct DTypeInfo {
  const char *name;
  int64_t byteWidth;
};
} // namespace

static constexpr std::array dtypes{
#define SEQPAR_DTYPE(ID, NAME, TYPE) DTypeInfo{NAME, sizeof(TYPE)},
    SEQPAR_FOR_EACH_DTYPE(SEQPAR_DTYPE)
#undef SEQPAR_DTYPE
};

Result<DType> seqpar::runtime::parseDType(std::string_view name) {
  // The floats come last, and are asked for most.
  for (size_t i = dtypes.size(); i-- > 0;)
    if (name == dtypes[i].name)
      return static_cast<DType>(i);
  return failure("the dtype ", name, " is not supported");
}

const char *seqpar::runtime::getName(DType dtype) {
  return dtypes[static_cast<size_t>(dtype)].name;
}

int64_t seqpar::runtime::getByteWidth(DType dtype) {
  return dtypes[static_cast<size_t>(dtype)].byteWidth;
}

std::optional<int64_t>
seqpar::runtime::countBytes(std::span<const int64_t> sizes,
                            int64_t elementBytes) {
  // The strides of an empty array must not overflow either.
  int64_t bytes = elementBytes;
  for (int64_t size : sizes)
    if (size < 0 ||
        __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes))
      return std::nullopt;
  return std::ranges::count(sizes, 0) ? 0 : bytes;
}

bool seqpar::runtime::areTruthValues(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes,
                             [](std::byte it) { return it <= std::byte{1}; });
}

std::string seqpar::runtime::formatShape(std::span<const int64_t> sizes) {
  std::vector<std::string> parts;
  for (int64_t size : sizes)
    parts.push_back(size == anySize ? "?" : std::to_string(size));
  return concat("[", join(parts), "]");
}

Tensor Tensor::contiguous(void *data, DType dtype, Shape sizes) {
  Shape strides(sizes.size());
  int64_t stride = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride *= sizes[dim];
  }
  return {static_cast<std::byte *>(data), dtype, std::move(sizes),
          std::move(strides)};
}

int64_t Tensor::getNumElements() const {
  int64_t count = 1;
  for (int64_t size : sizes)
    count *= size;
  return count;
}

bool Tensor::isContiguous() const {
  int64_t expected = 1;
  for (int64_t dim = getRank(); dim-- > 0;) {
    if (sizes[dim] != 1 && strides[dim] != expected)
      return getNumElements() == 0;
    expected *= sizes[dim];
  }
  return true;
}

Tensor Tensor::slice(int64_t dim, int64_t offset, int64_t length) const {
  Tensor piece = *this;
  piece.sizes[dim] = length;
  if (piece.getNumElements() != 0)
    piece.data = at(offset * strides[dim]);
  return piece;
}

std::optional<Tensor> Tensor::collapse(std::span<const int64_t> counts) const {
  Tensor collapsed{data, dtype, {}, {}};
  int64_t dim = 0;
  for (int64_t count : counts) {
    int64_t size = 1;
    int64_t stride = 1;
    for (int64_t end = dim + count; dim < end; ++dim) {
      if (sizes[dim] == 1)
        continue;
      if (size != 1 && stride != strides[dim] * sizes[dim])
        return std::nullopt;
      size *= sizes[dim];
      stride = strides[dim];
    }
    collapsed.sizes.push_back(size);
    collapsed.strides.push_back(stride);
  }
  return collapsed;
}

Status TensorType::check(const Tensor &tensor) const {
  if (tensor.dtype != dtype)
    return failure("has dtype ", getName(tensor.dtype), ", expected ",
                   getName(dtype));
  auto fits = [](int64_t expected, int64_t size) {
    return expected == anySize || expected == size;
  };
  if (!std::ranges::equal(sizes, tensor.sizes, fits))
    return failure("has shape ", formatShape(tensor.sizes), ", expected ",
                   formatShape(sizes));
  return success();
}
