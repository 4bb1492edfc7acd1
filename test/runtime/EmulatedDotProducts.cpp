//===- EmulatedDotProducts.cpp - AVX512-BF16 on any CPU -------------------===//
//
// Follows Intel's definitions of vdpbf16ps and vcvtne2ps2bf16, but for the
// payloads of NaNs. Tiles have the shape of this CPU's own vectors, so those of
// 16 lanes are tested only where there is AVX-512.
//
//===----------------------------------------------------------------------===//

#include "EmulatedDotProducts.h"

#include "core/base/Scalars.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "EmulatedDotProducts.cpp"
#include <hwy/foreach_target.h>

#include "cpu/AttentionRunner.h"

HWY_BEFORE_NAMESPACE();
namespace seqpar::runtime::HWY_NAMESPACE {

template <typename T>
static std::array<T, lanes> getLanes(Vector vector) {
  std::array<float, lanes> floats;
  hn::StoreU(vector, tag, floats.data());
  return std::bit_cast<std::array<T, lanes>>(floats);
}

static float flushDenormal(float value) {
  return std::abs(value) < 0x1p-126F ? std::copysign(0.0F, value) : value;
}

/// A double holds the product exactly, and the sum so closely that rounding it
/// again does no harm.
static float addProduct(float a, float b, float sum) {
  double result =
      double{flushDenormal(a)} * flushDenormal(b) + flushDenormal(sum);
  // What is less would be denormal even after rounding to 24 bits.
  constexpr double smallestKept = 0x1p-126 - 0x1p-151;
  return static_cast<float>(
      std::abs(result) < smallestKept ? std::copysign(0.0, result) : result);
}

namespace {
struct EmulatedProducts {
  using Pair = std::array<BFloat16, 2>;

  static constexpr int64_t perWord = 2;

  static HWY_NOINLINE Vector multiplyAdd(Vector a, Vector b, Vector sum) {
    auto left = getLanes<Pair>(a);
    auto right = getLanes<Pair>(b);
    auto sums = getLanes<float>(sum);
    for (int element : {1, 0})
      for (int64_t i = 0; i < lanes; ++i)
        sums[i] = addProduct(left[i][element], right[i][element], sums[i]);
    return hn::LoadU(tag, sums.data());
  }

  static HWY_NOINLINE Vector pack(Vector first, Vector second) {
    auto firsts = getLanes<float>(first);
    auto seconds = getLanes<float>(second);
    std::array<float, lanes> words;
    for (int64_t i = 0; i < lanes; ++i)
      words[i] =
          std::bit_cast<float>(Pair{BFloat16(flushDenormal(firsts[i])),
                                    BFloat16(flushDenormal(seconds[i]))});
    return hn::LoadU(tag, words.data());
  }
};
} // namespace

static AttentionKernel getEmulatedKernelImpl() {
  return makeKernel<EmulatedProducts>();
}

} // namespace seqpar::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seqpar::runtime {

HWY_EXPORT(getEmulatedKernelImpl);

AttentionKernel getEmulatedDotProductKernel() {
  return HWY_DYNAMIC_DISPATCH(getEmulatedKernelImpl)();
}

} // namespace seqpar::runtime
#endif
