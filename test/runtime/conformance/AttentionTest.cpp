//===- AttentionTest.cpp - The kernel against plain f64 attention ---------===//

#include "../PlainAttention.h"
#include "Conformance.h"

#include <cmath>

using namespace seqpar::runtime;
using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;

namespace {
class AttentionTest : public testing::TestWithParam<std::string> {
protected:
  std::vector<double> run(const Attention &attention) {
    EXPECT_THAT(attend(*device, attention), Succeeds());
    return getAll(attention.output);
  }

  void check(const Attention &attention, double tolerance) {
    EXPECT_THAT(run(attention),
                Pointwise(DoubleNear(tolerance), attendPlainly(attention)));
  }

  auto runInParts(const Attention &whole, const Shape &cuts,
                  const Shape &order) {
    return attendInParts(*device, whole, cuts, order);
  }

  std::shared_ptr<Device> backEnd = openDevice(GetParam());
  std::unique_ptr<Device> device = viewFromHost(backEnd);
};
} // namespace

INSTANTIATE_TEST_SUITE_P(Variants, AttentionTest,
                         testing::ValuesIn(getVariants()),
                         [](const auto &info) { return info.param; });

/// For results of up to 4, whose weights may be rounded to `dtype` too.
static double getTolerance(DType dtype) {
  return dtype == DType::F32 ? 3e-6 : dtype == DType::F16 ? 0x1p-9 : 0x1p-6;
}

TEST_P(AttentionTest, MatchesAtTheEdgesOfTiles) {
  for (auto [queries, keys, size, valueSize] :
       std::vector<std::array<int64_t, 4>>{{1, 1, 1, 1},
                                           {47, 127, 7, 9},
                                           {49, 129, 16, 3},
                                           {5, 300, 128, 128},
                                           {600, 9, 3, 5},
                                           {2, 11, 256, 100}}) {
    SCOPED_TRACE(concat(queries, " x ", keys, " x ", size));
    check({makeRandom(DType::F32, {1, queries, 1, size}, 1),
           makeRandom(DType::F32, {1, keys, 1, size}, 2),
           makeRandom(DType::F32, {1, keys, 1, valueSize}, 3),
           OwnedTensor(DType::F32, {1, queries, 1, valueSize}),
           1 / std::sqrt(static_cast<float>(size))},
          3e-6);
  }
}

TEST_P(AttentionTest, ReadsGroupedHeadsThroughStrides) {
  check({swapDims(makeRandom(DType::F32, {2, 6, 10, 8}, 1), 1, 2),
         swapDims(makeRandom(DType::F32, {13, 2, 2, 8}, 2), 0, 1),
         swapDims(makeRandom(DType::F32, {2, 8, 2, 13}, 3), 1, 3),
         swapDims(OwnedTensor(DType::F32, {10, 2, 6, 8}), 0, 1), -0.3F},
        3e-6);
}

TEST_P(AttentionTest, RoundsNarrowTypesOnce) {
  // Half a unit in the last place of results below 2.
  for (auto [dtype, tolerance] :
       {std::pair(DType::BF16, 0x1.01p-8), std::pair(DType::F16, 0x1.01p-11)})
    check({makeRandom(dtype, {1, 20, 1, 24}, 1),
           makeRandom(dtype, {1, 200, 1, 24}, 2),
           makeRandom(dtype, {1, 200, 1, 24}, 3),
           OwnedTensor(dtype, {1, 20, 1, 24}), 0.2F},
          tolerance);
}

TEST_P(AttentionTest, LargeScoresDoNotOverflow) {
  OwnedTensor signs(DType::F32, {1, 2, 1, 1},
                    [](const Shape &at) { return 1 - 2 * at[1]; });
  OwnedTensor ramp(DType::F32, {1, 300, 1, 1},
                   [](const Shape &at) { return at[1] + 1; });
  EXPECT_THAT(
      run({signs, ramp, ramp, OwnedTensor(DType::F32, {1, 2, 1, 1}), 1e6F}),
      testing::ElementsAre(300, 1));
}

TEST_P(AttentionTest, NaNInAKeyReachesTheResult) {
  OwnedTensor key = makeRandom(DType::F32, {1, 200, 1, 4}, 2);
  set(key, {0, 3, 0, 1}, NAN);
  EXPECT_THAT(run({makeRandom(DType::F32, {1, 3, 1, 4}, 1), key,
                   makeRandom(DType::F32, {1, 200, 1, 4}, 3),
                   OwnedTensor(DType::F32, {1, 3, 1, 4}), 1}),
              Each(testing::IsNan()));
}

