//===- CommunicatorTest.cpp - Collectives on any number of ranks ----------===//

#include "../PlainAttention.h"
#include "Conformance.h"
#include "core/base/Lengths.h"

using namespace seqpar::runtime;

static constexpr Seconds patience(120);

namespace {
class Ranks : public testing::Test {
protected:
  /// A forward over all ranks, for the collectives that are written in `core`.
  Forward &beginForward() {
    return forward.emplace(instance, Subject(), ForwardOptions{patience});
  }

  /// Uneven, with a zero on the second rank.
  Shape getLengths(int64_t unit) const {
    Shape lengths;
    for (int64_t other = 0; other < size; ++other)
      lengths.push_back((other + 2) % 3 * unit);
    return lengths;
  }

  Rank rank = openRank();
  Device &device = *rank.device;
  Communicator &ranks = *rank.communicator;
  Group world = getWorld(ranks);
  int64_t size = world.size();
  int64_t place = world.place;
  Mirrors mirrors{device};
  Instance instance{ranks, device};
  std::optional<Forward> forward;
};
} // namespace

TEST_F(Ranks, GatherWordsInTheOrderOfEachGroup) {
  // The even ranks and the odd ones, each from the last to the first. Groups
  // must be equally large, so an odd number of ranks stays together.
  Group half{"half", {}, 0};
  for (int64_t other = size - 1; other >= 0; --other)
    if (size % 2 != 0 || other % 2 == place % 2)
      half.ranks.push_back(static_cast<int>(other));
  half.place = std::ranges::find(half.ranks, place) - half.ranks.begin();
  ASSERT_THAT(ranks.prepare(half, patience), Succeeds());

  for (const Group &group : {world, half}) {
    for (int64_t count : {1, 10000}) {
      std::vector<int64_t> expected;
      for (int member : group.ranks)
        expected.insert(expected.end(), count, member);
      Result<std::vector<int64_t>> gathered =
          ranks.allGather(group, Shape(count, place), patience);
      ASSERT_THAT(gathered, Succeeds());
      EXPECT_TRUE(*gathered == expected) << group.name;
    }
  }
}

TEST_F(Ranks, ExchangeInOrderWithTheWorkOfTheDevice) {
  // Strided pieces are packed before each exchange, and unpacked after it.
  Shape rows = getLengths(3);
  Shape heads(size, 2);
  Forward &state = beginForward();
  for (unsigned seed = 0; seed < 8; ++seed) {
    OwnedTensor whole =
        makeRandom(DType::F32, {2, sumLengths(rows), 2 * size, 5}, seed);
    Tensor expected = getPiece(whole, {2, heads}, place);
    OwnedTensor output(DType::F32, expected.sizes);
    Mirrors copies(device);
    ASSERT_THAT(allToAll(state, world,
                         copies.add(getPiece(whole, {1, rows}, place)),
                         copies.add(output), {2, heads}, {1, rows}),
                Succeeds());
    ASSERT_THAT(copies.fetch(output), Succeeds());
    EXPECT_EQ(getAll(output), getAll(expected));
  }
}

TEST_F(Ranks, ReduceToTheSameBits) {
  auto getInput = [](int64_t member) {
    return makeRandom(DType::F32, {7}, member);
  };
  OwnedTensor expected(DType::F32, {7}, [&](const Shape &at) {
    float sum = 0;
    for (int64_t member = 0; member < size; ++member)
      sum += static_cast<float>(get(getInput(member), at));
    return sum;
  });
  OwnedTensor input = getInput(place);
  OwnedTensor output(DType::F32, {7});
  ASSERT_THAT(allReduce(beginForward(), world, mirrors.add(input),
                        mirrors.add(output), Reduction::Sum),
              Succeeds());
  ASSERT_THAT(mirrors.fetch(output), Succeeds());
  EXPECT_EQ(getAll(output), getAll(expected));
}

TEST_F(Ranks, PassKeysAroundARing) {
  Shape rows = getLengths(21);
  int64_t total = sumLengths(rows);
  Forward &state = beginForward();
  device.poisonMemory();
  for (unsigned seed = 0; seed < 6; ++seed) {
    Problem problem({2, total, total, 2, 1}, DType::F16, seed);
    problem.attention.masks.isCausal = seed % 2;
    problem.setKeyMask(
        [](int64_t sample, int64_t key) { return key % 5 != sample; });
    OwnedTensor exact(DType::F64, problem.attention.output.sizes);
    std::ranges::copy(attendPlainly(problem.attention),
                      reinterpret_cast<double *>(exact.data));
    Mirrors copies(device);
    ASSERT_THAT(
        attendAsMember(state, world, copies.add(problem.attention), rows, rows),
        Succeeds());
    ASSERT_THAT(copies.fetch(problem.attention.output), Succeeds());
    EXPECT_THAT(getAll(getPiece(problem.attention.output, {1, rows}, place)),
                testing::Pointwise(testing::DoubleNear(0x1p-9),
                                   getAll(getPiece(exact, {1, rows}, place))));
  }
}

TEST_F(Ranks, TimeOutAndStayFailed) {
  if (size == 1)
    GTEST_SKIP() << "one rank has no one to wait for";
  // The second communicator keeps the absent ranks alive.
  Rank spare = openRank();
  if (place == 0) {
    EXPECT_THAT(ranks.allGather(world, Shape{1}, Seconds(0.2)),
                FailsWith("timed out after 0.2 s"));
    EXPECT_TRUE(ranks.allGather(world, Shape{1}, patience).failed());
  }
  EXPECT_THAT(spare.communicator->allGather(world, Shape{1}, patience),
              Succeeds());
}

TEST_F(Ranks, TimeOutInAGroupOfTheirOwn) {
  if (size == 1)
    GTEST_SKIP() << "one rank has no one to wait for";
  Rank spare = openRank();
  // Neither the first group that was set up nor the last.
  Group reversed{
      "reversed", {world.ranks.rbegin(), world.ranks.rend()}, size - 1 - place};
  Group rotated{"rotated", world.ranks, (place + size - 1) % size};
  std::ranges::rotate(rotated.ranks, rotated.ranks.begin() + 1);
  ASSERT_THAT(ranks.prepare(reversed, patience), Succeeds());
  ASSERT_THAT(ranks.prepare(rotated, patience), Succeeds());
  ASSERT_THAT(ranks.allGather(reversed, Shape{1}, patience), Succeeds());
  if (place == 0) {
    EXPECT_THAT(ranks.allGather(reversed, Shape{1}, Seconds(0.2)),
                FailsWith("timed out after 0.2 s"));
    // As a forward does. NCCL may still be aborting, and would then wait for
    // the spare's kernel.
    ranks.abort("timed out");
  }
  EXPECT_THAT(spare.communicator->allGather(world, Shape{1}, patience),
              Succeeds());
}
