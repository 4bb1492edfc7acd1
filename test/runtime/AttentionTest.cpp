//===- AttentionTest.cpp - The kernel against plain f64 attention ---------===//

#include "Support.h"
#include "core/Arithmetic.h"
#include "cpu/CpuDevice.h"

#include <cmath>
#include <cstring>
#include <hwy/targets.h>

using namespace seqpar::runtime;
using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;

static std::vector<double> attendPlainly(const Attention &attention) {
  const auto &[query, key, value, output, scale] = attention;
  std::vector<double> results;
  forEachIndex({query.sizes[0], query.sizes[1], query.sizes[2]},
               [&](const Shape &at) {
                 int64_t head = at[2] / (query.sizes[2] / key.sizes[2]);
                 auto getHead = [&](const Tensor &tensor, int64_t which) {
                   return tensor.slice(0, at[0], 1).slice(2, which, 1);
                 };
                 std::vector<double> q =
                     getAll(getHead(query, at[2]).slice(1, at[1], 1));
                 std::vector<double> k = getAll(getHead(key, head));
                 std::vector<double> v = getAll(getHead(value, head));
                 std::vector<double> scores(key.sizes[1]);
                 for (size_t i = 0; i < k.size(); ++i)
                   scores[i / q.size()] += scale * q[i % q.size()] * k[i];

                 double largest = std::ranges::max(scores);
                 double sum = 0;
                 for (double &score : scores)
                   sum += score = std::exp(score - largest);
                 std::vector<double> row(value.sizes[3]);
                 for (size_t i = 0; i < v.size(); ++i)
                   row[i % row.size()] += scores[i / row.size()] / sum * v[i];
                 results.insert(results.end(), row.begin(), row.end());
               });
  return results;
}

namespace {
/// Runs on each instruction set that this CPU has.
class AttentionTest : public testing::TestWithParam<int64_t> {
protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  static std::vector<double> run(const Attention &attention, int threads = 1) {
    CpuDevice device(threads);
    // Leave NaNs in blocks of all sizes for the kernel's workspace to find.
    for (int64_t bytes = 1 << 14; bytes <= 1 << 21; bytes *= 2)
      std::memset(*device.getMemory().allocate(Shape{bytes}, 1), -1, bytes);
    device.getMemory().recycle();
    EXPECT_THAT(attend(device, attention), Succeeds());
    return getAll(attention.output);
  }

  static void check(const Attention &attention, double tolerance) {
    EXPECT_THAT(run(attention),
                Pointwise(DoubleNear(tolerance), attendPlainly(attention)));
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
