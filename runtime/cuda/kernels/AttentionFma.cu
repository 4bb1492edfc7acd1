//===- AttentionFma.cu - Attention on any type, size and strides ----------===//
//
// This kernel takes what the tensor cores cannot, and redoes what they mark. A
// block takes some queries of one head, and goes through the keys in tiles,
// which it widens to f32 in shared memory. The softmax is online: each query
// keeps its largest score so far, and its sum and output are scaled down
// whenever that grows, so no row of scores is ever stored. A hidden key is
// skipped, not weighed by zero, and so has no effect even if it holds a NaN.
//
//===----------------------------------------------------------------------===//

#include "AttentionCommon.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not for device code.

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

namespace {
constexpr int warpQueries =
    FmaTiling::queries * warpThreads / FmaTiling::threads;
constexpr int laneChannels = maxChannels / warpThreads;

class FmaBlock {
public:
  SIMT_INLINE explicit FmaBlock(const AttentionParameters &p)
      : p(p), task(p, FmaTiling::queries),
        lane(simt::getThread() % warpThreads),
        firstOfWarp(simt::getThread() / warpThreads * warpQueries),
        keyStride(p.keyChannels | 1),
        queries(reinterpret_cast<float *>(simt::getSharedMemory())),
        keys(queries + ptrdiff_t{FmaTiling::queries} * p.keyChannels),
        values(keys + ptrdiff_t{FmaTiling::keys} * keyStride) {}

  SIMT_INLINE void run();

private:
  SIMT_INLINE void stage(const View &view, int64_t offset, int64_t rows,
                         int paddedRows, int channels, float *to, int stride);
  SIMT_INLINE void attendToTile(int64_t firstKey, bool hasKey);
  SIMT_INLINE void finish();

  const AttentionParameters &p;
  const Task task;
  const int lane;
  const int firstOfWarp;
  /// Odd, so that the lanes read different banks.
  const int keyStride;
  float *queries, *keys, *values;

  NarrowKeyRange visible[warpQueries] = {};
  float maxima[warpQueries] = {};
  /// Of this lane's keys only.
  float sums[warpQueries] = {};
  float outputs[warpQueries][laneChannels] = {};
};
} // namespace

SIMT_INLINE void FmaBlock::stage(const View &view, int64_t offset, int64_t rows,
                                 int paddedRows, int channels, float *to,
                                 int stride) {
  for (int row = simt::getThread() / warpThreads; row < paddedRows;
       row += FmaTiling::threads / warpThreads)
    for (int channel = lane; channel < channels; channel += warpThreads)
      to[row * stride + channel] =
          row < rows
              ? loadFloat(view.data,
                          offset + row * view.row + channel * view.channel,
                          p.inputType)
              : 0;
}

/// Each lane scores one key, and then sums some of the channels.
SIMT_INLINE void FmaBlock::attendToTile(int64_t firstKey, bool hasKey) {
  float scores[warpQueries] = {};
  for (int channel = 0; channel < p.keyChannels; ++channel) {
    float element = keys[lane * keyStride + channel];
    SIMT_UNROLL
    for (int q = 0; q < warpQueries; ++q)
      scores[q] = fmaf(queries[(firstOfWarp + q) * p.keyChannels + channel],
                       element, scores[q]);
  }

  SIMT_UNROLL
  for (int q = 0; q < warpQueries; ++q) {
    int64_t key = firstKey + lane;
    bool sees = hasKey && key >= visible[q].begin && key < visible[q].end &&
                task.seesBlock(p, firstOfWarp + q, key);
    float bias =
        sees && p.tables.bias.data ? task.getBias(p, firstOfWarp + q, key) : 0;
    sees = sees && bias != -INFINITY;
    uint32_t seen = simt::ballot(sees);
    if (seen == 0)
      continue;
    float score = sees ? scores[q] * p.scale + bias : -INFINITY;
    float maximum = fmaxf(score, maxima[q]);
    for (int distance = 1; distance < warpThreads; distance *= 2)
      maximum = fmaxf(maximum, simt::shuffleXor(maximum, distance));
    float correction = simt::exp2Fast(maxima[q] - maximum);
    float weight = simt::exp2Fast(score - maximum);
    maxima[q] = maximum;
    sums[q] = fmaf(sums[q], correction, weight);

    // Summing the tile apart keeps the rounding errors of long rows small.
    float added[laneChannels] = {};
    for (int other = 0; other < FmaTiling::keys; ++other) {
      // A weight of zero would not keep a hidden NaN out.
      if ((seen >> other & 1) == 0)
        continue;
      float factor = simt::shuffle(weight, other);
      SIMT_UNROLL
      for (int i = 0; i < laneChannels; ++i)
        if (int channel = i * warpThreads + lane; channel < p.valueChannels)
          added[i] =
              fmaf(factor, values[other * p.valueChannels + channel], added[i]);
    }
    SIMT_UNROLL
    for (int i = 0; i < laneChannels; ++i)
      outputs[q][i] = fmaf(outputs[q][i], correction, added[i]);
  }
}

