//===- Tensor.h - Element types and strided views ---------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_TENSOR_H
#define SEQPAR_RUNTIME_CORE_BASE_TENSOR_H

#include "core/base/DTypes.h"
#include "core/base/Status.h"
#include "seqpar-runtime/ABI.h"

#include <absl/container/inlined_vector.h>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace seqpar::runtime {

/// Reads the safetensors name of a type.
Result<DType> parseDType(std::string_view name);
const char *getName(DType dtype);
int64_t getByteWidth(DType dtype);
inline bool isFloat(DType dtype) { return dtype >= DType::F8E4M3; }
/// These are only stored and moved.
inline bool isFloat8(DType dtype) {
  return dtype == DType::F8E4M3 || dtype == DType::F8E5M2;
}

/// Views are made for each op, and so must not allocate.
using Shape = absl::InlinedVector<int64_t, 6>;

/// Stands for any size in the shape of a `TensorType`.
constexpr int64_t anySize = -1;

/// Returns the bytes of an array, unless a size is negative or they overflow.
std::optional<int64_t> countBytes(std::span<const int64_t> sizes,
                                  int64_t elementBytes);

/// Whether each byte is 0 or 1.
bool areTruthValues(std::span<const std::byte> bytes);

/// Prints a shape as "[2, ?, 8]".
std::string formatShape(std::span<const int64_t> sizes);

/// A view of memory that something else owns. Strides count elements.
struct Tensor {
  static Tensor contiguous(void *data, DType dtype, Shape sizes);

  int64_t getRank() const { return std::ssize(sizes); }
  int64_t getNumElements() const;
  int64_t getNumBytes() const { return getNumElements() * getByteWidth(dtype); }
  bool isContiguous() const;
  /// The memory of a contiguous view.
  std::span<std::byte> getBytes() const {
    return {data, static_cast<size_t>(getNumBytes())};
  }

  /// The address of the element `offset` elements past the first.
  std::byte *at(int64_t offset) const {
    return data + offset * getByteWidth(dtype);
  }

  Tensor slice(int64_t dim, int64_t offset, int64_t length) const;

  /// Merges runs of neighbouring dimensions, `counts[i]` of them into dimension
  /// i, if the strides allow it.
  std::optional<Tensor> collapse(std::span<const int64_t> counts) const;

  std::byte *data = nullptr;
  DType dtype = DType::F32;
  Shape sizes;
  Shape strides;
};

/// The result points into `tensor`.
inline SeqparTensor toABI(const Tensor &tensor) {
  return {tensor.data, getName(tensor.dtype), tensor.getRank(),
          tensor.sizes.data(), tensor.strides.data()};
}

/// What a program expects of a tensor.
struct TensorType {
  /// Fails with a message that continues the name of the tensor.
  Status check(const Tensor &tensor) const;

  DType dtype = DType::F32;
  Shape sizes;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_BASE_TENSOR_H
