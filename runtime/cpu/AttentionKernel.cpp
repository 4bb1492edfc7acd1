//===- AttentionKernel.cpp - Tiled attention with an online softmax -------===//
//
// Each vector lane holds one query: queries, scores and outputs are all kept
// transposed, in tiles of a few vectors across. So the softmax needs no
// reduction across lanes, and both products are the same loop, which multiplies
// vectors by broadcast elements of untransposed keys or values.
//
//===----------------------------------------------------------------------===//

#include "cpu/AttentionKernel.h"

#include "cpu/Rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/AttentionKernel.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops vector attributes.

HWY_BEFORE_NAMESPACE();
namespace seqpar::runtime::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;

constexpr Tag tag;
constexpr int64_t lanes = hn::MaxLanes(tag);
constexpr int64_t tileVectors = 3;
constexpr int64_t tileQueries = tileVectors * lanes;
/// The accumulators of a panel take three quarters of the registers.
constexpr int64_t panelRows = HWY_ARCH_X86 && lanes < 16 ? 4 : 8;
constexpr int64_t blockKeys = 128;
constexpr int64_t lineFloats = 16;

static_assert(AttentionTask::queryGranule % tileQueries == 0);
static_assert(blockKeys % panelRows == 0 && lineFloats % panelRows == 0);

static int64_t roundUp(int64_t value, int64_t step) {
  return (value + step - 1) / step * step;
}

/// An odd number of cache lines, so that rows spread over all cache sets.
static int64_t getStagedStride(int64_t channels) {
  return roundUp(channels, lineFloats) | lineFloats;
}

namespace {
/// Where the parts of a workspace start, in floats.
struct Layout {
  Layout(const Attention &attention, int64_t numQueries)
      : keyChannels(attention.key.sizes[Attention::Channels]),
        valueChannels(attention.value.sizes[Attention::Channels]),
        paddedValueChannels(roundUp(valueChannels, panelRows)),
        keyStride(getStagedStride(keyChannels)),
        valueStride(getStagedStride(valueChannels)) {
    auto reserve = [this](int64_t floats) {
      return std::exchange(size, size + roundUp(floats, lineFloats));
    };
    int64_t padded = roundUp(numQueries, tileQueries);
    keys = reserve(blockKeys * keyStride);
    values = reserve(blockKeys * valueStride);
    scores = reserve(blockKeys * tileQueries);
    queries = reserve(padded * keyChannels);
    maxima = reserve(padded);
    sums = reserve(padded);
    outputs = reserve(padded * paddedValueChannels);
  }

  int64_t keyChannels, valueChannels, paddedValueChannels;
  int64_t keyStride, valueStride;
  int64_t keys = 0, values = 0, scores = 0, queries = 0;
  int64_t maxima = 0, sums = 0, outputs = 0, size = 0;
};

/// The running state of one tile of queries.
struct Tile {
  float *queries;
  /// The largest score so far, and the sum of weights relative to it.
  float *maxima;
  float *sums;
  float *outputs;
};
} // namespace

using Panel = Vector[panelRows][tileVectors];

/// panel[r] = sum over i < depth of scalars[r * rowStep + i * depthStep] *
/// (row i of `vectors`).
static HWY_INLINE void multiplyPanel(const float *HWY_RESTRICT scalars,
                                     int64_t rowStep, int64_t depthStep,
                                     const float *HWY_RESTRICT vectors,
                                     int64_t depth, Panel &panel) {
#pragma GCC unroll 8
  for (auto &row : panel)
#pragma GCC unroll 3
    for (Vector &sum : row)
      sum = hn::Zero(tag);
#pragma GCC unroll 2
  for (int64_t i = 0; i < depth; ++i) {
    Vector loaded[tileVectors];
#pragma GCC unroll 3
    for (int64_t v = 0; v < tileVectors; ++v)
      loaded[v] = hn::Load(tag, vectors + i * tileQueries + v * lanes);
#pragma GCC unroll 8
    for (int64_t r = 0; r < panelRows; ++r) {
      Vector scalar = hn::Set(tag, scalars[r * rowStep + i * depthStep]);
#pragma GCC unroll 3
      for (int64_t v = 0; v < tileVectors; ++v)
        panel[r][v] = hn::MulAdd(scalar, loaded[v], panel[r][v]);
    }
  }
}

/// 2^x for x <= 0, to about two units in the last place. Weights too small to
/// matter become zero, since denormal products would be very slow. NaN stays.
static HWY_INLINE Vector exp2NonPositive(Vector x) {
  // Adding this leaves round(x) plus the exponent bias in the lowest bits.
  const Vector shifter = hn::Set(tag, 0x1.8p23F + 127);
  Vector shifted = hn::Add(x, shifter);
  Vector fraction = hn::Sub(x, hn::Sub(shifted, shifter));
  Vector power = hn::BitCast(
      tag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<Tag>(), shifted)));

  // A minimax fit of 2^f on [-1/2, 1/2] that is exact at 0.
  Vector series = hn::Set(tag, 0.00132647273F);
  series = hn::MulAdd(series, fraction, hn::Set(tag, 0.00967151299F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 0.0555073358F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 0.240222424F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 0.693147004F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 1));
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(tag, -100)),
                            hn::Mul(series, power));
}

