//===- RingTest.cpp - The ring against attention on one device ------------===//

#include "core/collectives/Ring.h"
#include "PlainAttention.h"
#include "ThreadRanks.h"
#include "core/base/Lengths.h"
#include "core/collectives/RingSchedule.h"
#include "cpu/CpuDevice.h"

#include <cmath>

using namespace seqpar::runtime;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

/// Fills `whole.output`, and returns the bytes that each rank sent.
static Shape runRing(const Attention &whole, const Shape &queryRows,
                     const Shape &keyRows) {
  Shape sent(queryRows.size());
  runOnGroup(
      static_cast<int>(sent.size()), [&](Forward &forward, const Group &group) {
        EXPECT_THAT(attendAsMember(forward, group, whole, queryRows, keyRows),
                    Succeeds());
        EXPECT_EQ(forward.getTraffic().shift, group.size() - 1);
        sent[group.place] = forward.getTraffic().bytesSent;
      });
  return sent;
}

static double getError(const Attention &attention) {
  std::vector<double> exact = attendPlainly(attention);
  double squares = 0;
  for (size_t i = 0; double value : getAll(attention.output))
    squares += std::pow(value - exact[i++], 2);
  return std::sqrt(squares);
}

TEST(Ring, SendsOnlyBlocksThatSomeoneFurtherOnReads) {
  Shape rows{2, 2, 1, 0};
  constexpr int64_t rowBytes = sizeof(float) * 2 * 8;
  for (bool isCausal : {false, true}) {
    Problem problem({.queries = 5, .keys = 5});
    problem.attention.masks.isCausal = isCausal;
    Shape sent = runRing(problem.attention, rows, rows);
    EXPECT_LT(getError(problem.attention), 1e-6);
    for (int64_t &bytes : sent)
      bytes /= rowBytes;
    EXPECT_EQ(sent, isCausal ? (Shape{2, 4, 0, 0}) : (Shape{3, 4, 3, 3}));
  }
}

TEST(Ring, SendsOnlyTheKeysThatAWindowReaches) {
  Shape rows(4, 10);
  constexpr int64_t rowBytes = sizeof(float) * 2 * 8;
  Problem problem({.queries = 40, .keys = 40});
  problem.attention.masks.window = {3, 0};
  EXPECT_THAT(runRing(problem.attention, rows, rows),
              ElementsAre(3 * rowBytes, 3 * rowBytes, 3 * rowBytes, 0));
  EXPECT_LT(getError(problem.attention), 2e-6);
}

TEST(Ring, BalancedRowsEvenOutCausalPairs) {
  auto getBusiestShare = [](int64_t rows, bool isBalanced) {
    int64_t most = 0;
    for (const Runs &runs : layOutRows(splitLengths(rows, 4), isBalanced)) {
      int64_t pairs = 0;
      for (const seqpar::runtime::Run &run : runs)
        pairs += run.count * (2 * run.position + run.count + 1) / 2;
      most = std::max(most, pairs);
    }
    return 8 * static_cast<double>(most) /
           static_cast<double>(rows * (rows + 1));
  };
  for (int64_t rows : {8192, 8191, 1001}) {
    EXPECT_NEAR(getBusiestShare(rows, false), 1.75, 0.01);
    EXPECT_NEAR(getBusiestShare(rows, true), 1, 0.01);
  }
}

TEST(Ring, MatchesOnDrawnShardsAndMasks) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    std::mt19937 generator(seed);
    auto draw = [&](int64_t end) {
      return static_cast<int64_t>(generator() % end);
    };
    Shape queryRows(1 + draw(5));
    for (int64_t &rows : queryRows)
      rows = draw(3) == 0 ? 0 : draw(60);
    Shape keyRows = queryRows;
    std::ranges::shuffle(keyRows, generator);
    bool hasDocuments = draw(2);
    if (!hasDocuments)
      keyRows.back() = draw(150);

    int64_t keys = sumLengths(keyRows);
    int64_t keyHeads = 1 + draw(2);
    Problem problem({1 + draw(2), sumLengths(queryRows), keys,
                     keyHeads * (1 + draw(2)), keyHeads, 1 + draw(20)},
                    DType::F32, seed);
    problem.attention.masks.isCausal = draw(2);
    if (hasDocuments) {
      Shape offsets{0, draw(keys + 1), draw(keys + 1), keys};
      std::ranges::sort(offsets);
      problem.setDocuments(offsets);
    }
    if (draw(2))
      problem.setKeyMask([&](int64_t, int64_t) { return draw(2); });
    runRing(problem.attention, queryRows, keyRows);
    EXPECT_THAT(getAll(problem.attention.output),
                Pointwise(DoubleNear(3e-6), attendPlainly(problem.attention)));
  }
}

