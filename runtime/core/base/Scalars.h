//===- Scalars.h - The C++ type of each dtype -------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_SCALARS_H
#define SEQPAR_RUNTIME_CORE_BASE_SCALARS_H

#include "core/base/Tensor.h"

#include <bit>
#include <type_traits>

namespace seqpar::runtime {

using Float16 = _Float16;

/// GCC 12 has no bf16 type.
class BFloat16 {
public:
  BFloat16() = default;

  /// Rounds to nearest, ties to even.
  explicit BFloat16(float value) {
    auto wide = std::bit_cast<uint32_t>(value);
    bool isNaN = (wide & 0x7fffffff) > 0x7f800000;
    uint32_t rounded = wide + 0x7fff + ((wide >> 16) & 1);
    bits = (isNaN ? wide | 0x400000 : rounded) >> 16;
  }

  operator float() const {
    return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
  }

private:
  uint16_t bits = 0;
};

/// Calls `visitor` with the `std::type_identity` of the type of `dtype`.
template <typename Visitor>
auto visitDType(DType dtype, Visitor &&visitor) {
  switch (dtype) {
  case DType::I8:
    return visitor(std::type_identity<int8_t>());
  case DType::I16:
    return visitor(std::type_identity<int16_t>());
  case DType::I32:
    return visitor(std::type_identity<int32_t>());
  case DType::I64:
    return visitor(std::type_identity<int64_t>());
  case DType::Bool:
  case DType::U8:
    return visitor(std::type_identity<uint8_t>());
  case DType::U16:
    return visitor(std::type_identity<uint16_t>());
  case DType::U32:
    return visitor(std::type_identity<uint32_t>());
  case DType::U64:
    return visitor(std::type_identity<uint64_t>());
  case DType::F16:
    return visitor(std::type_identity<Float16>());
  case DType::BF16:
    return visitor(std::type_identity<BFloat16>());
  case DType::F32:
    return visitor(std::type_identity<float>());
  case DType::F64:
    break;
  }
  return visitor(std::type_identity<double>());
}

/// Wide enough to hold every dtype exactly.
using AnyNumber = long double;
using ElementReader = AnyNumber (*)(const std::byte *data, int64_t index);

inline ElementReader getElementReader(DType dtype) {
  return visitDType(dtype, []<typename T>(std::type_identity<T>) {
    return +[](const std::byte *data, int64_t index) {
      return static_cast<AnyNumber>(reinterpret_cast<const T *>(data)[index]);
    };
  });
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_BASE_SCALARS_H
