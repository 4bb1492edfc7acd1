//===- PlainAttention.cpp - Attention by its definition, in f64 -----------===//

#include "PlainAttention.h"

#include "core/collectives/Ring.h"

#include <algorithm>
#include <cmath>

using namespace seqpar;
using namespace seqpar::runtime;

/// For two global positions.
static bool sees(const Masks &masks, const std::vector<double> &offsets,
                 int64_t query, int64_t key) {
  if (masks.isCausal && key > query)
    return false;
  if (key < query - masks.window.before || key > query + masks.window.after)
    return false;
  return std::ranges::all_of(offsets, [&](double offset) {
    auto row = static_cast<int64_t>(offset);
    return (query < row) == (key < row);
  });
}

/// Returns what the tables add to a score, which is -inf where they hide it.
static double getBias(const Masks &masks, const Shape &at) {
  auto lookUp = [](const Tensor &table, Shape index) {
    for (size_t dim = 0; dim < index.size(); ++dim)
      index[dim] %= table.sizes[dim];
    return get(table, index);
  };
  if (masks.blocks &&
      lookUp(*masks.blocks, {at[0], at[1], at[2] / masks.blockSize,
                             at[3] / masks.blockSize}) == 0)
    return -HUGE_VAL;
  if (!masks.bias)
    return 0;
  double bias = lookUp(*masks.bias, at);
  return masks.bias->dtype == DType::Bool ? std::log(bias) : bias;
}

std::vector<double> runtime::attendPlainly(const Attention &attention,
                                           int64_t step) {
  const Masks &masks = attention.masks;
  std::vector<double> offsets =
      masks.documents ? getAll(*masks.documents) : std::vector<double>();
  const Shape &sizes = attention.query.sizes;
  int64_t keys = attention.key.sizes[1];
  int64_t channels = attention.value.sizes[3];
  int64_t queries = (sizes[1] + step - 1) / step;
  std::vector<double> results(sizes[0] * queries * sizes[2] * channels);
  forEachIndex({sizes[0], sizes[2]}, [&](const Shape &at) {
    auto getHead = [&](const Tensor &tensor, int64_t head) {
      return getAll(tensor.slice(0, at[0], 1).slice(2, head, 1));
    };
    // Unless it is told, an attention has all of its heads.
    int64_t keyHead = attention.headsPerKey != 1
                          ? attention.getKeyHead(at[1])
                          : at[1] / (sizes[2] / attention.key.sizes[2]);
    std::vector<double> q = getHead(attention.query, at[1]);
    std::vector<double> k = getHead(attention.key, keyHead);
    std::vector<double> v = getHead(attention.value, keyHead);
    for (int64_t query = 0; query < sizes[1]; query += step) {
      std::vector<std::pair<int64_t, double>> scores;
      double largest = -std::numeric_limits<double>::infinity();
      for (int64_t key = 0; key < keys; ++key) {
        int64_t from = attention.firstQuery + query,
                to = attention.firstKey + key;
        double score =
            getBias(masks, {at[0], attention.firstHead + at[1], from, to});
        if (score == -HUGE_VAL || !sees(masks, offsets, from, to) ||
            (masks.keys && get(*masks.keys, {at[0], key}) == 0))
          continue;
        for (int64_t i = 0; i < sizes[3]; ++i)
          score +=
              attention.scale * q[query * sizes[3] + i] * k[key * sizes[3] + i];
        scores.emplace_back(key, score);
        largest = std::max(largest, score);
      }
      double sum = 0;
      for (auto &[key, score] : scores)
        sum += score = std::exp(score - largest);
      int64_t row =
          ((at[0] * queries + query / step) * sizes[2] + at[1]) * channels;
      for (auto [key, weight] : scores)
        for (int64_t i = 0; i < channels; ++i)
          results[row + i] += weight / sum * v[key * channels + i];
    }
  });
  return results;
}

std::pair<std::vector<double>, std::vector<double>>
runtime::attendInParts(Device &device, const Attention &whole,
                       const Shape &cuts, const Shape &order) {
  const Shape &sizes = whole.output.sizes;
  OwnedTensor output(DType::F32, sizes);
  OwnedTensor logSumExp(DType::F64, {sizes[0], sizes[1], sizes[2]});
  Attention part = whole;
  part.output = output;
  part.logSumExp = logSumExp;
  for (int64_t index : order) {
    part.firstKey = whole.firstKey + cuts[index];
    int64_t count = cuts[index + 1] - cuts[index];
    part.key = whole.key.slice(1, cuts[index], count);
    part.value = whole.value.slice(1, cuts[index], count);
    if (whole.masks.keys)
      part.masks.keys = whole.masks.keys->slice(1, cuts[index], count);
    EXPECT_THAT(device.attend(part, [] {}), Succeeds());
    part.earlier = {output, logSumExp};
  }
  return {getAll(output), getAll(logSumExp)};
}

Status runtime::attendAsMember(Forward &forward, const Group &group,
                               const Attention &whole, const Shape &queryRows,
                               const Shape &keyRows) {
  Attention own = whole;
  for (Tensor *tensor : {&own.query, &own.output})
    *tensor = getPiece(*tensor, {1, queryRows}, group.place);
  for (Tensor *tensor : {&own.key, &own.value})
    *tensor = getPiece(*tensor, {1, keyRows}, group.place);
  if (own.masks.keys)
    own.masks.keys = getPiece(*own.masks.keys, {1, keyRows}, group.place);
  return attendOnRing(
      forward, group, own,
      {queryRows, keyRows, 0, whole.query.sizes[2], whole.key.sizes[2]});
}

Problem::Problem(const Sizes &sizes, DType dtype, unsigned seed) {
  Shape ofQuery{sizes.batch, sizes.queries, sizes.heads, sizes.channels};
  Shape ofKey{sizes.batch, sizes.keys, sizes.keyHeads, sizes.channels};
  storage = {makeRandom(dtype, ofQuery, 3 * seed),
             makeRandom(dtype, ofKey, 3 * seed + 1),
             makeRandom(dtype, ofKey, 3 * seed + 2),
             OwnedTensor(dtype, ofQuery)};
  attention = {storage[0], storage[1], storage[2], storage[3],
               1 / std::sqrt(static_cast<float>(sizes.channels))};
}

void Problem::setDocuments(const Shape &offsets) {
  attention.masks.documents =
      storage.emplace_back(DType::I32, Shape{std::ssize(offsets)},
                           [&](const Shape &at) { return offsets[at[0]]; });
}

void Problem::setKeyMask(
    const std::function<bool(int64_t, int64_t)> &isVisible) {
  const Shape &sizes = attention.key.sizes;
  attention.masks.keys = storage.emplace_back(
      DType::Bool, Shape{sizes[0], sizes[1]},
      [&](const Shape &at) { return isVisible(at[0], at[1]); });
}