SIMT_INLINE void FmaBlock::finish() {
  SIMT_UNROLL
  for (int q = 0; q < warpQueries; ++q) {
    int query = firstOfWarp + q;
    if (!task.wants(p, query))
      continue;
    for (int distance = 1; distance < warpThreads; distance *= 2)
      sums[q] += simt::shuffleXor(sums[q], distance);
    Merge merge(p, task, query, maxima[q], sums[q]);
    SIMT_UNROLL
    for (int i = 0; i < laneChannels; ++i) {
      int channel = i * warpThreads + lane;
      if (channel >= p.valueChannels)
        continue;
      float result = merge.ofOwn * outputs[q][i];
      if (const View &earlier = p.earlierOutput; earlier.data)
        result += merge.ofEarlier * loadFloat(earlier.data,
                                              task.locateQuery(earlier, query) +
                                                  channel * earlier.channel,
                                              DType::F32);
      storeFloat(p.output.data,
                 task.locateQuery(p.output, query) + channel * p.output.channel,
                 p.outputType, result);
    }
    // All lanes have read the old value before one overwrites it.
    simt::syncWarp();
    if (p.logSumExp.data && lane == 0)
      task.getLogSumExp(p.logSumExp, query) = merge.logSumExp;
  }
}

SIMT_INLINE void FmaBlock::run() {
  if (p.redo && task.getRedo(p, 0) == 0)
    return;
  int64_t begin = getVisibleKeys(p, task.first).begin;
  int64_t end = getVisibleKeys(p, task.first + task.count - 1).end;
  if (begin >= end && isInPlace(p))
    return;
  SIMT_UNROLL
  for (int q = 0; q < warpQueries; ++q) {
    maxima[q] = noMaximum;
    if (firstOfWarp + q < task.count)
      visible[q] = getVisibleKeys(p, task.first + firstOfWarp + q);
  }
  stage(p.query, task.locateQuery(p.query, 0), task.count, FmaTiling::queries,
        p.keyChannels, queries, p.keyChannels);

  for (int64_t key = begin; key < end; key += FmaTiling::keys) {
    bool hasKey = task.mayReadKey(p, key + lane);
    if (simt::ballot(hasKey) == 0)
      continue;
    stage(p.key, task.locateKeys(p, p.key) + key * p.key.row, end - key,
          FmaTiling::keys, p.keyChannels, keys, keyStride);
    stage(p.value, task.locateKeys(p, p.value) + key * p.value.row, end - key,
          FmaTiling::keys, p.valueChannels, values, p.valueChannels);
    simt::syncBlock();
    attendToTile(key, hasKey);
    simt::syncBlock();
  }
  finish();
}

SIMT_KERNEL(attendFma, AttentionParameters, FmaTiling::threads, 2) {
  FmaBlock(parameters).run();
}

// NOLINTEND(modernize-avoid-c-arrays)
