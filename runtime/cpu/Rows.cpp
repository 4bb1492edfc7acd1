//===- Rows.cpp - Copying and converting a strided matrix -----------------===//
//
// Plain loops, which Highway compiles once for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "cpu/Rows.h"

#include "core/base/Scalars.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/Rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seqpar::runtime::HWY_NAMESPACE {

template <typename From, typename To>
static void convertRows(Rows source, Rows target, int64_t rows,
                        int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const From *HWY_RESTRICT from =
        static_cast<const From *>(source.data) + row * source.rowStride;
    To *HWY_RESTRICT to =
        static_cast<To *>(target.data) + row * target.rowStride;
    if (source.columnStride != 1 || target.columnStride != 1) {
      for (int64_t i = 0; i < columns; ++i)
        to[i * target.columnStride] =
            static_cast<To>(from[i * source.columnStride]);
    } else if constexpr (std::is_same_v<From, To>) {
      std::memcpy(to, from, columns * sizeof(To));
    } else {
      for (int64_t i = 0; i < columns; ++i)
        to[i] = static_cast<To>(from[i]);
    }
  }
}

static auto chooseConversion(DType from, DType to) {
  if (from == to) {
    switch (getByteWidth(from)) {
    case 1:
      return convertRows<uint8_t, uint8_t>;
    case 2:
      return convertRows<uint16_t, uint16_t>;
    case 4:
      return convertRows<uint32_t, uint32_t>;
    default:
      return convertRows<uint64_t, uint64_t>;
    }
  }
  if (to == DType::F32)
    return from == DType::F16 ? convertRows<Float16, float>
                              : convertRows<BFloat16, float>;
  return to == DType::F16 ? convertRows<float, Float16>
                          : convertRows<float, BFloat16>;
}

static void copyRowsImpl(const Rows &source, const Rows &target, int64_t rows,
                         int64_t columns) {
  chooseConversion(source.dtype, target.dtype)(source, target, rows, columns);
}

} // namespace seqpar::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seqpar::runtime {

HWY_EXPORT(copyRowsImpl);

void copyRows(const Rows &source, const Rows &target, int64_t rows,
              int64_t columns) {
  HWY_DYNAMIC_DISPATCH(copyRowsImpl)(source, target, rows, columns);
}

} // namespace seqpar::runtime
#endif
