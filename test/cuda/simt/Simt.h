//===- Simt.h - The kernels' view of a GPU, on fibers -----------*- C++ -*-===//

#ifndef SEQPAR_TEST_CUDA_SIMT_SIMT_H
#define SEQPAR_TEST_CUDA_SIMT_SIMT_H

#include "../doubles/Machine.h"
#include "Fibers.h"
#include "Fragments.h"
#include "core/base/Scalars.h"

#include <cmath>
#include <cstring>
#include <source_location>
#include <utility>

// NOLINTBEGIN(modernize-avoid-c-arrays, bugprone-macro-parentheses)

#define SIMT_INLINE inline
#define SIMT_UNROLL

#define SIMT_KERNEL(NAME, PARAMETERS, THREADS, BLOCKS)                         \
  static void NAME(const PARAMETERS &parameters);                              \
  [[gnu::constructor]] static void NAME##Register() {                          \
    static constexpr std::array<size_t, 2> sizes{sizeof(PARAMETERS), 0};       \
    auto run = [](void **arguments) {                                          \
      NAME(*static_cast<PARAMETERS *>(*arguments));                            \
    };                                                                         \
    simt::getOwnKernels().push_back(                                           \
        {#NAME, run, sizes.data(), THREADS, simt::clearPadding<PARAMETERS>});  \
  }                                                                            \
  static void NAME(const PARAMETERS &parameters)

namespace simt {

template <typename Parameters>
void clearPadding([[maybe_unused]] void *parameters) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(static_cast<Parameters *>(parameters));
#endif
}

/// Whether the planted fault, such as "drop:AttentionFma.cu:12", is this line.
inline bool isDropped(const std::source_location &where) {
  return doubles::isPlanted(
      "drop:" + std::string(std::strrchr(where.file_name(), '/') + 1) + ":" +
      std::to_string(where.line()));
}

inline void
syncBlock(std::source_location where = std::source_location::current()) {
  if (!isDropped(where))
    waitForBlock();
}

inline void
waitForCopies(std::source_location where = std::source_location::current()) {
  if (!isDropped(where))
    landCopies();
}

inline void syncWarp() { shareWithWarp({}); }

inline float shuffle(float value, int lane) {
  return std::bit_cast<float>(
      shareWithWarp({std::bit_cast<uint32_t>(value)})[lane][0]);
}

inline float shuffleXor(float value, int laneMask) {
  return shuffle(value, getThread() % 32 ^ laneMask);
}

inline uint32_t ballot(bool vote) {
  uint32_t votes = 0;
  for (int lane = 0; const LaneWords &words : shareWithWarp({vote}))
    votes |= words[0] << lane++;
  return votes;
}

inline int64_t exchangeAtomically(int64_t *address, int64_t value) {
  return std::exchange(*address, value);
}

inline float exp2Fast(float x) { return x < -126 ? 0 : std::exp2(x); }

template <bool IsBFloat>
using Half = std::conditional_t<IsBFloat, seqpar::runtime::BFloat16,
                                seqpar::runtime::Float16>;

template <bool IsBFloat>
float widen(uint16_t bits) {
  return static_cast<float>(std::bit_cast<Half<IsBFloat>>(bits));
}

template <bool IsBFloat>
uint32_t narrow(float low, float high) {
  auto round = [](float value) -> uint32_t {
    return std::bit_cast<uint16_t>(static_cast<Half<IsBFloat>>(value));
  };
  return round(low) | round(high) << 16;
}

inline int pin(int value) { return value; }

using SharedAddress = uint32_t;

inline SharedAddress getSharedAddress(const void *pointer) {
  return static_cast<const char *>(pointer) - getSharedMemory();
}

inline void copyAsync(SharedAddress target, const void *source, bool isRead) {
  beginCopy(target, isRead ? source : nullptr);
}

template <bool IsTransposed>
void loadMatrices(uint32_t (&to)[4], SharedAddress row) {
  const auto &rows = shareWithWarp({row});
  std::array<uint16_t, 8> elements{};
  for (int i = 0; i < 8; ++i) {
    Place from = locateLoaded(IsTransposed, getThread() % 32, i);
    std::memcpy(&elements[i],
                getSharedChunk(rows[from.row][0]) + ptrdiff_t{2} * from.column,
                2);
  }
  std::memcpy(to, elements.data(), sizeof to);
}

template <bool IsBFloat>
void multiplyAdd(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0,
                 uint32_t b1) {
  // Lane 0 runs first, and no other warp runs before the last lane is done.
  static float left[16][16];
  static float right[8][16];
  const auto &lanes = shareWithWarp({a[0], a[1], a[2], a[3], b0, b1});
  int own = getThread() % 32;
  for (int lane = 0; own == 0 && lane < 32; ++lane) {
    for (int i = 0; i < 12; ++i) {
      Place at = i < 8 ? locateInLeft(lane, i) : locateInRight(lane, i - 8);
      (i < 8 ? left[at.row] : right[at.row])[at.column] =
          widen<IsBFloat>(lanes[lane][i / 2] >> i % 2 * 16);
    }
  }
  for (int i = 0; i < 4; ++i) {
    Place at = locateInSums(own, i);
    for (int k = 0; k < 16; ++k)
      sums[i] += left[at.row][k] * right[at.column][k];
  }
}

} // namespace simt

// NOLINTEND(modernize-avoid-c-arrays, bugprone-macro-parentheses)

#endif // SEQPAR_TEST_CUDA_SIMT_SIMT_H