TEST_P(AttentionTest, NoKeysGiveZeros) {
  OwnedTensor none(DType::F32, {1, 0, 2, 4});
  EXPECT_THAT(run({makeRandom(DType::F32, {1, 3, 2, 4}, 1), none, none,
                   OwnedTensor(DType::F32, {1, 3, 2, 4}), 1}),
              Each(0));
}

TEST_P(AttentionTest, NarrowTypesMatchAtEachHeadSize) {
  for (int64_t size : {8, 20, 64, 72, 128, 256}) {
    for (DType dtype : {DType::BF16, DType::F16}) {
      SCOPED_TRACE(concat(getName(dtype), " x ", size));
      Problem problem({1, 131, 137, 2, 1, size}, dtype);
      check(problem.attention, getTolerance(dtype));
    }
  }
}

TEST_P(AttentionTest, MatchesUnderEachCombinationOfMasks) {
  for (int masks = 1; masks < 16; ++masks) {
    SCOPED_TRACE(masks);
    DType dtype = masks & 8 ? DType::F16 : DType::F32;
    Problem problem({.batch = 2, .queries = 300, .keys = 300}, dtype);
    problem.attention.masks.isCausal = masks & 1;
    if (masks & 2)
      problem.setDocuments({0, 0, 1, 48, 50, 50, 257, 300, 300});
    // The second sample has a whole block of hidden keys.
    if (masks & 4)
      problem.setKeyMask([](int64_t sample, int64_t key) {
        return sample == 0 ? key % 3 != 0 : key < 100 || key > 270;
      });
    check(problem.attention, getTolerance(dtype));
  }
}

TEST_P(AttentionTest, MergesNarrowPartsUnderMasks) {
  Problem problem({.queries = 200, .keys = 200, .channels = 16}, DType::F16);
  problem.attention.masks.isCausal = true;
  problem.setDocuments({0, 130, 200});
  EXPECT_THAT(runInParts(problem.attention, {0, 70, 140, 200}, {2, 0, 1}).first,
              Pointwise(DoubleNear(0x1p-10), attendPlainly(problem.attention)));
}

TEST_P(AttentionTest, CausalQueriesCountFromTheFirstKey) {
  for (auto [queries, keys] : {std::pair(5, 200), std::pair(200, 5)}) {
    Problem problem({.queries = queries, .keys = keys});
    problem.attention.masks.isCausal = true;
    check(problem.attention, 3e-6);
  }
}

TEST_P(AttentionTest, HiddenKeysHaveNoEffectEvenIfNaN) {
  for (DType dtype : {DType::F32, DType::BF16}) {
    Problem problem({.queries = 60, .keys = 60}, dtype);
    problem.attention.masks.isCausal = true;
    problem.setDocuments({0, 3, 60});
    problem.setKeyMask([](int64_t, int64_t key) { return key != 9; });
    std::vector<double> clean = attendPlainly(problem.attention);
    for (int64_t key : {2, 9, 58}) {
      set(problem.attention.key, {0, key, 0, 1}, NAN);
      set(problem.attention.value, {0, key, 0, 7}, key == 2 ? NAN : INFINITY);
    }
    std::vector<double> spoilt = run(problem.attention);
    for (size_t i = 0; i < clean.size(); ++i) {
      if (size_t query = i / 8; query == 2 || query >= 58)
        EXPECT_THAT(spoilt[i], testing::IsNan()) << query;
      else
        EXPECT_NEAR(spoilt[i], clean[i], getTolerance(dtype)) << query;
    }
  }
}

TEST_P(AttentionTest, OffsetsPast32BitsDoNotWrap) {
  // The first, middle and last of 115,200 packed rows of 21,504 elements.
  constexpr int64_t stride = int64_t{21504} * 57599;
  backEnd->getMemory().setPoison({});
  Scratch scratch(backEnd->getMemory());
  Result<Tensor> sparse = scratch.allocate(DType::F16, {2 * stride + 32});
  ASSERT_THAT(sparse, Succeeds());
  Tensor packed{sparse->data, DType::F16, {1, 3, 4, 8}, {0, stride, 8, 1}};
  auto split = [](const Tensor &whole) {
    return Attention{whole.slice(2, 0, 1), whole.slice(2, 1, 1),
                     whole.slice(2, 2, 1), whole.slice(2, 3, 1)};
  };
  OwnedTensor dense = makeRandom(DType::F16, packed.sizes, 1);
  Mirrors mirrors(*backEnd);
  ASSERT_THAT(backEnd->copy(mirrors.add(dense), packed), Succeeds());
  ASSERT_THAT(attend(*backEnd, split(packed)), Succeeds());
  ASSERT_THAT(backEnd->copy(packed, mirrors.add(dense)), Succeeds());
  ASSERT_THAT(mirrors.fetch(dense), Succeeds());
  EXPECT_THAT(getAll(split(dense).output),
              Pointwise(DoubleNear(getTolerance(DType::F16)),
                        attendPlainly(split(dense))));
}

