//===- AttentionTiles.h - The arithmetic on a tile of queries ---*- C++ -*-===//
//
// Each vector lane holds one query: queries, scores and outputs are all kept
// transposed, in tiles of a few vectors across. So the softmax needs no
// reduction across lanes, and both products are the same loop, which multiplies
// vectors by broadcast elements of untransposed keys or values.
//
//===----------------------------------------------------------------------===//

// Highway includes this once for each instruction set.
#if defined(SEQPAR_RUNTIME_CPU_ATTENTIONTILES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SEQPAR_RUNTIME_CPU_ATTENTIONTILES_H
#undef SEQPAR_RUNTIME_CPU_ATTENTIONTILES_H
#else
#define SEQPAR_RUNTIME_CPU_ATTENTIONTILES_H
#endif

#include "cpu/AttentionKernel.h"

#include <hwy/highway.h>
#include <limits>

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

inline int64_t roundUp(int64_t value, int64_t step) {
  return (value + step - 1) / step * step;
}

/// An odd number of cache lines, so that rows spread over all cache sets.
inline int64_t getStagedStride(int64_t channels) {
  return roundUp(channels, lineFloats) | lineFloats;
}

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
    // A run of keys may start anywhere, and is read in whole panels.
    keys = reserve((blockKeys + panelRows) * keyStride);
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

using Panel = Vector[panelRows][tileVectors];

/// panel[r] = sum over i < depth of scalars[r * rowStep + i * depthStep] *
/// (row i of `vectors`).
HWY_INLINE void multiplyPanel(const float *HWY_RESTRICT scalars,
                              int64_t rowStep, int64_t depthStep,
                              const float *HWY_RESTRICT vectors, int64_t depth,
                              Panel &panel) {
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
HWY_INLINE Vector exp2NonPositive(Vector x) {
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

HWY_NOINLINE inline void computeScores(const Layout &layout, const float *keys,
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

/// Which staged keys each query of a tile sees. Positions count from the start
/// of the block, so floats hold them exactly.
struct TileMask {
  hn::Mask<Tag> sees(int64_t key, int64_t vector) const {
    Vector position = hn::Set(tag, positions[key]);
    return hn::And(hn::Ge(position, hn::Load(tag, begins + vector * lanes)),
                   hn::Lt(position, hn::Load(tag, ends + vector * lanes)));
  }

  HWY_ALIGN float begins[tileQueries] = {};
  HWY_ALIGN float ends[tileQueries] = {};
  const float *positions = nullptr;
};

HWY_NOINLINE inline void hideScores(const TileMask &mask, int64_t numKeys,
                                    float *HWY_RESTRICT scores) {
  Vector hidden = hn::Set(tag, -std::numeric_limits<float>::infinity());
  for (int64_t key = 0; key < numKeys; ++key) {
    for (int64_t v = 0; v < tileVectors; ++v) {
      float *score = scores + key * tileQueries + v * lanes;
      hn::Store(hn::IfThenElse(mask.sees(key, v), hn::Load(tag, score), hidden),
                tag, score);
    }
  }
}

/// Turns scores into weights relative to the new maximum. `corrections` gets
/// the factor that moves earlier weights to that maximum.
HWY_NOINLINE inline void updateSoftmax(const Tile &tile, int64_t numKeys,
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

HWY_NOINLINE inline void accumulateValues(const Layout &layout,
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

/// As `accumulateValues`, bit for bit, for values that are not all finite: a
/// weight of zero would not keep those from the queries that do not see them.
HWY_NOINLINE inline void
accumulateVisibleValues(const Layout &layout, const TileMask &mask,
                        const float *values, int64_t numKeys,
                        const float *weights, const float *corrections,
                        float *HWY_RESTRICT outputs) {
  for (int64_t channel = 0; channel < layout.valueChannels; ++channel) {
    for (int64_t v = 0; v < tileVectors; ++v) {
      Vector sum = hn::Zero(tag);
      for (int64_t key = 0; key < numKeys; ++key) {
        Vector value = hn::IfThenElseZero(
            mask.sees(key, v),
            hn::Set(tag, values[key * layout.valueStride + channel]));
        sum = hn::MulAdd(
            value, hn::Load(tag, weights + key * tileQueries + v * lanes), sum);
      }
      float *output = outputs + channel * tileQueries + v * lanes;
      hn::Store(hn::MulAdd(hn::Load(tag, output),
                           hn::Load(tag, corrections + v * lanes), sum),
                tag, output);
    }
  }
}

/// `values` are staged rows, which are padded with zeros to whole vectors.
inline bool areFinite(const Layout &layout, const float *values,
                      int64_t numKeys) {
  // Zero times anything else is NaN.
  Vector zeros = hn::Zero(tag);
  for (int64_t key = 0; key < numKeys; ++key) {
    Vector row = hn::Zero(tag);
    for (int64_t channel = 0; channel < layout.valueChannels; channel += lanes)
      row =
          hn::MulAdd(hn::Load(tag, values + key * layout.valueStride + channel),
                     hn::Zero(tag), row);
    zeros = hn::Add(zeros, row);
  }
  return hn::AllTrue(tag, hn::Eq(zeros, hn::Zero(tag)));
}

/// A query that has seen no key gets zeros.
inline void normalize(const Tile &tile, int64_t channels) {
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

} // namespace seqpar::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// NOLINTEND(modernize-avoid-c-arrays)

#endif // SEQPAR_RUNTIME_CPU_ATTENTIONTILES_H
