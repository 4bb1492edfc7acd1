//===- AttentionMma.cu - Attention on tensor cores ------------------------===//
//
// For bf16 and f16 with head sizes that are multiples of 8. A block takes some
// queries of one head, and each warp 16 or 32 of them. In a fragment of 16 x 8
// sums, lane l holds columns 2 (l % 4) and the next, of rows l / 4 and 8
// further.
//
// The queries stay in shared memory, and tiles of keys and values pass through.
// For each tile, one product gives the scores, the online softmax of
// AttentionFma.cu turns them into weights, and a second product adds the
// values. Scores, weights and outputs never leave the registers. A tile that is
// hidden from the whole block is not loaded, unless only a bias hides it.
//
//===----------------------------------------------------------------------===//

#include "AttentionCommon.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not for device code.

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

static SIMT_INLINE uint64_t getLowBits(int count) {
  return count <= 0    ? 0
         : count >= 64 ? ~uint64_t{0}
                       : (uint64_t{1} << count) - 1;
}

namespace {
/// Rows of 16-bit elements in shared memory, in chunks of 16 bytes.
template <int Channels>
struct SharedRows {
  static constexpr int chunks = Channels / 8;
  static constexpr int rowBytes = MmaTiling<Channels>::rowBytes;

  SIMT_INLINE simt::SharedAddress locate(int row, int chunk) const {
    return start + row * rowBytes + chunk * 16;
  }

  /// Begins to load `Rows` rows of `source`, from `first` on. Those without a
  /// bit in `present`, and channels past `channels`, become zero.
  template <int Rows>
  SIMT_INLINE void load(int first, const uint16_t *source, int64_t stride,
                        int channels, uint64_t present) const {
    constexpr int step = MmaTiling<Channels>::threads / chunks;
    auto thread = static_cast<unsigned>(simt::pin(simt::getThread()));
    auto chunk = static_cast<int>(thread % chunks);
    auto row = static_cast<int>(thread / chunks);
    int channel = chunk * 8;
    const uint16_t *from = source + (first + row) * stride + channel;
    uint64_t wanted = channel < channels ? present >> row : 0;
    SIMT_UNROLL
    for (int i = 0; i < Rows; i += step, from += step * stride)
      simt::copyAsync(locate(row + i, chunk), from, (wanted >> i & 1) != 0);
  }

  simt::SharedAddress start;
};

template <bool IsBFloat, int Channels, bool HasTables>
class MmaBlock {
public:
  SIMT_INLINE explicit MmaBlock(const AttentionParameters &p) : p(p) {
    locateThread();
  }

  SIMT_INLINE void run();

private:
  using Tiling = MmaTiling<Channels, HasTables>;
  using Rows = SharedRows<Channels>;
  static constexpr int rowTiles = Tiling::rowTiles;
  static constexpr uint64_t allPresent = ~uint64_t{0} >> (64 - Tiling::keys);
  using Scores = float[rowTiles][Tiling::keys / 8][4];
  /// Two fragments of sums, side by side, are laid out as one left operand. So
  /// the weights need not leave the lanes that compute them.
  using Weights = uint32_t[rowTiles][Tiling::keys / 16][4];

  /// Consecutive keys, with a bit for each that exists and passes the key mask.
  struct Tile {
    int first;
    uint64_t present;
  };

  static SIMT_INLINE Rows getRows(int first) {
    return {simt::getSharedAddress(simt::getSharedMemory() +
                                   first * Rows::rowBytes)};
  }
  static SIMT_INLINE Rows getQueries() { return getRows(0); }
  static SIMT_INLINE Rows getKeys() { return getRows(Tiling::queries); }
  static SIMT_INLINE Rows getValues() {
    return getRows(Tiling::queries + Tiling::keys);
  }

  /// What would otherwise take registers throughout the loop.
  struct Notes {
    const uint16_t *keys;
    const uint16_t *values;
    NarrowKeyRange ranges[Tiling::queries];
  };
  static SIMT_INLINE Notes &getNotes() {
    constexpr int offset =
        (Tiling::queries + 2 * Tiling::keys) * Rows::rowBytes;
    static_assert(offset + sizeof(Notes) == Tiling::sharedBytes);
    return *reinterpret_cast<Notes *>(simt::getSharedMemory() + offset);
  }

