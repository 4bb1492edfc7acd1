//===- ExchangesTest.cpp - Where each element of an exchange lands --------===//

#include "core/collectives/Exchanges.h"
#include "Support.h"
#include "ThreadRanks.h"

using namespace seqpar::runtime;

/// Each element is its own coordinates, as decimal digits.
static OwnedTensor makeCoded(const Shape &sizes) {
  return {DType::I32, sizes, [](const Shape &at) {
            int64_t code = 0;
            for (int64_t index : at)
              code = code * 10 + index;
            return code;
          }};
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

TEST(Exchanges, EachRankGetsTheKeyHeadsThatItReads) {
  // Four query heads to a key head. The second and fourth rank share one.
  Shape queryHeads{4, 5, 0, 3};
  std::array<std::array<int64_t, 2>, 4> read{{{0, 1}, {1, 2}, {2, 0}, {2, 1}}};
  Shape rows{1, 0, 2, 3};
  OwnedTensor whole = makeCoded({6, 3});
  runOnGroup(4, [&](Forward &forward, const Group &group) {
    auto [first, count] = read[group.place];
    OwnedTensor output(DType::I32, {6, count});
    Tensor own = getPiece(whole, {0, rows}, group.place);
    ASSERT_THAT(keyHeadsAllToAll(forward, group, own, output, {1, queryHeads},
                                 {0, rows}),
                Succeeds());
    EXPECT_EQ(getAll(output), getAll(whole.slice(1, first, count)));
    EXPECT_THAT(keyHeadsAllToAll(forward, group, own, output,
                                 {1, Shape{2, 2, 2, 2}}, {0, rows}),
                FailsWith("3 key heads do not divide 8 query heads"));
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
