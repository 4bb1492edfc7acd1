//===- AttentionTiles.h - The arithmetic on a tile of queries ---*- C++ -*-===//
//
// Each vector lane holds one query: queries, scores and outputs are all kept
// transposed, in tiles of a few vectors across. So the softmax needs no
// reduction across lanes, and both products are the same loop, which multiplies
// vectors by broadcast elements of untransposed keys or values.
//
// That loop works on words of 32 bits, which are typed as floats. Its
// `Products` say what a word holds: one f32, or two bf16 that are neighbours
// along the sum. They have these members:
//
//   perWord                  The number of elements in a word.
//   multiplyAdd(a, b, sum)   `sum` plus the products of the elements of a and
//   b. pack(first, second)      For pairs only: rounds two floats into a word.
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

#include <algorithm>
#include <bit>
#include <hwy/highway.h>
#include <limits>

// Highway 1.0 has no target with AVX512-BF16, so its AVX-512 is allowed those
// instructions too. Compilers emit them only where an intrinsic asks for them.
#undef SEQPAR_BEFORE_ATTENTION_NAMESPACE
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
#define SEQPAR_BEFORE_ATTENTION_NAMESPACE()                                    \
  HWY_PUSH_ATTRIBUTES(HWY_TARGET_STR ",avx512bf16") static_assert(true)
#else
#define SEQPAR_BEFORE_ATTENTION_NAMESPACE() HWY_BEFORE_NAMESPACE()
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops vector attributes.

SEQPAR_BEFORE_ATTENTION_NAMESPACE();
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
constexpr float hiddenScore = -std::numeric_limits<float>::infinity();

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
    // Tiles end where the blocks of a block mask do, and so may be half empty.
    int64_t padded =
        attention.masks.blocks
            ? roundUp(2 * numQueries, tileQueries) + 2 * tileQueries
            : roundUp(numQueries, tileQueries);
    // A run of keys may start anywhere, and is read in whole panels.
    keys = reserve((blockKeys + panelRows) * keyStride);
    values = reserve(blockKeys * valueStride);
    scores = reserve(blockKeys * tileQueries);
    biases = reserve(attention.masks.bias ? (blockKeys + 1) * tileQueries : 0);
    queries = reserve(padded * keyChannels);
    maxima = reserve(padded);
    sums = reserve(padded);
    outputs = reserve(padded * paddedValueChannels);
  }

  int64_t keyChannels, valueChannels, paddedValueChannels;
  int64_t keyStride, valueStride;
  int64_t keys = 0, values = 0, scores = 0, biases = 0, queries = 0;
  int64_t maxima = 0, sums = 0, outputs = 0, size = 0;
};

/// The running state of one tile of queries.
struct Tile {
  float *queries;
  /// The largest score so far, rounded up for pairs, and the sum of weights
  /// relative to it.
  float *maxima;
  float *sums;
  float *outputs;
};

template <typename Products>
constexpr bool isPaired = Products::perWord == 2;

template <typename Products>
constexpr int64_t countWords(int64_t elements) {
  return (elements + Products::perWord - 1) / Products::perWord;
}

/// Packs rows 2i and 2i + 1 into row i. A last odd row is paired with zeros.
template <typename Products>
void pairRows(float *rows, int64_t count, int64_t columns, int64_t stride) {
  for (int64_t row = 0; row < count; row += 2) {
    for (int64_t column = 0; column < columns; column += lanes) {
      const float *first = rows + row * stride + column;
      Vector second =
          row + 1 < count ? hn::Load(tag, first + stride) : hn::Zero(tag);
      hn::Store(Products::pack(hn::Load(tag, first), second), tag,
                rows + row / 2 * stride + column);
    }
  }
}

/// A tile with few queries uses only its first `Vectors`.
template <int64_t Vectors>
using Panel = Vector[panelRows][Vectors];