  /// Called again before each phase, so that no phase keeps the addresses of
  /// another in registers.
  SIMT_INLINE void locateThread() {
    auto thread = static_cast<unsigned>(simt::pin(simt::getThread()));
    lane = static_cast<int>(thread % warpThreads);
    firstOfWarp = static_cast<int>(thread / warpThreads) * rowTiles * 16;
  }

  /// The query of elements 2 * half and 2 * half + 1 of a fragment.
  SIMT_INLINE int getQuery(int rowTile, int half) const {
    return firstOfWarp + rowTile * 16 + half * 8 + lane / 4;
  }

  SIMT_INLINE Tile findTile(int first, int end) const;
  SIMT_INLINE void loadTile(Rows rows, const uint16_t *source, int64_t stride,
                            int channels, Tile tile) const;
  SIMT_INLINE void computeScores(Scores &scores) const;
  SIMT_INLINE void hideScores(Scores &scores, Tile tile) const;
  SIMT_INLINE void applyTables(Scores &scores, Tile tile) const;
  SIMT_INLINE void updateSoftmax(const Scores &scores, Weights &weights);
  SIMT_INLINE void accumulateValues(const Weights &weights);
  SIMT_INLINE bool hasNaN(int rowTile) const;
  SIMT_INLINE void finishQuery(const Task &task, int rowTile, int half);
  SIMT_INLINE void finish();

  const AttentionParameters &p;
  int lane = 0;
  int firstOfWarp = 0;

  float maxima[rowTiles][2] = {};
  /// Of this lane's keys only.
  float sums[rowTiles][2] = {};
  float outputs[rowTiles][Channels / 8][4] = {};
};
} // namespace

