//===- ParallelAttentionTest.cpp - Plain calls against one device ---------===//

#include "PlainAttention.h"
#include "ThreadRanks.h"
#include "core/base/Lengths.h"
#include "core/program/PlainCalls.h"

using namespace seqpar::runtime;

static Attention takeShard(Attention whole, const Shards &shards, int rank) {
  auto take = [&](Tensor &tensor, std::span<const int64_t> rows) {
    tensor =
        tensor.slice(Attention::Rows, sumLengths(rows.first(rank)), rows[rank]);
  };
  take(whole.query, shards.queries);
  take(whole.output, shards.queries);
  take(whole.key, shards.keys);
  take(whole.value, shards.keys);
  if (whole.masks.keys)
    take(*whole.masks.keys, shards.keys);
  return whole;
}

TEST(ParallelAttention, MatchesWithTwoExchangesOnDrawnMeshesAndMasks) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    std::mt19937 generator(seed);
    auto draw = [&](int end) { return static_cast<int>(generator() % end); };
    int ring = 1 + draw(3), ulysses = 1 + draw(3);
    bool hasOwnKeys = draw(2);
    Shards shards;
    for (int rank = 0; rank < ring * ulysses; ++rank) {
      shards.queries.push_back(draw(3) == 0 ? 0 : draw(9));
      shards.keys.push_back(hasOwnKeys ? draw(9) : shards.queries.back());
    }
    int64_t keys = sumLengths(shards.keys), keyHeads = 1 + draw(3);
    DType dtype = draw(2) ? DType::F32 : DType::F16;
    Problem problem({1 + draw(2), sumLengths(shards.queries), keys,
                     keyHeads * (1 + draw(3)), keyHeads, 1 + draw(9)},
                    dtype, seed);
    problem.attention.masks.isCausal = draw(2);
    if (!hasOwnKeys && draw(2))
      problem.setDocuments({0, keys / 3, keys});
    if (draw(2))
      problem.setKeyMask([&](int64_t, int64_t) { return draw(2); });

    runOnInstances(ring * ulysses, [&](Instance &instance) {
      Mesh mesh{{{"ring", ring}, {"ulysses", ulysses}}};
      Forward forward(instance, instance.getGroups(mesh), {}, {Seconds(60)});
      Attention own = takeShard(problem.attention, shards, instance.getRank());
      ASSERT_THAT(checkOperands(shards, own, instance.getRank()), Succeeds());
      EXPECT_THAT(
          forward.run([&] { return attendInParallel(forward, shards, own); }),
          Succeeds());
      const Traffic &traffic = forward.getTraffic();
      EXPECT_EQ(traffic.allToAll, ulysses == 1 ? 0 : 2);
      EXPECT_EQ(traffic.lengths + traffic.allGather + traffic.allReduce, 0);
    });
    EXPECT_THAT(getAll(problem.attention.output),
                testing::Pointwise(
                    testing::DoubleNear(dtype == DType::F32 ? 3e-6 : 2e-3),
                    attendPlainly(problem.attention)));
  }
}