/// panel[r] = sum over i < depth of scalars[r * rowStep + i * depthStep] *
/// (row i of `vectors`).
template <typename Products, int64_t Vectors>
HWY_INLINE void multiplyPanel(const float *HWY_RESTRICT scalars,
                              int64_t rowStep, int64_t depthStep,
                              const float *HWY_RESTRICT vectors, int64_t depth,
                              Panel<Vectors> &panel) {
#pragma GCC unroll 8
  for (auto &row : panel)
#pragma GCC unroll 3
    for (Vector &sum : row)
      sum = hn::Zero(tag);
#pragma GCC unroll 2
  for (int64_t i = 0; i < depth; ++i) {
    Vector loaded[Vectors];
#pragma GCC unroll 3
    for (int64_t v = 0; v < Vectors; ++v)
      loaded[v] = hn::Load(tag, vectors + i * tileQueries + v * lanes);
#pragma GCC unroll 8
    for (int64_t r = 0; r < panelRows; ++r) {
      Vector scalar = hn::Set(tag, scalars[r * rowStep + i * depthStep]);
#pragma GCC unroll 3
      for (int64_t v = 0; v < Vectors; ++v)
        panel[r][v] = Products::multiplyAdd(scalar, loaded[v], panel[r][v]);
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

/// Pairs of queries lack the `scale`, which would have rounded them.
template <typename Products, int64_t Vectors>
HWY_NOINLINE void computeScores(const Layout &layout, const float *keys,
                                int64_t numKeys, const float *queries,
                                float scale, float *HWY_RESTRICT scores) {
  for (int64_t key = 0; key < numKeys; key += panelRows) {
    Panel<Vectors> panel;
    multiplyPanel<Products, Vectors>(
        keys + key * layout.keyStride, layout.keyStride, 1, queries,
        countWords<Products>(layout.keyChannels), panel);
#pragma GCC unroll 8
    for (int64_t r = 0; r < panelRows; ++r)
#pragma GCC unroll 3
      for (int64_t v = 0; v < Vectors; ++v)
        hn::Store(isPaired<Products> ? hn::Mul(panel[r][v], hn::Set(tag, scale))
                                     : panel[r][v],
                  tag, scores + (key + r) * tileQueries + v * lanes);
  }
}

/// Which staged keys each query of a tile sees. Positions count from the start
/// of the block, so floats hold them exactly.
struct TileMask {
  hn::Mask<Tag> sees(int64_t key, int64_t vector) const {
    Vector position = hn::Set(tag, positions[key]);
    hn::Mask<Tag> isInRange =
        hn::And(hn::Ge(position, hn::Load(tag, begins + vector * lanes)),
                hn::Lt(position, hn::Load(tag, ends + vector * lanes)));
    return biases ? hn::AndNot(
                        hn::Eq(getBias(key, vector), hn::Set(tag, hiddenScore)),
                        isInRange)
                  : isInRange;
  }
  Vector getBias(int64_t key, int64_t vector) const {
    return hn::Load(tag, biases + key * tileQueries + vector * lanes);
  }

  HWY_ALIGN float begins[tileQueries] = {};
  HWY_ALIGN float ends[tileQueries] = {};
  const float *positions = nullptr;
  /// Null, or laid out like the scores.
  const float *biases = nullptr;
};

HWY_NOINLINE inline void applyMask(const TileMask &mask, int64_t numKeys,
                                   float *HWY_RESTRICT scores) {
  for (int64_t key = 0; key < numKeys; ++key) {
    for (int64_t v = 0; v < tileVectors; ++v) {
      float *address = scores + key * tileQueries + v * lanes;
      Vector score = hn::Load(tag, address);
      if (mask.biases)
        score = hn::Add(score, mask.getBias(key, v));
      hn::Store(
          hn::IfThenElse(mask.sees(key, v), score, hn::Set(tag, hiddenScore)),
          tag, address);
    }
  }
}

/// Turns scores into words of weights relative to the new maximum.
/// `corrections` gets the factor that moves earlier weights to that maximum.
template <typename Products, int64_t Vectors>
HWY_NOINLINE void updateSoftmax(const Tile &tile, int64_t numKeys,
                                float *HWY_RESTRICT scores,
                                float *HWY_RESTRICT corrections) {
  Vector maxima[Vectors];
  Vector sums[Vectors];
#pragma GCC unroll 3
  for (int64_t v = 0; v < Vectors; ++v) {
    maxima[v] = hn::Load(tag, tile.maxima + v * lanes);
    sums[v] = hn::Zero(tag);
  }
  for (int64_t key = 0; key < numKeys; ++key)
#pragma GCC unroll 3
    for (int64_t v = 0; v < Vectors; ++v)
      maxima[v] = hn::Max(hn::Load(tag, scores + key * tileQueries + v * lanes),
                          maxima[v]);

  if constexpr (isPaired<Products>) {
    // Whole maxima change only the exponents of weights. So a weight rounds
    // alike whichever keys came before it, and however a ring splits them.
#pragma GCC unroll 3
    for (Vector &maximum : maxima)
      maximum = hn::Ceil(maximum);
    if (numKeys % 2 != 0)
      std::fill_n(scores + numKeys * tileQueries, tileQueries, hiddenScore);
  }

  for (int64_t word = 0; word < countWords<Products>(numKeys); ++word) {
#pragma GCC unroll 3
    for (int64_t v = 0; v < Vectors; ++v) {
      const float *score =
          scores + word * Products::perWord * tileQueries + v * lanes;
      Vector weights =
          exp2NonPositive(hn::Sub(hn::Load(tag, score), maxima[v]));
      if constexpr (isPaired<Products>) {
        weights = Products::pack(
            weights, exp2NonPositive(hn::Sub(hn::Load(tag, score + tileQueries),
                                             maxima[v])));
        // Summing the weights as rounded keeps the result a mean of the values.
        constexpr auto ones = std::bit_cast<float>(0x3f803f80);
        sums[v] = Products::multiplyAdd(hn::Set(tag, ones), weights, sums[v]);
      } else {
        sums[v] = hn::Add(sums[v], weights);
      }
      hn::Store(weights, tag, scores + word * tileQueries + v * lanes);
    }
  }

#pragma GCC unroll 3
  for (int64_t v = 0; v < Vectors; ++v) {
    int64_t lane = v * lanes;
    Vector correction =
        exp2NonPositive(hn::Sub(hn::Load(tag, tile.maxima + lane), maxima[v]));
    hn::Store(correction, tag, corrections + lane);
    hn::Store(maxima[v], tag, tile.maxima + lane);
    hn::Store(hn::MulAdd(hn::Load(tag, tile.sums + lane), correction, sums[v]),
              tag, tile.sums + lane);
  }
}

template <typename Products, int64_t Vectors>
HWY_NOINLINE void accumulateValues(const Layout &layout, const float *values,
                                   int64_t numKeys, const float *weights,
                                   const float *corrections,
                                   float *HWY_RESTRICT outputs) {
  for (int64_t channel = 0; channel < layout.valueChannels;
       channel += panelRows) {
    Panel<Vectors> panel;
    multiplyPanel<Products, Vectors>(values + channel, 1, layout.valueStride,
                                     weights, countWords<Products>(numKeys),
                                     panel);
#pragma GCC unroll 3
    for (int64_t v = 0; v < Vectors; ++v) {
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

/// The bits of a `word` of values that each query of a `vector` sees.
template <typename Products>
HWY_INLINE Vector getVisibleBits(const TileMask &mask, int64_t word,
                                 int64_t vector) {
  if constexpr (isPaired<Products>) {
    const hn::RebindToUnsigned<Tag> bits;
    return hn::Or(
        hn::IfThenElseZero(mask.sees(2 * word, vector),
                           hn::BitCast(tag, hn::Set(bits, 0x0000ffff))),
        hn::IfThenElseZero(mask.sees(2 * word + 1, vector),
                           hn::BitCast(tag, hn::Set(bits, 0xffff0000))));
  } else {
    return hn::VecFromMask(tag, mask.sees(word, vector));
  }
}

/// As `accumulateValues`, bit for bit, for values that are not all finite: a
/// weight of zero would not keep those from the queries that do not see them.
template <typename Products>
HWY_NOINLINE void
accumulateVisibleValues(const Layout &layout, const TileMask &mask,
                        const float *values, int64_t numKeys,
                        const float *weights, const float *corrections,
                        float *HWY_RESTRICT outputs) {
  for (int64_t channel = 0; channel < layout.valueChannels; ++channel) {
    for (int64_t v = 0; v < tileVectors; ++v) {
      Vector sum = hn::Zero(tag);
      for (int64_t word = 0; word < countWords<Products>(numKeys); ++word) {
        Vector value =
            hn::And(getVisibleBits<Products>(mask, word, v),
                    hn::Set(tag, values[word * layout.valueStride + channel]));
        sum = Products::multiplyAdd(
            value, hn::Load(tag, weights + word * tileQueries + v * lanes),
            sum);
      }
      float *output = outputs + channel * tileQueries + v * lanes;
      hn::Store(hn::MulAdd(hn::Load(tag, output),
                           hn::Load(tag, corrections + v * lanes), sum),
                tag, output);
    }
  }
}

/// `values` are staged rows, which are padded with zeros to whole vectors.
template <typename Products>
bool areFinite(const Layout &layout, const float *values, int64_t numKeys) {
  // Zero times anything else is NaN.
  Vector zeros = hn::Zero(tag);
  for (int64_t word = 0; word < countWords<Products>(numKeys); ++word) {
    Vector row = hn::Zero(tag);
    for (int64_t channel = 0; channel < layout.valueChannels; channel += lanes)
      row = Products::multiplyAdd(
          hn::Load(tag, values + word * layout.valueStride + channel),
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