static HWY_NOINLINE void computeScores(const Layout &layout, const float *keys,
                                       int64_t numKeys, const float *queries,
                                       float *HWY_RESTRICT scores) {
  for (int64_t key = 0; key < numKeys; key += panelRows) {
    Panel panel;
    multiplyPanel(keys + key * layout.keyStride, layout.keyStride, 1, queries,
                  layout.keyChannels, panel);
#pragma GCC unroll 8
    for (int64_t r = 0; r < panelRows; ++r)
#pragma GCC unroll 3
      for (int64_t v = 0; v < tileVectors; ++v)
        hn::Store(panel[r][v], tag,
                  scores + (key + r) * tileQueries + v * lanes);
  }
}

/// Turns scores into weights relative to the new maximum. `corrections` gets
/// the factor that moves earlier weights to that maximum.
static HWY_NOINLINE void updateSoftmax(const Tile &tile, int64_t numKeys,
                                       float *HWY_RESTRICT scores,
                                       float *HWY_RESTRICT corrections) {
  Vector maxima[tileVectors];
  Vector sums[tileVectors];
#pragma GCC unroll 3
  for (int64_t v = 0; v < tileVectors; ++v) {
    maxima[v] = hn::Load(tag, tile.maxima + v * lanes);
    sums[v] = hn::Zero(tag);
  }
  for (int64_t key = 0; key < numKeys; ++key)
#pragma GCC unroll 3
    for (int64_t v = 0; v < tileVectors; ++v)
      maxima[v] = hn::Max(hn::Load(tag, scores + key * tileQueries + v * lanes),
                          maxima[v]);

  for (int64_t key = 0; key < numKeys; ++key) {
#pragma GCC unroll 3
    for (int64_t v = 0; v < tileVectors; ++v) {
      float *score = scores + key * tileQueries + v * lanes;
      Vector weight = exp2NonPositive(hn::Sub(hn::Load(tag, score), maxima[v]));
      hn::Store(weight, tag, score);
      sums[v] = hn::Add(sums[v], weight);
    }
  }

#pragma GCC unroll 3
  for (int64_t v = 0; v < tileVectors; ++v) {
    int64_t lane = v * lanes;
    Vector correction =
        exp2NonPositive(hn::Sub(hn::Load(tag, tile.maxima + lane), maxima[v]));
    hn::Store(correction, tag, corrections + lane);
    hn::Store(maxima[v], tag, tile.maxima + lane);
    hn::Store(hn::MulAdd(hn::Load(tag, tile.sums + lane), correction, sums[v]),
              tag, tile.sums + lane);
  }
}

static HWY_NOINLINE void accumulateValues(const Layout &layout,
                                          const float *values, int64_t numKeys,
                                          const float *weights,
                                          const float *corrections,
                                          float *HWY_RESTRICT outputs) {
  for (int64_t channel = 0; channel < layout.valueChannels;
       channel += panelRows) {
    Panel panel;
    multiplyPanel(values + channel, 1, layout.valueStride, weights, numKeys,
                  panel);
#pragma GCC unroll 3
    for (int64_t v = 0; v < tileVectors; ++v) {
      Vector correction = hn::Load(tag, corrections + v * lanes);
#pragma GCC unroll 8
      for (int64_t r = 0; r < panelRows; ++r) {
        float *output = outputs + (channel + r) * tileQueries + v * lanes;
        hn::Store(hn::MulAdd(hn::Load(tag, output), correction, panel[r][v]),
                  tag, output);
      }
    }
  }
}

/// A query that has seen no key gets zeros.
static void normalize(const Tile &tile, int64_t channels) {
  for (int64_t lane = 0; lane < tileQueries; lane += lanes) {
    Vector sum = hn::Load(tag, tile.sums + lane);
    Vector factor = hn::IfThenZeroElse(hn::Eq(sum, hn::Zero(tag)),
                                       hn::Div(hn::Set(tag, 1), sum));
    for (int64_t channel = 0; channel < channels; ++channel) {
      float *output = tile.outputs + channel * tileQueries + lane;
      hn::Store(hn::Mul(hn::Load(tag, output), factor), tag, output);
    }
  }
}

static Rows getRows(const Tensor &tensor, int64_t batch, int64_t head,
                    int64_t row) {
  const Shape &strides = tensor.strides;
  return {tensor.at(batch * strides[Attention::Batch] +
                    head * strides[Attention::Heads] +
                    row * strides[Attention::Rows]),
          tensor.dtype, strides[Attention::Rows], strides[Attention::Channels]};
}

