//===- ExchangesTest.cpp - Where each element of an exchange lands --------===//

#include "core/Exchanges.h"
#include "Support.h"
#include "ThreadRanks.h"

using namespace seqpar::runtime;

using RankBody = std::function<void(Forward &, const Group &)>;

static void runOnGroup(int size, const RankBody &body) {
  Program program;
  program.manifest.device = "cpu";
  program.manifest.mesh = {{{"ulysses", size}}};
  runOnContexts(program, [&](Context &context, int) {
    Forward forward(context, 0);
    body(forward, context.getGroup(0x1));
  });
}

/// Each element is its own coordinates, as decimal digits.
static OwnedTensor makeCoded(const Shape &sizes) {
  return {DType::I32, sizes, [](const Shape &at) {
            int64_t code = 0;
            for (int64_t index : at)
              code = code * 10 + index;
            return code;
          }};
}

static Tensor getPiece(const Tensor &whole, Partition partition,
                       int64_t place) {
  int64_t offset = 0;
  for (int64_t length : partition.lengths.first(place))
    offset += length;
  return whole.slice(partition.dim, offset, partition.lengths[place]);
}

TEST(Exchanges, AllToAllTradesAnyTwoDimensions) {
  Shape cutLengths{2, 0, 3};
  Shape joinedLengths{0, 4, 1};
  OwnedTensor whole = makeCoded({5, 5, 5});
  runOnGroup(3, [&](Forward &forward, const Group &group) {
    forEachIndex({3, 3}, [&](const Shape &dims) {
      if (dims[0] == dims[1])
        return;
      Partition cut{dims[0], cutLengths};
      Partition joined{dims[1], joinedLengths};
      Tensor expected = getPiece(whole, cut, group.place);
      OwnedTensor output(DType::I32, expected.sizes);
      ASSERT_THAT(allToAll(forward, group, getPiece(whole, joined, group.place),
                           output, cut, joined),
                  Succeeds());
      EXPECT_EQ(getAll(output), getAll(expected)) << formatShape(dims);
    });
    EXPECT_EQ(forward.getTraffic().allToAll, 6);
  });
}

TEST(Exchanges, AllGatherUndoesSplit) {
  Shape lengths{3, 0, 1, 2};
  OwnedTensor whole = makeCoded({2, 6, 3});
  runOnGroup(4, [&](Forward &forward, const Group &group) {
    OwnedTensor piece(DType::I32, {2, lengths[group.place], 3});
    OwnedTensor joined(DType::I32, whole.sizes);
    ASSERT_THAT(split(forward, group, whole, piece, {1, lengths}), Succeeds());
    EXPECT_EQ(forward.getTraffic().bytesSent, 0);
    ASSERT_THAT(allGather(forward, group, piece, joined, {1, lengths}),
                Succeeds());
    EXPECT_EQ(getAll(joined), getAll(whole));
    EXPECT_EQ(forward.getTraffic().bytesSent, 3 * piece.getNumBytes());
  });
}

TEST(Exchanges, AllReduceSumsInRankOrderOnEveryRank) {
  // Fewer elements than ranks, and more.
  for (int64_t count : {0, 1, 50}) {
    auto getInput = [&](int64_t place) {
      return makeRandom(DType::F32, {2, count}, place);
    };
    OwnedTensor expected(DType::F32, {2, count}, [&](const Shape &at) {
      float sum = 0;
      for (int64_t place = 0; place < 3; ++place)
        sum += static_cast<float>(get(getInput(place), at));
      return sum;
    });
    runOnGroup(3, [&](Forward &forward, const Group &group) {
      OwnedTensor storage(DType::F32, {count, 2});
      Tensor output = swapDims(storage, 0, 1);
      ASSERT_THAT(allReduce(forward, group, getInput(group.place), output,
                            Reduction::Sum),
                  Succeeds());
      EXPECT_EQ(getAll(output), getAll(expected));
    });
  }
}

TEST(Exchanges, LengthsThatDoNotFitAreErrors) {
  runOnGroup(2, [&](Forward &forward, const Group &group) {
    OwnedTensor four = makeCoded({4});
    EXPECT_THAT(split(forward, group, four, four, {0, Shape{2, 3}}),
                FailsWith("[2, 3] sum to 5, but dimension 0 has size 4"));
    EXPECT_THAT(split(forward, group, four, four, {0, Shape{5, -1}}),
                FailsWith("negative"));
    EXPECT_THAT(split(forward, group, four, four, {0, Shape{2, 2}}),
                FailsWith("has shape [2], but its type says [4]"));
    EXPECT_THAT(allGather(forward, group, four, four, {0, Shape{2, 2}}),
                FailsWith("give this rank 2, but dimension 0 has size 4"));
  });
}
