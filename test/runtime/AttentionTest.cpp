//===- AttentionTest.cpp - The kernel against plain f64 attention ---------===//

#include "PlainAttention.h"
#include "cpu/CpuDevice.h"

#include <cmath>
#include <hwy/targets.h>
#include <sys/mman.h>

using namespace seqpar::runtime;
using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;

namespace {
/// Runs on each instruction set that this CPU has.
class AttentionTest : public testing::TestWithParam<int64_t> {
protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  static std::vector<double> run(const Attention &attention, int threads = 1) {
    CpuDevice device(threads);
    device.poisonMemory();
    EXPECT_THAT(attend(device, attention), Succeeds());
    return getAll(attention.output);
  }

  static void check(const Attention &attention, double tolerance) {
    EXPECT_THAT(run(attention),
                Pointwise(DoubleNear(tolerance), attendPlainly(attention)));
  }

  /// Attends to the keys between `cuts`, part by part in the given `order`, and
  /// returns the merged output and log-sum-exp.
  static auto runInParts(const Attention &whole, const Shape &cuts,
                         const Shape &order, int threads = 1) {
    const Shape &sizes = whole.output.sizes;
    OwnedTensor output(DType::F32, sizes);
    OwnedTensor logSumExp(DType::F32, {sizes[0], sizes[1], sizes[2]});
    CpuDevice device(threads);
    device.poisonMemory();
    Attention part = whole;
    part.output = output;
    part.logSumExp = logSumExp;
    for (int64_t index : order) {
      part.firstKey = cuts[index];
      int64_t count = cuts[index + 1] - cuts[index];
      part.key = whole.key.slice(1, part.firstKey, count);
      part.value = whole.value.slice(1, part.firstKey, count);
      EXPECT_THAT(device.attend(part, [] {}), Succeeds());
      part.earlier = {output, logSumExp};
    }
    return std::pair(getAll(output), getAll(logSumExp));
  }
};
} // namespace

INSTANTIATE_TEST_SUITE_P(Targets, AttentionTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &info) {
                           return hwy::TargetName(info.param);
                         });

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

TEST_P(AttentionTest, ThreadsChangeNoBit) {
  OwnedTensor x = makeRandom(DType::F32, {1, 400, 2, 16}, 1);
  EXPECT_EQ(run({x, x, x, OwnedTensor(DType::F32, x.sizes), 0.25F}, 1),
            run({x, x, x, OwnedTensor(DType::F32, x.sizes), 0.25F}, 3));
}

TEST_P(AttentionTest, MatchesUnderEachCombinationOfMasks) {
  for (int masks = 1; masks < 8; ++masks) {
    SCOPED_TRACE(masks);
    Problem problem({.batch = 2, .queries = 300, .keys = 300, .channels = 5});
    problem.attention.masks.isCausal = masks & 1;
    if (masks & 2)
      problem.setDocuments({0, 0, 1, 48, 50, 50, 257, 300, 300});
    // The second sample has a whole block of hidden keys.
    if (masks & 4)
      problem.setKeyMask([](int64_t sample, int64_t key) {
        return sample == 0 ? key % 3 != 0 : key < 100 || key > 270;
      });
    check(problem.attention, 3e-6);
  }
}

TEST_P(AttentionTest, CausalQueriesCountFromTheFirstKey) {
  for (auto [queries, keys] : {std::pair(5, 200), std::pair(200, 5)}) {
    Problem problem({.queries = queries, .keys = keys});
    problem.attention.masks.isCausal = true;
    check(problem.attention, 3e-6);
  }
}

TEST_P(AttentionTest, HiddenKeysChangeNoBitEvenIfNaN) {
  Problem problem({.queries = 60, .keys = 60});
  problem.attention.masks.isCausal = true;
  problem.setDocuments({0, 3, 60});
  problem.setKeyMask([](int64_t, int64_t key) { return key != 9; });
  std::vector<double> clean = run(problem.attention);
  for (int64_t key : {2, 9, 58}) {
    set(problem.attention.key, {0, key, 0, 1}, NAN);
    set(problem.attention.value, {0, key, 0, 7}, key == 2 ? NAN : INFINITY);
  }
  std::vector<double> spoilt = run(problem.attention);
  for (size_t i = 0; i < clean.size(); ++i) {
    if (size_t query = i / 8; query == 2 || query >= 58)
      EXPECT_THAT(spoilt[i], testing::IsNan()) << query;
    else
      EXPECT_EQ(spoilt[i], clean[i]) << query;
  }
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

TEST_P(AttentionTest, ThreadsChangeNoBitOfMaskedParts) {
  Problem problem({.queries = 500, .keys = 500, .channels = 16});
  problem.attention.masks.isCausal = true;
  problem.setDocuments({0, 130, 300, 500});
  EXPECT_EQ(runInParts(problem.attention, {0, 200, 350, 500}, {2, 0, 1}, 1),
            runInParts(problem.attention, {0, 200, 350, 500}, {2, 0, 1}, 4));
}

TEST_P(AttentionTest, OffsetsPast32BitsDoNotWrap) {
  // The first, middle and last of 115,200 packed rows of 21,504 elements.
  constexpr int64_t stride = int64_t{21504} * 57599;
  constexpr size_t bytes = (2 * stride + 32) * sizeof(float);
  void *sparse = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(sparse, MAP_FAILED);
  Tensor packed{static_cast<std::byte *>(sparse),
                DType::F32,
                {1, 3, 4, 8},
                {0, stride, 8, 1}};
  ASSERT_THAT(
      CpuDevice(1).copy(makeRandom(DType::F32, packed.sizes, 1), packed),
      Succeeds());
  check({packed.slice(2, 0, 1), packed.slice(2, 1, 1), packed.slice(2, 2, 1),
         packed.slice(2, 3, 1)},
        3e-6);
  munmap(sparse, bytes);
}

TEST(AttentionShapes, BadMasksAreErrors) {
  CpuDevice device(1);
  auto attendTo = [&](const Shape &offsets, int64_t queries = 8) {
    Problem problem({.queries = queries, .keys = 8});
    problem.setDocuments(offsets);
    return attend(device, problem.attention);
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
      attend(device, problem.attention),
      FailsWith("key mask has shape [1, 7], but [batch, keys] is [1, 8]"));
}

TEST(AttentionShapes, MismatchesAreErrors) {
  CpuDevice device(1);
  auto attendOn = [&](const Shape &query, const Shape &key,
                      const Shape &value) {
    return attend(device,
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
