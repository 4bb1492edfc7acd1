//===- AttentionCudnn.cu - What runs before and after cuDNN ---------------===//
//
// Before: a key mask becomes a length for each sample. Its visible keys are a
// prefix exactly if none of them follows a hidden one, which each thread can
// check for its own key.
//
// After: each row of cuDNN's output is either merged into the result, or left
// untouched and marked for our attention kernels.
//
//===----------------------------------------------------------------------===//

#include "AttentionCommon.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not for device code.

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

/// The lengths start as zeros.
SIMT_KERNEL(findMaskEdges, MeasureParameters, flatThreads, 1) {
  const MeasureParameters &p = parameters;
  forEachElement(p.batch * p.keys, [&](int64_t i) {
    int64_t sample = i / p.keys;
    int64_t key = i % p.keys;
    auto isVisible = [&](int64_t at) {
      const auto *mask = static_cast<const uint8_t *>(p.keyMask.data);
      return mask[sample * p.keyMask.batch + at * p.keyMask.row] != 0;
    };
    if (!isVisible(key))
      return;
    if (key != 0 && !isVisible(key - 1))
      p.lengths.isUnfit[sample] = 1;
    // Only in an unfit sample do several threads get here.
    if (key + 1 == p.keys || !isVisible(key + 1))
      p.lengths.ofKeys[sample] = static_cast<int32_t>(key + 1);
  });
}

SIMT_KERNEL(settleLengths, MeasureParameters, flatThreads, 1) {
  // cuDNN gets no fewer keys than this, and no more for a sample that is unfit.
  constexpr int32_t fewestKeys = 2;
  const Lengths &lengths = parameters.lengths;
  forEachElement(parameters.batch, [&](int64_t sample) {
    lengths.ofQueries[sample] = static_cast<int32_t>(parameters.queries);
    if (lengths.isUnfit[sample] || lengths.ofKeys[sample] < fewestKeys) {
      lengths.isUnfit[sample] = 1;
      lengths.ofKeys[sample] = fewestKeys;
    }
  });
}

namespace {
/// What one instruction loads or stores.
template <typename T>
struct alignas(16) Vector {
  T elements[4];
};

/// The channels that a lane takes at a time.
constexpr int chunkChannels = 8;
} // namespace

template <typename T>
static SIMT_INLINE Vector<T> *getVectors(const View &view, int64_t offset,
                                         int elementBytes) {
  return reinterpret_cast<Vector<T> *>(static_cast<char *>(view.data) +
                                       offset * elementBytes);
}

/// Writes the chunk from `channel` on, whose part from cuDNN is `own`.
template <bool IsBFloat>
static SIMT_INLINE void
mergeChunk(const AttentionParameters &p, const Task &task, int query,
           int channel, const Merge &merge, const float (&own)[chunkChannels]) {
  Vector<float> sums[2] = {};
  if (const View &earlier = p.earlierOutput; earlier.data) {
    const auto *from = getVectors<float>(
        earlier, task.locateQuery(earlier, query) + channel, 4);
    sums[0] = from[0];
    sums[1] = from[1];
  }
  SIMT_UNROLL
  for (int i = 0; i < chunkChannels; ++i) {
    float &sum = sums[i / 4].elements[i % 4];
    sum = fmaf(merge.ofEarlier, sum, merge.ofOwn * own[i]);
  }

  int64_t offset = task.locateQuery(p.output, query) + channel;
  if (p.outputType == DType::F32) {
    auto *to = getVectors<float>(p.output, offset, 4);
    to[0] = sums[0];
    to[1] = sums[1];
    return;
  }
  Vector<uint32_t> pairs;
  SIMT_UNROLL
  for (int i = 0; i < chunkChannels; i += 2)
    pairs.elements[i / 2] = simt::narrow<IsBFloat>(
        sums[i / 4].elements[i % 4], sums[i / 4].elements[i % 4 + 1]);
  *getVectors<uint32_t>(p.output, offset, 2) = pairs;
}

/// Neighbouring lanes share a row, and hold all of it before they write any.
template <bool IsBFloat>
static SIMT_INLINE void mergeRows(const MergeParameters &m) {
  constexpr int lanes = MergeTiling::threads / MergeTiling::queries;
  constexpr int chunks = maxChannels / chunkChannels / lanes;
  // Above this, a log-sum-exp in f32 is too coarse to weigh a part by.
  constexpr float largestLogSumExp = 1024;
  constexpr float log2e = 1.4426950408889634F;
  const AttentionParameters &p = m.attention;
  const Task task(p, MergeTiling::queries);
  int query = simt::getThread() / lanes;
  int lane = simt::getThread() % lanes;
  auto getChannel = [&](int chunk) {
    return (chunk * lanes + lane) * chunkChannels;
  };
  bool exists = query < task.count;

  float logSumExp =
      exists && m.logSumExp ? m.logSumExp[task.countRowsBefore(p, query)] : 0;
  bool isWrong = (m.isUnfit && m.isUnfit[task.batch]) ||
                 !(fabsf(logSumExp) <= largestLogSumExp);
  bool isFilled = !m.mayHaveEmptyRows;
  float row[chunks][chunkChannels] = {};
  SIMT_UNROLL
  for (int chunk = 0; chunk < chunks; ++chunk) {
    if (!exists || getChannel(chunk) >= p.valueChannels)
      continue;
    Vector<uint32_t> pairs = *getVectors<uint32_t>(
        m.output, task.locateQuery(m.output, query) + getChannel(chunk), 2);
    SIMT_UNROLL
    for (int i = 0; i < chunkChannels; ++i) {
      row[chunk][i] =
          simt::widen<IsBFloat>(pairs.elements[i / 2] >> i % 2 * 16);
      isWrong |= std::isnan(row[chunk][i]);
      isFilled |= row[chunk][i] != 0;
    }
  }
  Merge merge(p, task, query, logSumExp * log2e, 1);
  int firstLane = simt::getThread() % warpThreads - lane;
  auto holdsInAnyLane = [&](bool vote) {
    return (simt::ballot(vote) >> firstLane & ((1 << lanes) - 1)) != 0;
  };
  isFilled = holdsInAnyLane(isFilled);
  isWrong = holdsInAnyLane(isWrong) || !isFilled;
  // All lanes have read the old log-sum-exp before one overwrites it.
  simt::syncWarp();
  if (!exists)
    return;

  if (lane == 0) {
    m.isWanted[task.countRowsBefore(p, query)] = isWrong;
    if (isWrong)
      *m.isAnyWanted = 1;
  }
  // Without a log-sum-exp, cuDNN has written the result itself.
  if (isWrong || !m.logSumExp)
    return;
  if (lane == 0 && p.logSumExp.data)
    task.getLogSumExp(p.logSumExp, query) = merge.logSumExp;
  SIMT_UNROLL
  for (int chunk = 0; chunk < chunks; ++chunk)
    if (getChannel(chunk) < p.valueChannels)
      mergeChunk<IsBFloat>(p, task, query, getChannel(chunk), merge,
                           row[chunk]);
}

SIMT_KERNEL(mergeRowsBF16, MergeParameters, MergeTiling::threads, 4) {
  mergeRows<true>(parameters);
}

SIMT_KERNEL(mergeRowsF16, MergeParameters, MergeTiling::threads, 4) {
  mergeRows<false>(parameters);
}

// NOLINTEND(modernize-avoid-c-arrays)
