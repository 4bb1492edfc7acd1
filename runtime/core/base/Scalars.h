//===- Scalars.h - The C++ type of each dtype -------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_SCALARS_H
#define SEQPAR_RUNTIME_CORE_BASE_SCALARS_H

#include "core/base/Tensor.h"

#include <bit>
#include <cmath>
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

/// The high byte of an f16.
class Float8E5M2 {
public:
  Float8E5M2() = default;

  /// Is right only for a value that the type holds.
  explicit Float8E5M2(float value)
      : bits(std::bit_cast<uint16_t>(static_cast<Float16>(value)) >> 8) {}

  operator float() const {
    return std::bit_cast<Float16>(static_cast<uint16_t>(bits << 8));
  }

private:
  uint8_t bits = 0;
};

/// Has no infinities. Its exponent and mantissa are those of an f16 that is
/// 256 times smaller, also if it is subnormal.
class Float8E4M3 {
public:
  Float8E4M3() = default;

  /// Is right only for a value that the type holds.
  explicit Float8E4M3(float value) {
    auto half = std::bit_cast<uint16_t>(static_cast<Float16>(value / 256));
    bits = std::isnan(value) ? nan : (half >> 8 & sign) | (half >> 7 & ~sign);
  }

  operator float() const {
    auto half = static_cast<uint16_t>((bits & sign) << 8 | (bits & ~sign) << 7);
    float smaller = std::bit_cast<Float16>(half);
    return (bits & ~sign) == nan ? NAN : smaller * 256;
  }

private:
  static constexpr uint8_t sign = 0x80, nan = 0x7f;
  uint8_t bits = 0;
};

/// Calls `visitor` with the `std::type_identity` of the type of `dtype`.
template <typename Visitor>
auto visitDType(DType dtype, Visitor &&visitor) {
  switch (dtype) {
#define SEQPAR_DTYPE(ID, NAME, TYPE)                                           \
  case DType::ID:                                                              \
    return visitor(std::type_identity<TYPE>());
    SEQPAR_FOR_EACH_DTYPE(SEQPAR_DTYPE)
#undef SEQPAR_DTYPE
  }
  __builtin_unreachable();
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
