//===- HopperSoftmax.h - From scores to weights, in registers ---*- C++ -*-===//
//
// A warp holds 16 rows of a product. Sum i of lane l is in row l / 4 + 8 * half
// with half = i / 2 % 2, and in column i / 4 * 8 + l % 4 * 2 + i % 2.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERSOFTMAX_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERSOFTMAX_H

#include "HopperQueues.h"

namespace seqpar::runtime::cuda {

SIMT_INLINE constexpr int getHalf(int sum) { return sum / 2 % 2; }

/// The index of the `n`th sum of a lane in one of its two rows.
SIMT_INLINE constexpr int getSum(int half, int n) {
  return n / 2 * 4 + half * 2 + n % 2;
}

SIMT_INLINE uint32_t getBitsBelow(int count) {
  return count <= 0 ? 0 : count >= 32 ? ~0U : (1U << count) - 1;
}

/// The running softmax of a lane's two queries.
template <int Keys>
class HopperSoftmax {
public:
  using Scores = float[Keys / 2];

  SIMT_INLINE explicit HopperSoftmax(float scale)
      : scale(scale), factor(scale == 0 ? 1 : fabsf(scale)) {}

  /// `ranges` starts at the first of the two queries.
  SIMT_INLINE void hide(Scores &scores, const KeyNote<Keys> &keys,
                        const NarrowKeyRange *ranges) const {
    // The maximum comes before the scale, so the scale's sign comes earlier.
    if (!(scale > 0)) {
      SIMT_UNROLL
      for (float &score : scores)
        score *= scale == 0 ? 0.0F : -1.0F;
    }
    SIMT_UNROLL
    for (int half = 0; half < 2; ++half) {
      NarrowKeyRange range = ranges[8L * half];
      SIMT_UNROLL
      for (int word = 0; word < keys.words; ++word) {
        int first = keys.first + 32 * word;
        uint32_t seen = keys.present[word] & getBitsBelow(range.end - first) &
                        ~getBitsBelow(range.begin - first);
        seen >>= getLane() % 4 * 2;
        SIMT_UNROLL
        for (int n = 0; n < 8; ++n)
          if ((seen >> (n / 2 * 8 + n % 2) & 1) == 0)
            scores[getSum(half, 8 * word + n)] = -INFINITY;
      }
    }
  }

  /// Turns scores into weights. If that moves the bases, `correct` must follow
  /// before the weights are used.
  SIMT_INLINE void weigh(Scores &scores) {
    float tops[2], factors[2] = {factor, factor};
    bool isOutgrown = false;
    SIMT_UNROLL
    for (int half = 0; half < 2; ++half) {
      float even = scores[getSum(half, 0)], odd = scores[getSum(half, 1)];
      SIMT_UNROLL
      for (int n = 2; n < Keys / 4; n += 2) {
        even = fmaxf(even, scores[getSum(half, n)]);
        odd = fmaxf(odd, scores[getSum(half, n + 1)]);
      }
      tops[half] = fmaxf(even, odd) * factor;
      isOutgrown |= tops[half] > bases[half] + slack || isHuge(bases[half]);
    }
    hasMoved = simt::ballot(isOutgrown) != 0;
    if (hasMoved) {
      SIMT_UNROLL
      for (int half = 0; half < 2; ++half) {
        float base = fmaxf(bases[half], tops[half]);
        base = fmaxf(base, simt::shuffleXor(base, 1));
        base = fmaxf(base, simt::shuffleXor(base, 2));
        corrections[half] = simt::exp2Fast(bases[half] - base);
        bases[half] = base;
        sums[half] *= corrections[half];
      }
      if (isHuge(bases[0]) || isHuge(bases[1])) {
        SIMT_UNROLL
        for (int i = 0; i < Keys / 2; ++i)
          scores[i] *= isHuge(bases[getHalf(i)]) ? factor : 1;
        SIMT_UNROLL
        for (int half = 0; half < 2; ++half)
          factors[half] = isHuge(bases[half]) ? 1 : factor;
      }
    }
    SIMT_UNROLL
    for (int i = 0; i < Keys / 2; ++i) {
      int half = getHalf(i);
      scores[i] = simt::exp2Fast(fmaf(scores[i], factors[half], -bases[half]));
      sums[half] += scores[i];
    }
  }

  template <int N>
  SIMT_INLINE void correct(float (&outputs)[N]) const {
    if (!hasMoved)
      return;
    SIMT_UNROLL
    for (int i = 0; i < N; ++i)
      outputs[i] *= corrections[getHalf(i)];
  }

  SIMT_INLINE Merge merge(const AttentionParameters &p, const Task &task,
                          int query, int half) const {
    float sum = sums[half];
    sum += simt::shuffleXor(sum, 1);
    sum += simt::shuffleXor(sum, 2);
    return {p, task, query + 8 * half, bases[half], sum};
  }

private:
  /// A base may lag so far behind the maximum, in powers of two. After the
  /// first tile it then seldom moves, and the weights still fit in f16.
  static constexpr float slack = 8;

  /// A fused product is not rounded as the base was. Past this size, that
  /// difference could overflow a weight, so the scores are rounded first.
  static SIMT_INLINE bool isHuge(float base) { return fabsf(base) > 0x1p20F; }

  const float scale, factor;
  /// What the weights are relative to: some score seen so far, scaled.
  float bases[2] = {noMaximum, noMaximum};
  /// Of this lane's keys only.
  float sums[2] = {};
  float corrections[2] = {};
  bool hasMoved = false;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERSOFTMAX_H
