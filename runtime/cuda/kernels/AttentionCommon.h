//===- AttentionCommon.h - What the attention kernels share -----*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_ATTENTIONCOMMON_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_ATTENTIONCOMMON_H

#include "Elements.h"

#include <cfloat>

namespace seqpar::runtime::cuda {

/// The running maximum before any key. Being finite, it keeps -inf - (-inf) out
/// of the softmax.
constexpr float noMaximum = -FLT_MAX;

/// The queries that a block takes at one time.
struct Task {
  SIMT_INLINE Task(const AttentionParameters &p, int blockQueries)
      : Task(p, blockQueries, simt::pin(simt::getBlock())) {}

  SIMT_INLINE Task(const AttentionParameters &p, int blockQueries,
                   uint32_t index) {
    // The host has checked that rows and tasks fit in 31 bits.
    auto tiles =
        static_cast<uint32_t>((p.queries + blockQueries - 1) / blockQueries);
    auto heads = static_cast<uint32_t>(p.heads);
    // Later queries see more under a causal mask, and long tasks go first.
    first = static_cast<int>(tiles - 1 - index % tiles) * blockQueries;
    head = static_cast<int>(index / tiles % heads);
    batch = static_cast<int>(index / tiles / heads);
    count = static_cast<int>(
        p.queries - first < blockQueries ? p.queries - first : blockQueries);
  }

  /// The offset of row `query` of this task.
  SIMT_INLINE int64_t locateQuery(const View &view, int query) const {
    return batch * view.batch + head * view.head + (first + query) * view.row;
  }

  SIMT_INLINE double &getLogSumExp(const View &view, int query) const {
    return static_cast<double *>(view.data)[locateQuery(view, query)];
  }

  SIMT_INLINE int64_t locateKeys(const AttentionParameters &p,
                                 const View &view) const {
    return batch * view.batch +
           (p.headPhase + head) / p.headsPerKey * view.head;
  }

  /// The index of row `query` of this task in [batch, heads, queries].
  SIMT_INLINE int64_t countRowsBefore(const AttentionParameters &p,
                                      int query) const {
    return (batch * p.heads + head) * p.queries + first + query;
  }

  /// Whether there is such a query, and its result is to be written.
  SIMT_INLINE bool wants(const AttentionParameters &p, int query) const {
    return query < count &&
           (!p.isWanted || p.isWanted[countRowsBefore(p, query)] != 0);
  }

  SIMT_INLINE uint8_t &getRedo(const AttentionParameters &p, int query) const {
    int64_t tiles = (p.queries + redoQueries - 1) / redoQueries;
    return p
        .redo[(batch * p.heads + head) * tiles + (first + query) / redoQueries];
  }

  /// Whether there is such a key, and the key mask lets it pass.
  SIMT_INLINE bool hasKey(const AttentionParameters &p, int64_t key) const {
    const auto *mask = static_cast<const uint8_t *>(p.keyMask.data);
    return key < p.keys &&
           (!mask || mask[batch * p.keyMask.batch + key * p.keyMask.row] != 0);
  }

  /// Whether any block mask lets row `query` of this task see `key`. Both
  /// exist.
  SIMT_INLINE bool seesBlock(const AttentionParameters &p, int query,
                             int64_t key) const {
    return !p.tables.blocks.data ||
           p.tables.seesBlock(batch, head, p.firstQuery + first + query,
                              p.firstKey + key);
  }

  /// Whether some query of this task sees `key` by the block mask. A task is in
  /// two of its blocks at most.
  SIMT_INLINE bool mayReadKey(const AttentionParameters &p, int64_t key) const {
    return hasKey(p, key) &&
           (seesBlock(p, 0, key) || seesBlock(p, count - 1, key));
  }

  /// In base 2, and -inf if it hides the key. There must be a bias.
  SIMT_INLINE float getBias(const AttentionParameters &p, int query,
                            int64_t key) const {
    const MaskTable &bias = p.tables.bias;
    int64_t index = bias.locate(batch, head, p.firstQuery + first + query,
                                p.firstKey + key);
    if (p.tables.biasType == DType::Bool)
      return static_cast<const uint8_t *>(bias.data)[index] != 0 ? 0
                                                                 : -INFINITY;
    return toBase2(loadFloat(bias.data, index, p.tables.biasType));
  }

  int batch, head, first, count;
};

/// As `KeyRange`, in half the registers.
struct NarrowKeyRange {
  int32_t begin, end;
};

/// The keys that row `query` sees, but for the key mask and the tables.
SIMT_INLINE NarrowKeyRange getVisibleKeys(const AttentionParameters &p,
                                          int64_t query) {
  KeyRange keys =
      findVisibleKeys(p.positions, p.firstQuery + query, p.firstKey, p.keys);
  return {static_cast<int32_t>(keys.begin), static_cast<int32_t>(keys.end)};
}

/// output = ofOwn * (the weighted sum of this call's values) + ofEarlier * (the
/// earlier output).
struct Merge {
  /// `sum` is that of this call's weights, relative to `maximum`.
  SIMT_INLINE Merge(const AttentionParameters &p, const Task &task, int query,
                    float maximum, float sum) {
    constexpr double ln2 = 0.6931471805599453;
    double own = maximum * ln2;
    double earlier = -INFINITY;
    if (p.earlierLogSumExp.data && query < task.count)
      earlier = task.getLogSumExp(p.earlierLogSumExp, query);
    double largest = fmax(own, earlier);
    ofOwn = expf(static_cast<float>(own - largest));
    ofEarlier = expf(static_cast<float>(earlier - largest));
    float total = ofOwn * sum + ofEarlier;
    logSumExp = largest + logf(total);
    // A query that has seen no key gets zeros.
    float inverse = total == 0 ? 0 : 1 / total;
    ofOwn *= inverse;
    ofEarlier *= inverse;
  }

  float ofOwn, ofEarlier;
  double logSumExp;
};

/// Whether a task that sees no key can leave everything as it is.
SIMT_INLINE bool isInPlace(const AttentionParameters &p) {
  return p.earlierOutput.data == p.output.data;
}

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_ATTENTIONCOMMON_H