/// Copies `count` keys or values to f32 rows, and pads them with zeros to whole
/// panels in both directions.
static void stageRows(const Rows &source, int64_t count, int64_t channels,
                      float *staged, int64_t stride) {
  copyRows(source, {staged, DType::F32, stride, 1}, count, channels);
  std::fill(staged + count * stride,
            staged + roundUp(count, panelRows) * stride, 0.0F);
  if (channels % panelRows != 0)
    for (int64_t row = 0; row < count; ++row)
      std::fill(staged + row * stride + channels, staged + (row + 1) * stride,
                0.0F);
}

static void beginTile(const Tile &tile, const Layout &layout,
                      const Rows &queries, int64_t count, float scale) {
  int64_t floats = layout.keyChannels * tileQueries;
  if (count < tileQueries)
    std::fill_n(tile.queries, floats, 0.0F);
  copyRows(queries, {tile.queries, DType::F32, 1, tileQueries}, count,
           layout.keyChannels);
  // Scores are kept in base 2.
  Vector factor = hn::Set(tag, scale * std::numbers::log2e_v<float>);
  for (float *query = tile.queries; query < tile.queries + floats;
       query += lanes)
    hn::Store(hn::Mul(hn::Load(tag, query), factor), tag, query);

  // A finite start keeps -inf - (-inf) out of the softmax.
  std::fill_n(tile.maxima, tileQueries, std::numeric_limits<float>::lowest());
  std::fill_n(tile.sums, tileQueries, 0.0F);
  std::fill_n(tile.outputs, layout.paddedValueChannels * tileQueries, 0.0F);
}

static int64_t getWorkspaceSizeImpl(const Attention &attention,
                                    int64_t numQueries) {
  return Layout(attention, numQueries).size;
}

static void runTaskImpl(const Attention &attention, const AttentionTask &task,
                        float *workspace) {
  const Layout layout(attention, task.numQueries);
  auto getTile = [&](int64_t query) {
    return Tile{
        workspace + layout.queries + query * layout.keyChannels,
        workspace + layout.maxima + query, workspace + layout.sums + query,
        workspace + layout.outputs + query * layout.paddedValueChannels};
  };
  for (int64_t query = 0; query < task.numQueries; query += tileQueries)
    beginTile(getTile(query), layout,
              getRows(attention.query, task.batch, task.head,
                      task.firstQuery + query),
              std::min(tileQueries, task.numQueries - query), attention.scale);

  int64_t keyHead = task.head / (attention.query.sizes[Attention::Heads] /
                                 attention.key.sizes[Attention::Heads]);
  int64_t allKeys = attention.key.sizes[Attention::Rows];
  float *keys = workspace + layout.keys;
  float *values = workspace + layout.values;
  float *scores = workspace + layout.scores;
  for (int64_t first = 0; first < allKeys; first += blockKeys) {
    int64_t numKeys = std::min(blockKeys, allKeys - first);
    stageRows(getRows(attention.key, task.batch, keyHead, first), numKeys,
              layout.keyChannels, keys, layout.keyStride);
    stageRows(getRows(attention.value, task.batch, keyHead, first), numKeys,
              layout.valueChannels, values, layout.valueStride);
    for (int64_t query = 0; query < task.numQueries; query += tileQueries) {
      Tile tile = getTile(query);
      HWY_ALIGN float corrections[tileQueries];
      computeScores(layout, keys, numKeys, tile.queries, scores);
      updateSoftmax(tile, numKeys, scores, corrections);
      accumulateValues(layout, values, numKeys, scores, corrections,
                       tile.outputs);
    }
  }

  for (int64_t query = 0; query < task.numQueries; query += tileQueries) {
    Tile tile = getTile(query);
    normalize(tile, layout.valueChannels);
    copyRows({tile.outputs, DType::F32, 1, tileQueries},
             getRows(attention.output, task.batch, task.head,
                     task.firstQuery + query),
             std::min(tileQueries, task.numQueries - query),
             layout.valueChannels);
  }
}

} // namespace seqpar::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace seqpar::runtime {

HWY_EXPORT(getWorkspaceSizeImpl);
HWY_EXPORT(runTaskImpl);

int64_t getAttentionWorkspaceSize(const Attention &attention,
                                  int64_t numQueries) {
  return HWY_DYNAMIC_DISPATCH(getWorkspaceSizeImpl)(attention, numQueries);
}

void runAttentionTask(const Attention &attention, const AttentionTask &task,
                      float *workspace) {
  HWY_DYNAMIC_DISPATCH(runTaskImpl)(attention, task, workspace);
}

} // namespace seqpar::runtime
#endif
