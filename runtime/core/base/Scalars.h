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
