//===- AttentionRunner.h - Attention with an online softmax -----*- C++ -*-===//
//
// A task stages its keys block by block. Those that the key mask hides are not
// staged, and each tile of queries reads only the runs that some query
// sees.
//
//===----------------------------------------------------------------------===//

// Highway includes this once for each instruction set.
#if defined(SEQPAR_RUNTIME_CPU_ATTENTIONRUNNER_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SEQPAR_RUNTIME_CPU_ATTENTIONRUNNER_H
#undef SEQPAR_RUNTIME_CPU_ATTENTIONRUNNER_H
#else
#define SEQPAR_RUNTIME_CPU_ATTENTIONRUNNER_H
#endif

#include "core/hal/Visibility.h"
#include "cpu/AttentionTiles.h"
#include "cpu/Biases.h"
#include "cpu/Rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

SEQPAR_BEFORE_ATTENTION_NAMESPACE();
namespace seqpar::runtime::HWY_NAMESPACE {

inline Rows getRows(const Tensor &tensor, int64_t batch, int64_t head,
                    int64_t row) {
  const Shape &strides = tensor.strides;
  return {tensor.at(batch * strides[Attention::Batch] +
                    head * strides[Attention::Heads] +
                    row * strides[Attention::Rows]),
          tensor.dtype, strides[Attention::Rows], strides[Attention::Channels]};
}

/// Pads staged rows with zeros to whole cache lines.
inline void padChannels(float *staged, int64_t count, int64_t channels,
                        int64_t stride) {
  if (channels % lineFloats != 0)
    for (int64_t row = 0; row < count; ++row)
      std::fill(staged + row * stride + channels, staged + (row + 1) * stride,
                0.0F);
}

template <typename Products>
class TaskRunner {
public:
  TaskRunner(const Attention &attention, const AttentionTask &task,
             float *workspace)
      : attention(attention), task(task), layout(attention, task.numQueries),
        tables(attention.getTables()), workspace(workspace),
        keys(workspace + layout.keys), values(workspace + layout.values) {}

  void run(const std::function<void()> *keepMoving);

private:
  /// Consecutive queries, counted from the first of `attention.query`.
  struct Queries {
    Tile tile;
    int64_t first;
    int64_t count;
  };

  /// The queries from `first` on that make a tile. All are in one block of the
  /// block mask.
  int64_t countTileQueries(int64_t first) const {
    int64_t left = task.firstQuery + task.numQueries - first;
    if (tables.blocks.data)
      left = std::min(left, tables.blockSize - (attention.firstQuery + first) %
                                                   tables.blockSize);
    // Two narrow tiles are faster than a full one and a sliver.
    return tables.blocks.data && left > tileQueries && left <= 4 * lanes
               ? 2 * lanes
               : std::min(left, tileQueries);
  }

  template <typename Visit>
  void forEachTile(Visit visit) {
    int64_t first = task.firstQuery, end = first + task.numQueries;
    for (int64_t slot = 0; first < end; slot += tileQueries) {
      int64_t count = countTileQueries(first);
      visit(Queries{
          {workspace + layout.queries + slot * layout.keyChannels,
           workspace + layout.maxima + slot, workspace + layout.sums + slot,
           workspace + layout.outputs + slot * layout.paddedValueChannels},
          first,
          count});
      first += count;
    }
  }

  /// Calls `visit` with each run of `range` that the block mask lets `queries`
  /// see.
  template <typename Visit>
  void forEachVisibleRun(const Queries &queries, KeyRange range, Visit visit) {
    if (!tables.blocks.data)
      return visit(range);
    int64_t size = tables.blockSize, begin = range.begin;
    for (int64_t key = begin; key < range.end;) {
      int64_t position = attention.firstKey + key;
      int64_t end = std::min(range.end, key + size - position % size);
      if (!tables.seesBlock(task.batch, task.head,
                            attention.firstQuery + queries.first, position)) {
        if (begin < key)
          visit(KeyRange{begin, key});
        begin = end;
      }
      key = end;
    }
    if (begin < range.end)
      visit(KeyRange{begin, range.end});
  }

