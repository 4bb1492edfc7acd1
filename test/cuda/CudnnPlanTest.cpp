//===- CudnnPlanTest.cpp - Real cuDNN plans, for an absent H100 -----------===//

#include "../runtime/Support.h"
#include "AbsentH100.h"

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

/// Returns the engine that was chosen, with its settings.
static std::string plan(const Attention &attention, CudnnKernelCache &cache) {
  EXPECT_STREQ(findCudnnObstacle(attention), nullptr);
  Result<CudnnGraph> graph =
      CudnnGraph::build(getCudnnProblem(attention), absentH100, cache);
  if (graph.failed())
    return graph.status().message();
  Result<std::string> name = graph->getEngineName();
  return name.failed() ? name.status().message() : *name;
}

static auto isAnEngine() { return testing::MatchesRegex("eng[0-9]+(_k.*)?"); }

/// Whether it is causal, padded, and a step of a ring.
using EachKind = testing::TestWithParam<std::tuple<bool, bool, bool>>;

TEST_P(EachKind, SmallCheckLeavesTheEngineThatMiniMaxH3WouldGet) {
  auto describe = [&](const Shape &ofQuery, const Shape &ofKey) {
    auto [isCausal, isPadded, isInRing] = GetParam();
    Attention attention = describeAttention(DType::BF16, ofQuery, ofKey);
    attention.masks.isCausal = isCausal;
    if (isPadded)
      attention.masks.keys.emplace();
    if (isInRing)
      attention.logSumExp.emplace();
    return attention;
  };
  CudnnKernelCache fresh, afterCheck;
  Shape whole{1, 37710, 56, 128}, share{1, 37710, 7, 128};
  std::string engine = plan(describe(whole, whole), fresh);
  EXPECT_THAT(engine, isAnEngine());
  EXPECT_EQ(plan(describe({2, 83, 4, 128}, {2, 133, 2, 128}), afterCheck),
            engine);
  for (const Shape &sizes : {whole, share})
    EXPECT_EQ(plan(describe(sizes, sizes), afterCheck), engine);
}

INSTANTIATE_TEST_SUITE_P(CudnnPlan, EachKind,
                         testing::Combine(testing::Bool(), testing::Bool(),
                                          testing::Bool()));

TEST(CudnnPlan, BuildsForWindowsAndBiases) {
  Shape sizes{2, 4096, 4, 128};
  for (const Masks &masks :
       {Masks{.isCausal = true, .window = {511, noBound}},
        Masks{.window = {300, 200}},
        Masks{.isCausal = true,
              .keys = Tensor::contiguous(nullptr, DType::Bool, {2, 4096}),
              .window = {511, noBound}},
        Masks{.bias =
                  Tensor::contiguous(nullptr, DType::BF16, {1, 4, 4096, 4096})},
        Masks{.bias =
                  Tensor::contiguous(nullptr, DType::BF16, {2, 1, 1, 4096})}}) {
    CudnnKernelCache cache;
    Attention attention = describeAttention(DType::BF16, sizes, sizes);
    attention.masks = masks;
    EXPECT_THAT(plan(attention, cache), isAnEngine());
  }
}

TEST(CudnnPlan, BuildsForOtherLayouts) {
  CudnnKernelCache cache;
  for (size_t swapped : {0, 2}) {
    Attention attention =
        describeAttention(DType::F16, {3, 3, 3, 40}, {3, 3, 3, 40});
    for (Tensor *tensor : {&attention.query, &attention.key, &attention.value,
                           &attention.output})
      *tensor = swapDims(*tensor, 1, swapped);
    EXPECT_THAT(plan(attention, cache), isAnEngine());
  }
}