/// Returns the next tile from `first` on that has a key, or one without any.
/// All warps find the same.
template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE auto
MmaBlock<IsBFloat, Channels, HasTables>::findTile(int first, int end) const
    -> Tile {
  for (; first < end; first += Tiling::keys) {
    uint64_t present = getLowBits(end - first) & allPresent;
    if (p.keyMask.data || (HasTables && p.tables.blocks.data)) {
      const Task task(p, Tiling::queries);
      uint64_t passing = 0;
      for (int i = 0; i < Tiling::keys; i += warpThreads) {
        int key = first + i + lane;
        passing |= uint64_t{simt::ballot(HasTables ? task.mayReadKey(p, key)
                                                   : task.hasKey(p, key))}
                   << i;
      }
      present &= passing;
    }
    if (present != 0)
      return {first, present};
  }
  return {end, 0};
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void MmaBlock<IsBFloat, Channels, HasTables>::loadTile(
    Rows rows, const uint16_t *source, int64_t stride, int channels,
    Tile tile) const {
  rows.template load<Tiling::keys>(tile.first, source, stride, channels,
                                   tile.present);
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void
MmaBlock<IsBFloat, Channels, HasTables>::computeScores(Scores &scores) const {
  SIMT_UNROLL
  for (int depth = 0; depth < Channels / 16; ++depth) {
    uint32_t queries[rowTiles][4];
    SIMT_UNROLL
    for (int m = 0; m < rowTiles; ++m)
      simt::loadMatrices<false>(
          queries[m], getQueries().locate(firstOfWarp + m * 16 + lane % 16,
                                          2 * depth + lane / 16));
    SIMT_UNROLL
    for (int n = 0; n < Tiling::keys / 16; ++n) {
      uint32_t keys[4];
      simt::loadMatrices<false>(
          keys, getKeys().locate(n * 16 + lane / 16 * 8 + lane % 8,
                                 2 * depth + lane / 8 % 2));
      SIMT_UNROLL
      for (int m = 0; m < rowTiles; ++m) {
        simt::multiplyAdd<IsBFloat>(scores[m][2 * n], queries[m], keys[0],
                                    keys[1]);
        simt::multiplyAdd<IsBFloat>(scores[m][2 * n + 1], queries[m], keys[2],
                                    keys[3]);
      }
    }
  }
  SIMT_UNROLL
  for (auto &row : scores) {
    SIMT_UNROLL
    for (int i = 0; i < Tiling::keys / 2; ++i)
      row[i / 4][i % 4] *= p.scale;
  }
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void
MmaBlock<IsBFloat, Channels, HasTables>::hideScores(Scores &scores,
                                                    Tile tile) const {
  SIMT_UNROLL
  for (int row = 0; row < 2 * rowTiles; ++row) {
    NarrowKeyRange range = getNotes().ranges[getQuery(row / 2, row % 2)];
    uint64_t seen = tile.present & getLowBits(range.end - tile.first) &
                    ~getLowBits(range.begin - tile.first);
    seen >>= lane % 4 * 2;
    SIMT_UNROLL
    for (int i = 0; i < Tiling::keys / 4; ++i)
      if ((seen >> (i / 2 * 8 + i % 2) & 1) == 0)
        scores[row / 2][i / 2][row % 2 * 2 + i % 2] = -INFINITY;
  }
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void
MmaBlock<IsBFloat, Channels, HasTables>::applyTables(Scores &scores,
                                                     Tile tile) const {
  const Task task(p, Tiling::queries);
  SIMT_UNROLL
  for (int half = 0; half < 2; ++half) {
    int query = getQuery(0, half);
    uint64_t seen = query < task.count ? tile.present : 0;
    if (seen != 0 && p.tables.blocks.data) {
      // A tile is in two blocks at most.
      int64_t size = p.tables.blockSize;
      int64_t inFirst = size - (p.firstKey + tile.first) % size;
      uint64_t ofFirst =
          getLowBits(inFirst < 64 ? static_cast<int>(inFirst) : 64);
      if (!task.seesBlock(p, query, tile.first))
        seen &= ~ofFirst;
      if ((seen & ~ofFirst) != 0 &&
          !task.seesBlock(p, query, tile.first + inFirst))
        seen &= ofFirst;
    }
    SIMT_UNROLL
    for (int i = 0; i < Tiling::keys / 4; ++i) {
      int column = i / 2 * 8 + lane % 4 * 2 + i % 2;
      float bias = (seen >> column & 1) == 0 ? -INFINITY
                   : p.tables.bias.data
                       ? task.getBias(p, query, tile.first + column)
                       : 0;
      float &score = scores[0][i / 2][half * 2 + i % 2];
      score = bias == -INFINITY ? bias : score + bias;
    }
  }
}

/// Turns scores into weights relative to the new maxima, and moves the outputs
/// to those. Four neighbouring lanes share a query.
template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void
MmaBlock<IsBFloat, Channels, HasTables>::updateSoftmax(const Scores &scores,
                                                       Weights &weights) {
  SIMT_UNROLL
  for (int row = 0; row < 2 * rowTiles; ++row) {
    int m = row / 2;
    int half = row % 2;
    float maximum = maxima[m][half];
    SIMT_UNROLL
    for (auto &fragment : scores[m])
      maximum =
          fmaxf(maximum, fmaxf(fragment[2 * half], fragment[2 * half + 1]));
    maximum = fmaxf(maximum, simt::shuffleXor(maximum, 1));
    maximum = fmaxf(maximum, simt::shuffleXor(maximum, 2));
    float correction = simt::exp2Fast(maxima[m][half] - maximum);
    maxima[m][half] = maximum;

    float sum = 0;
    SIMT_UNROLL
    for (int n = 0; n < Tiling::keys / 8; ++n) {
      float low = simt::exp2Fast(scores[m][n][2 * half] - maximum);
      float high = simt::exp2Fast(scores[m][n][2 * half + 1] - maximum);
      sum += low + high;
      weights[m][n / 2][n % 2 * 2 + half] = simt::narrow<IsBFloat>(low, high);
    }
    sums[m][half] = fmaf(sums[m][half], correction, sum);
    SIMT_UNROLL
    for (auto &fragment : outputs[m]) {
      fragment[2 * half] *= correction;
      fragment[2 * half + 1] *= correction;
    }
  }
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void MmaBlock<IsBFloat, Channels, HasTables>::accumulateValues(
    const Weights &weights) {
  SIMT_UNROLL
  for (int depth = 0; depth < Tiling::keys / 16; ++depth) {
    SIMT_UNROLL
    for (int n = 0; n < Channels / 16; ++n) {
      uint32_t values[4];
      simt::loadMatrices<true>(
          values,
          getValues().locate(depth * 16 + lane % 16, 2 * n + lane / 16));
      SIMT_UNROLL
      for (int m = 0; m < rowTiles; ++m) {
        simt::multiplyAdd<IsBFloat>(outputs[m][2 * n], weights[m][depth],
                                    values[0], values[1]);
        simt::multiplyAdd<IsBFloat>(outputs[m][2 * n + 1], weights[m][depth],
                                    values[2], values[3]);
      }
    }
  }
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE bool
MmaBlock<IsBFloat, Channels, HasTables>::hasNaN(int rowTile) const {
  bool isFound = false;
  SIMT_UNROLL
  for (int i = 0; i < Channels / 2; ++i)
    isFound |= std::isnan(outputs[rowTile][i / 4][i % 4]);
  return simt::ballot(isFound) != 0;
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void
MmaBlock<IsBFloat, Channels, HasTables>::finishQuery(const Task &task,
                                                     int rowTile, int half) {
  int query = getQuery(rowTile, half);
  float sum = sums[rowTile][half];
  sum += simt::shuffleXor(sum, 1);
  sum += simt::shuffleXor(sum, 2);
  Merge merge(p, task, query, maxima[rowTile][half], sum);
  // All lanes have read the old value before one overwrites it.
  simt::syncWarp();
  if (!task.wants(p, query))
    return;
  if (p.logSumExp.data && lane % 4 == 0)
    task.getLogSumExp(p.logSumExp, query) = merge.logSumExp;

  int64_t to = task.locateQuery(p.output, query);
  int64_t from = task.locateQuery(p.earlierOutput, query);
  SIMT_UNROLL
  for (int n = 0; n < Channels / 8; ++n) {
    int channel = n * 8 + lane % 4 * 2;
    if (channel >= p.valueChannels)
      continue;
    float low = merge.ofOwn * outputs[rowTile][n][2 * half];
    float high = merge.ofOwn * outputs[rowTile][n][2 * half + 1];
    if (const auto *earlier =
            static_cast<const float *>(p.earlierOutput.data)) {
      low = fmaf(merge.ofEarlier, earlier[from + channel], low);
      high = fmaf(merge.ofEarlier, earlier[from + channel + 1], high);
    }
    if (p.outputType == DType::F32) {
      static_cast<float *>(p.output.data)[to + channel] = low;
      static_cast<float *>(p.output.data)[to + channel + 1] = high;
    } else {
      static_cast<uint32_t *>(p.output.data)[(to + channel) / 2] =
          simt::narrow<IsBFloat>(low, high);
    }
  }
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void MmaBlock<IsBFloat, Channels, HasTables>::run() {
  const Task task(p, Tiling::queries);
  if (p.isWanted) {
    bool hasWork = false;
    for (int query = lane; query < Tiling::queries; query += warpThreads)
      hasWork |= task.wants(p, query);
    if (simt::ballot(hasWork) == 0)
      return;
  }
  Tile tile = findTile(getVisibleKeys(p, task.first).begin,
                       getVisibleKeys(p, task.first + task.count - 1).end);
  if (tile.present == 0 && isInPlace(p))
    return;

  const auto *keys =
      static_cast<const uint16_t *>(p.key.data) + task.locateKeys(p, p.key);
  if (tile.present != 0) {
    const auto *queries = static_cast<const uint16_t *>(p.query.data) +
                          task.locateQuery(p.query, 0);
    for (int first = 0; first < Tiling::queries; first += 64)
      getRows(first).template load<64>(first, queries, p.query.row,
                                       p.keyChannels,
                                       getLowBits(task.count - first));
    loadTile(getKeys(), keys, p.key.row, p.keyChannels, tile);
  }
  Notes &notes = getNotes();
  int thread = simt::getThread();
  if (thread == 0) {
    notes.keys = keys;
    notes.values = static_cast<const uint16_t *>(p.value.data) +
                   task.locateKeys(p, p.value);
  }
  // Rows past the last query repeat its range.
  if (thread < Tiling::queries)
    notes.ranges[thread] = getVisibleKeys(
        p, task.first + (thread < task.count ? thread : task.count - 1));
  const NarrowKeyRange &ofFirst = notes.ranges[0];
  const NarrowKeyRange &ofLast = notes.ranges[Tiling::queries - 1];
  SIMT_UNROLL
  for (auto &pair : maxima)
    pair[0] = pair[1] = noMaximum;

  // Values load while the scores are computed, and the next keys while the
  // values are summed. Each barrier publishes one buffer and frees the other.
  while (tile.present != 0) {
    simt::waitForCopies();
    simt::syncBlock();
    loadTile(getValues(), notes.values, p.value.row, p.valueChannels, tile);
    locateThread();
    Scores scores = {};
    computeScores(scores);
    if constexpr (HasTables)
      applyTables(scores, tile);
    if (tile.present != allPresent || tile.first < ofLast.begin ||
        tile.first + Tiling::keys > ofFirst.end)
      hideScores(scores, tile);
    Weights weights;
    updateSoftmax(scores, weights);

    simt::waitForCopies();
    simt::syncBlock();
    tile = findTile(tile.first + Tiling::keys, ofLast.end);
    if (tile.present != 0)
      loadTile(getKeys(), notes.keys, p.key.row, p.keyChannels, tile);
    locateThread();
    accumulateValues(weights);
  }

  locateThread();
  finish();
}

template <bool IsBFloat, int Channels, bool HasTables>
SIMT_INLINE void MmaBlock<IsBFloat, Channels, HasTables>::finish() {
  // Found again, so that it takes no registers during the loop.
  const Task task(p, Tiling::queries);
  SIMT_UNROLL
  for (int m = 0; m < rowTiles; ++m) {
    // A NaN may come from a weight of zero times a value that is hidden.
    if (p.redo && hasNaN(m)) {
      if (int query = firstOfWarp + m * 16; lane == 0 && query < task.count)
        task.getRedo(p, query) = 1;
      continue;
    }
    finishQuery(task, m, 0);
    finishQuery(task, m, 1);
  }
}

#define DEFINE_KERNEL(NAME, IS_BFLOAT, CHANNELS, HAS_TABLES)                   \
  SIMT_KERNEL(NAME, AttentionParameters, MmaTiling<CHANNELS>::threads, 2) {    \
    MmaBlock<IS_BFLOAT, CHANNELS, HAS_TABLES>(parameters).run();               \
  }

DEFINE_KERNEL(attendMmaBF16x64, true, 64, false)
DEFINE_KERNEL(attendMmaBF16x128, true, 128, false)
DEFINE_KERNEL(attendMmaBF16x256, true, 256, false)
DEFINE_KERNEL(attendMmaF16x64, false, 64, false)
DEFINE_KERNEL(attendMmaF16x128, false, 128, false)
DEFINE_KERNEL(attendMmaF16x256, false, 256, false)
DEFINE_KERNEL(attendMmaWithTablesBF16x64, true, 64, true)
DEFINE_KERNEL(attendMmaWithTablesBF16x128, true, 128, true)
DEFINE_KERNEL(attendMmaWithTablesBF16x256, true, 256, true)
DEFINE_KERNEL(attendMmaWithTablesF16x64, false, 64, true)
DEFINE_KERNEL(attendMmaWithTablesF16x128, false, 128, true)
DEFINE_KERNEL(attendMmaWithTablesF16x256, false, 256, true)

// NOLINTEND(modernize-avoid-c-arrays)