TEST(Ring, ErrorInBFloat16DoesNotGrowWithTheRing) {
  std::vector<double> errors;
  for (int64_t ranks : {1, 2, 4, 8}) {
    Problem problem({.queries = 203, .keys = 203, .channels = 16}, DType::BF16);
    std::vector<int64_t> lengths = splitLengths(203, ranks);
    Shape rows(lengths.begin(), lengths.end());
    runRing(problem.attention, rows, rows);
    errors.push_back(getError(problem.attention));
  }
  EXPECT_THAT(errors, testing::Each(DoubleNear(errors[0], errors[0] / 1000)));
}

TEST(Ring, LargeEqualScoresKeepTheirShares) {
  OwnedTensor value(DType::F32, {1, 8, 1, 1},
                    [](const Shape &at) { return at[1]; });
  for (double score : {1e4, -1e9, 1e9}) {
    OwnedTensor key(DType::F32, value.sizes,
                    [&](const Shape &) { return score; });
    OwnedTensor query(DType::F32, value.sizes, [](const Shape &) { return 1; });
    OwnedTensor output(DType::F32, value.sizes);
    runRing({query, key, value, output}, {2, 2, 2, 2}, {1, 4, 2, 1});
    EXPECT_THAT(getAll(output), testing::Each(DoubleNear(3.5, 1e-6))) << score;
  }
}

TEST(Ring, OperandsThatDoNotFitTheShardsAreErrors) {
  Problem problem({.queries = 2, .keys = 2, .heads = 3, .keyHeads = 1});
  runOnGroup(1, [&](Forward &forward, const Group &group) {
    auto attendWith = [&](const RingShards &shards) {
      return attendOnRing(forward, group, problem.attention, shards);
    };
    Shape two{2};
    EXPECT_THAT(attendWith({two, Shape{3}, 0, 3, 1}),
                FailsWith("give this rank 3 rows, but the key has 2"));
    EXPECT_THAT(attendWith({two, two, 2, 4, 1}),
                FailsWith("3 heads from head 2 on are not among 4"));
    EXPECT_THAT(attendWith({two, two, 2, 8, 2}),
                FailsWith("read 2 key heads, but the key has 1"));
    EXPECT_THAT(attendWith({two, two, 4, 8, 2}), Succeeds());
  });
}

namespace {
/// The first of three ranks, whose peers send zeros. It notes the calls.
class Recorder final : public Communicator {
public:
  int getRank() const override { return 0; }
  int getNumRanks() const override { return 3; }
  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds) override {
    std::vector<int64_t> all;
    for (int64_t place = 0; place < group.size(); ++place)
      all.insert(all.end(), words.begin(), words.end());
    return all;
  }
  Status exchange(const Group &, std::span<const Transfer>, Seconds) override {
    return failure("a ring makes no exchange");
  }
  Status startShift(const Group &, const Transfer &hop, Seconds) override {
    std::ranges::fill(hop.receive, std::byte{0});
    calls.emplace_back("start");
    return success();
  }
  void advanceShift() override { calls.emplace_back("block of keys"); }
  Status finishShift() override {
    calls.emplace_back("finish");
    return success();
  }
  void abort(const std::string &) override {}

  std::vector<std::string> calls;
};
} // namespace

static std::vector<std::string> recordCalls(const Attention &whole,
                                            const Shape &rows) {
  Recorder recorder;
  CpuDevice device(1);
  Instance instance(recorder, device);
  Forward forward(instance, {}, {Seconds(1)});
  EXPECT_THAT(attendAsMember(forward, forward.getGroup(0x1), whole, rows, rows),
              Succeeds());
  return recorder.calls;
}

TEST(Ring, AttendsWhileTheNextBlockTravels) {
  EXPECT_THAT(
      recordCalls(Problem({.queries = 9, .keys = 9}).attention, {3, 3, 3}),
      ElementsAre("start", "block of keys", "finish", "start", "block of keys",
                  "finish"));
}

TEST(Ring, ReadsNoKeyOfAMaskedBlock) {
  for (int mask = 0; mask < 2; ++mask) {
    Problem problem({.queries = 9, .keys = 9});
    if (mask == 0)
      problem.attention.masks.isCausal = true;
    else
      problem.setDocuments({0, 3, 9});
    EXPECT_THAT(
        recordCalls(problem.attention, {3, 3, 3}),
        ElementsAre("start", "block of keys", "finish", "start", "finish"));
  }
}
