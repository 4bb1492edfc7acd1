//===- HopperEpilogue.h - Merging and storing a warp's rows -----*- C++ -*-===//
//
// After its last tile of keys, a warp has weighted sums of values for 16
// queries, not yet divided by the sum of the weights. An earlier call, over
// other keys, may have left an output and its log-sum-exp: the logarithm of the
// softmax's denominator. One factor for each side then both normalizes and
// merges, and the rows go from registers straight to global memory. If `redo`
// is given, a warp that finds a NaN stores no row, and marks its queries for
// AttentionFma.cu to compute again. So an earlier output is still intact for
// that, even when merging in place.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPEREPILOGUE_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPEREPILOGUE_H

#include "HopperSoftmax.h"

namespace seqpar::runtime::cuda {

template <typename T>
struct alignas(2 * sizeof(T)) Pair {
  T low, high;
};

template <bool IsBFloat, int Channels>
class HopperEpilogue {
public:
  using Outputs = float[Channels / 2];

  /// Reads all that is merged in, before anything is written over it. The lane
  /// has `query` and the one 8 further.
  template <typename Softmax>
  SIMT_INLINE HopperEpilogue(const AttentionParameters &p, const Task &task,
                             int query, const Softmax &softmax)
      : p(p), task(task), query(query), earlier(loadEarlier()),
        merges{softmax.merge(p, task, query, 0),
               softmax.merge(p, task, query, 1)} {}

  SIMT_INLINE void store(Outputs &outputs) const {
    // A NaN may come from a weight of zero times a value that is hidden.
    if (p.redo && hasNaN(outputs)) {
      if (getLane() == 0 && query < task.count)
        task.getRedo(p, query) = 1;
      return;
    }
    SIMT_UNROLL
    for (int i = 0; i < Channels / 2; ++i) {
      const Merge &merge = merges[getHalf(i)];
      outputs[i] =
          fmaf(merge.ofEarlier, earlier.values[i], merge.ofOwn * outputs[i]);
    }
    // All lanes have read the old log-sum-exp before one overwrites it.
    simt::syncWarp();
    SIMT_UNROLL
    for (int half = 0; half < 2; ++half) {
      if (p.logSumExp.data && column == 0 && countChannels(half) != 0)
        task.getLogSumExp(p.logSumExp, query + 8 * half) =
            merges[half].logSumExp;
      if (p.outputType == DType::F32)
        storeWide(outputs, half);
      else
        storeNarrow(outputs, half);
    }
  }

private:
  struct Earlier {
    Outputs values;
  };

  static SIMT_INLINE bool hasNaN(const Outputs &outputs) {
    bool isFound = false;
    SIMT_UNROLL
    for (int i = 0; i < Channels / 2; ++i)
      isFound |= std::isnan(outputs[i]);
    return simt::ballot(isFound) != 0;
  }

  /// A multiple of 8, and none for a row past the last query.
  SIMT_INLINE int countChannels(int half) const {
    return query + 8 * half < task.count ? p.valueChannels : 0;
  }

  template <typename T>
  SIMT_INLINE T *locate(const View &view, int half) const {
    return static_cast<T *>(view.data) +
           task.locateQuery(view, query + 8 * half);
  }

  SIMT_INLINE Earlier loadEarlier() const {
    Earlier loaded{};
    if (!p.earlierOutput.data)
      return loaded;
    SIMT_UNROLL
    for (int half = 0; half < 2; ++half) {
      const float *row = locate<float>(p.earlierOutput, half) + column;
      SIMT_UNROLL
      for (int n = 0; n < Channels / 8; ++n) {
        Pair<float> pair{};
        if (8 * n < countChannels(half))
          pair = *reinterpret_cast<const Pair<float> *>(row + 8L * n);
        loaded.values[getSum(half, 2 * n)] = pair.low;
        loaded.values[getSum(half, 2 * n + 1)] = pair.high;
      }
    }
    return loaded;
  }

  SIMT_INLINE void storeWide(const Outputs &outputs, int half) const {
    float *row = locate<float>(p.output, half) + column;
    SIMT_UNROLL
    for (int n = 0; n < Channels / 8; ++n)
      if (8 * n < countChannels(half))
        *reinterpret_cast<Pair<float> *>(row + 8L * n) = {
            outputs[getSum(half, 2 * n)], outputs[getSum(half, 2 * n + 1)]};
  }

  /// Neighbouring lanes trade pairs, so that a store fills whole sectors of 32
  /// bytes.
  SIMT_INLINE void storeNarrow(const Outputs &outputs, int half) const {
    auto narrow = [&](int n) {
      return simt::narrow<IsBFloat>(outputs[getSum(half, 2 * n)],
                                    outputs[getSum(half, 2 * n + 1)]);
    };
    bool isOdd = getLane() % 2 != 0;
    int first = isOdd ? column + 6 : column;
    uint16_t *row = locate<uint16_t>(p.output, half) + first;
    SIMT_UNROLL
    for (int n = 0; n < Channels / 8; n += 2) {
      uint32_t left = narrow(n), right = narrow(n + 1);
      uint32_t traded = simt::shuffleBitsXor(isOdd ? left : right, 1);
      if (8 * n + first < countChannels(half))
        *reinterpret_cast<Pair<uint32_t> *>(row + 8L * n) = {
            isOdd ? traded : left, isOdd ? right : traded};
    }
  }

  const AttentionParameters &p;
  const Task task;
  const int query;
  const int column = getLane() % 4 * 2;
  const Earlier earlier;
  const Merge merges[2];
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPEREPILOGUE_H