TEST_P(AttentionTest, MergingEmptyPartsGivesTheEmptyOne) {
  Problem problem({.queries = 3, .keys = 0});
  auto [output, logSumExp] = runInParts(problem.attention, {0, 0, 0}, {0, 1});
  EXPECT_THAT(output, Each(0));
  EXPECT_THAT(logSumExp, Each(-INFINITY));
}

TEST_P(AttentionTest, MergesFarLogSumExpsInBothOrders) {
  auto makeRows = [](const Shape &rows) {
    return OwnedTensor(DType::F32, {1, std::ssize(rows), 1, 1},
                       [&](const Shape &at) { return rows[at[1]]; });
  };
  OwnedTensor query = makeRows({1}), key = makeRows({0, 100});
  OwnedTensor value = makeRows({7, 9});
  for (const Shape &order : {Shape{0, 1}, Shape{1, 0}}) {
    auto [output, logSumExp] =
        runInParts({query, key, value, query}, {0, 1, 2}, order);
    EXPECT_THAT(output, testing::ElementsAre(9));
    EXPECT_THAT(logSumExp, testing::ElementsAre(DoubleNear(100, 1e-5)));
  }
}

TEST_P(AttentionTest, WeighsPartsByTheirKeys) {
  Problem problem({.queries = 4, .keys = 3136});
  for (const Shape &order : {Shape{0, 1, 2}, Shape{2, 1, 0}})
    EXPECT_THAT(
        runInParts(problem.attention, {0, 3072, 3072, 3136}, order).first,
        Pointwise(DoubleNear(1e-6), attendPlainly(problem.attention)));

  problem.attention.scale = 0;
  EXPECT_THAT(runInParts(problem.attention, {0, 3072, 3136}, {0, 1}).second,
              Each(DoubleNear(std::log(3136), 2e-6)));
}

TEST(AttentionShapes, BadMasksAreErrors) {
  auto device = viewFromHost(openDevice());
  auto attendTo = [&](const Shape &offsets, int64_t queries = 8) {
    Problem problem({.queries = queries, .keys = 8});
    problem.setDocuments(offsets);
    return attend(*device, problem.attention);
  };
  EXPECT_THAT(attendTo({0, 5, 3, 8}), FailsWith("offset 2 is 3 after 5"));
  EXPECT_THAT(attendTo({0, 3, 7}),
              FailsWith("to 8 without decreasing, but they end at 7"));
  EXPECT_THAT(attendTo({-1, 8}), FailsWith("they start at -1"));
  EXPECT_THAT(attendTo({}), FailsWith("there are none"));
  EXPECT_THAT(attendTo({0, 8}, 7), FailsWith("8 keys and 7 queries"));

  Problem problem({.queries = 1, .keys = 8});
  OwnedTensor mask(DType::Bool, {1, 7});
  problem.attention.masks.keys = mask;
  EXPECT_THAT(
      attend(*device, problem.attention),
      FailsWith("key mask has shape [1, 7], but [batch, keys] is [1, 8]"));
}

TEST(AttentionShapes, MismatchesAreErrors) {
  auto device = viewFromHost(openDevice());
  auto attendOn = [&](const Shape &query, const Shape &key,
                      const Shape &value) {
    return attend(*device,
                  {OwnedTensor(DType::F32, query), OwnedTensor(DType::F32, key),
                   OwnedTensor(DType::F32, value),
                   OwnedTensor(DType::F32, query), 1});
  };
  EXPECT_THAT(attendOn({1, 3, 2, 4}, {1, 5, 2, 4}, {1, 6, 2, 4}),
              FailsWith("rows is 5 for the key, but 6 for the value"));
  EXPECT_THAT(attendOn({2, 3, 2, 4}, {1, 5, 2, 4}, {1, 5, 2, 4}),
              FailsWith("batch size is 2 for the query, but 1 for the key"));
  EXPECT_THAT(attendOn({1, 3, 3, 4}, {1, 5, 2, 4}, {1, 5, 2, 4}),
              FailsWith("2 key heads do not divide 3 query heads"));
  EXPECT_THAT(attendOn({1, 3, 0, 4}, {1, 5, 0, 4}, {1, 5, 0, 4}), Succeeds());
}