  Rows getQueryRows(const Tensor &tensor, const Queries &queries) const {
    return getRows(tensor, task.batch, task.head, queries.first);
  }
  double &getLogSumExp(const Tensor &tensor, int64_t query) const {
    return *reinterpret_cast<double *>(
        tensor.at(task.batch * tensor.strides[Attention::Batch] +
                  query * tensor.strides[Attention::Rows] +
                  task.head * tensor.strides[Attention::Heads]));
  }

  /// Scores are kept in base 2.
  float getScale() const {
    return attention.scale * std::numbers::log2e_v<float>;
  }

  void beginTile(const Queries &queries);
  int64_t findStartOfPair(int64_t key) const;
  void stageKeys(const Rows &source, int64_t count);
  void stageBlock(KeyRange range);
  KeyRange findStaged(KeyRange range) const;
  KeyRange trimByBlockMask(KeyRange range);
  std::optional<TileMask> makeMask(const Queries &queries, KeyRange run,
                                   KeyRange staged) const;
  template <int64_t Vectors>
  void attendToRun(const Queries &queries, KeyRange run);
  void mergeQuery(const Queries &queries, int64_t lane);
  void finishTile(const Queries &queries);

  const Attention &attention;
  const AttentionTask &task;
  const Layout layout;
  const MaskTables tables;
  float *workspace;

  /// The keys and values of one block that pass the key mask, in words, and
  /// their positions in the block.
  float *keys;
  float *values;
  std::array<float, blockKeys> positions{};
  int64_t blockStart = 0;
  int64_t numStaged = 0;
  std::optional<bool> areValuesFinite;
};

template <typename Products>
void TaskRunner<Products>::beginTile(const Queries &queries) {
  const Tile &tile = queries.tile;
  int64_t floats = layout.keyChannels * tileQueries;
  if (queries.count < tileQueries)
    std::fill_n(tile.queries, floats, 0.0F);
  copyRows(getQueryRows(attention.query, queries),
           {tile.queries, DType::F32, 1, tileQueries}, queries.count,
           layout.keyChannels);
  if constexpr (isPaired<Products>) {
    pairRows<Products>(tile.queries, layout.keyChannels, tileQueries,
                       tileQueries);
  } else {
    Vector factor = hn::Set(tag, getScale());
    for (float *query = tile.queries; query < tile.queries + floats;
         query += lanes)
      hn::Store(hn::Mul(hn::Load(tag, query), factor), tag, query);
  }

  // A finite start keeps -inf - (-inf) out of the softmax.
  std::fill_n(tile.maxima, tileQueries, std::numeric_limits<float>::lowest());
  std::fill_n(tile.sums, tileQueries, 0.0F);
  std::fill_n(tile.outputs, layout.paddedValueChannels * tileQueries, 0.0F);
}

/// The keys that pass the key mask pair up from the start of the block, so that
/// each has the same partner in every task.
template <typename Products>
int64_t TaskRunner<Products>::findStartOfPair(int64_t key) const {
  int64_t start = blockStart;
  for (int64_t earlier = blockStart, passed = 0; earlier < key; ++earlier)
    if (passesKeyMask(attention, task.batch, earlier) && ++passed % 2 == 0)
      start = earlier + 1;
  return start;
}

template <typename Products>
void TaskRunner<Products>::stageKeys(const Rows &source, int64_t count) {
  float *target = keys + numStaged * layout.keyStride;
  // The copy fills only half of the last word of an odd row.
  if (layout.keyChannels % Products::perWord != 0)
    for (int64_t row = 0; row < count; ++row)
      target[row * layout.keyStride + layout.keyChannels / 2] = 0;
  copyRows(source,
           {target, isPaired<Products> ? DType::BF16 : DType::F32,
            layout.keyStride * Products::perWord, 1},
           count, layout.keyChannels);
}

template <typename Products>
void TaskRunner<Products>::stageBlock(KeyRange range) {
  if constexpr (isPaired<Products>)
    range.begin = findStartOfPair(range.begin);
  int64_t head = attention.getKeyHead(task.head);
  numStaged = 0;
  areValuesFinite.reset();
  for (int64_t key = range.begin; key < range.end; ++key) {
    int64_t first = key;
    for (; key < range.end && passesKeyMask(attention, task.batch, key); ++key)
      positions[numStaged + key - first] = static_cast<float>(key - blockStart);
    int64_t count = key - first;
    if (count == 0)
      continue;
    stageKeys(getRows(attention.key, task.batch, head, first), count);
    copyRows(getRows(attention.value, task.batch, head, first),
             {values + numStaged * layout.valueStride, DType::F32,
              layout.valueStride, 1},
             count, layout.valueChannels);
    numStaged += count;
  }
  std::fill_n(keys + numStaged * layout.keyStride, panelRows * layout.keyStride,
              0.0F);
  padChannels(values, numStaged, layout.valueChannels, layout.valueStride);
  if constexpr (isPaired<Products>)
    pairRows<Products>(values, numStaged, layout.valueChannels,
                       layout.valueStride);
}

/// Turns rows of the key into those of the staged block.
template <typename Products>
KeyRange TaskRunner<Products>::findStaged(KeyRange range) const {
  auto find = [&](int64_t key) {
    return std::lower_bound(positions.begin(), positions.begin() + numStaged,
                            static_cast<float>(key - blockStart)) -
           positions.begin();
  };
  return {find(range.begin), find(range.end)};
}

inline KeyRange intersect(KeyRange a, KeyRange b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

/// Returns the smallest part of `range` that has all that the task may see of
/// it.
template <typename Products>
KeyRange TaskRunner<Products>::trimByBlockMask(KeyRange range) {
  KeyRange seen{range.end, range.begin};
  forEachTile([&](const Queries &queries) {
    forEachVisibleRun(queries, range, [&](KeyRange run) {
      seen = {std::min(seen.begin, run.begin), std::max(seen.end, run.end)};
    });
  });
  return seen;
}

/// Returns nothing if all `queries` see all `staged` keys, which cover `run`.
template <typename Products>
std::optional<TileMask> TaskRunner<Products>::makeMask(const Queries &queries,
                                                       KeyRange run,
                                                       KeyRange staged) const {
  KeyRange all = findStaged(
      intersect(run, getVisibleToAll(attention, queries.first, queries.count)));
  if (all.begin == staged.begin && all.end == staged.end && !tables.bias.data)
    return std::nullopt;
  TileMask mask;
  mask.positions = positions.data() + staged.begin;
  if (tables.bias.data)
    mask.biases = workspace + layout.biases;
  for (int64_t lane = 0; lane < queries.count; ++lane) {
    KeyRange own =
        intersect(run, getVisibleKeys(attention, queries.first + lane));
    mask.begins[lane] = static_cast<float>(own.begin - blockStart);
    mask.ends[lane] = static_cast<float>(own.end - blockStart);
  }
  return mask;
}

template <typename Products>
template <int64_t Vectors>
void TaskRunner<Products>::attendToRun(const Queries &queries, KeyRange run) {
  KeyRange any = findStaged(
      intersect(run, getVisibleToAny(attention, queries.first, queries.count)));
  if (any.empty())
    return;
  // Words are read whole, and the mask below hides the keys that this adds.
  any.begin -= any.begin % Products::perWord;
  any.end = std::min(roundUp(any.end, Products::perWord), numStaged);
  int64_t numKeys = any.end - any.begin;
  if (tables.bias.data &&
      !stageBiases(tables,
                   {task.batch, task.head, attention.firstQuery + queries.first,
                    queries.count, attention.firstKey + blockStart,
                    std::span(positions).subspan(any.begin, numKeys)},
                   workspace + layout.biases, tileQueries))
    return;
  const float *seenValues =
      values + countWords<Products>(any.begin) * layout.valueStride;
  const Tile &tile = queries.tile;
  float *scores = workspace + layout.scores;
  HWY_ALIGN std::array<float, tileQueries> corrections{};
  computeScores<Products, Vectors>(layout, keys + any.begin * layout.keyStride,
                                   numKeys, tile.queries, getScale(), scores);

  std::optional<TileMask> mask = makeMask(queries, run, any);
  if (mask) {
    applyMask(*mask, numKeys, scores);
    if (!areValuesFinite)
      areValuesFinite = areFinite<Products>(layout, values, numStaged);
  }

  updateSoftmax<Products, Vectors>(tile, numKeys, scores, corrections.data());
  if (mask && areValuesFinite == false)
    accumulateVisibleValues<Products>(layout, *mask, seenValues, numKeys,
                                      scores, corrections.data(), tile.outputs);
  else
    accumulateValues<Products, Vectors>(layout, seenValues, numKeys, scores,
                                        corrections.data(), tile.outputs);
}

/// A query that saw nothing new keeps its bits, as if its task was skipped.
template <typename Products>
void TaskRunner<Products>::mergeQuery(const Queries &queries, int64_t lane) {
  const Tile &tile = queries.tile;
  int64_t query = queries.first + lane;
  double total =
      tile.maxima[lane] * std::numbers::ln2 + std::log(double{tile.sums[lane]});
  if (attention.earlier) {
    double earlier = getLogSumExp(attention.earlier->logSumExp, query);
    double largest =
        std::max({total, earlier, std::numeric_limits<double>::lowest()});
    double ofOwn = std::exp(total - largest);
    double ofEarlier = std::exp(earlier - largest);
    double sum = ofOwn + ofEarlier;
    total = largest + std::log(sum);
    Rows row = getRows(attention.earlier->output, task.batch, task.head, query);
    double inverse = sum == 0 ? 0 : 1 / sum;
    for (int64_t channel = 0; channel < layout.valueChannels; ++channel) {
      float &own = tile.outputs[channel * tileQueries + lane];
      float before =
          static_cast<const float *>(row.data)[channel * row.columnStride];
      own = static_cast<float>((ofOwn * own + ofEarlier * before) * inverse);
    }
  }
  if (attention.logSumExp)
    getLogSumExp(*attention.logSumExp, query) = total;
}

template <typename Products>
void TaskRunner<Products>::finishTile(const Queries &queries) {
  normalize(queries.tile, layout.valueChannels);
  if (attention.earlier || attention.logSumExp)
    for (int64_t lane = 0; lane < queries.count; ++lane)
      mergeQuery(queries, lane);
  copyRows({queries.tile.outputs, DType::F32, 1, tileQueries},
           getQueryRows(attention.output, queries), queries.count,
           layout.valueChannels);
}

template <typename Products>
void TaskRunner<Products>::run(const std::function<void()> *keepMoving) {
  KeyRange seen = getVisibleToAny(attention, task.firstQuery, task.numQueries);
  while (!seen.empty() && !passesKeyMask(attention, task.batch, seen.begin))
    ++seen.begin;
  if (seen.empty() && attention.earlier &&
      attention.earlier->output.data == attention.output.data)
    return;

  forEachTile([&](const Queries &queries) { beginTile(queries); });
  // Blocks start at the same keys in every task, so that no query's result
  // depends on the task that it falls in.
  for (blockStart = seen.begin / blockKeys * blockKeys; blockStart < seen.end;
       blockStart += blockKeys) {
    KeyRange range =
        trimByBlockMask(intersect(seen, {blockStart, blockStart + blockKeys}));
    if (range.empty())
      continue;
    stageBlock(range);
    if (numStaged == 0)
      continue;
    forEachTile([&](const Queries &queries) {
      forEachVisibleRun(queries, range, [&](KeyRange run) {
        if (queries.count <= 2 * lanes)
          attendToRun<2>(queries, run);
        else
          attendToRun<tileVectors>(queries, run);
      });
    });
    if (keepMoving)
      (*keepMoving)();
  }
  forEachTile([&](const Queries &queries) { finishTile(queries); });
}

inline int64_t getWorkspaceSize(const Attention &attention,
                                int64_t numQueries) {
  return Layout(attention, numQueries).size;
}

template <typename Products>
void runTask(const Attention &attention, const AttentionTask &task,
             float *workspace, const std::function<void()> *keepMoving) {
  TaskRunner<Products>(attention, task, workspace).run(keepMoving);
}

template <typename Products>
AttentionKernel makeKernel() {
  return {getWorkspaceSize, runTask<Products>};
}

} // namespace seqpar::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // SEQPAR_RUNTIME_CPU_ATTENTIONRUNNER_H
