//===- AttentionTest.cpp - The kernel against plain f64 attention ---------===//

#include "../PlainAttention.h"
#include "Conformance.h"

#include <cmath>
#include <numeric>

using namespace seqpar::runtime;
using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;

using enum GpuEngine;

namespace {
/// Each function says which engine a GPU must use, unless the dtype is f32.
class AttentionTest : public testing::TestWithParam<std::string> {
protected:
  void expectEngineFor(const Attention &attention, GpuEngine engine) {
    expectEngine(*backEnd, attention,
                 attention.query.dtype == DType::F32 ? Fma : engine);
  }

  std::vector<double> run(const Attention &attention, GpuEngine engine) {
    EXPECT_THAT(attend(*device, attention), Succeeds());
    expectEngineFor(attention, engine);
    return getAll(attention.output);
  }

  void check(const Attention &attention, GpuEngine engine, double tolerance) {
    EXPECT_THAT(run(attention, engine),
                Pointwise(DoubleNear(tolerance), attendPlainly(attention)));
  }

  auto runInParts(const Attention &whole, GpuEngine engine, const Shape &cuts,
                  const Shape &order) {
    auto results = attendInParts(*device, whole, cuts, order);
    expectEngineFor(whole, engine);
    return results;
  }

  /// Takes the steps of each member of a ring whose shards end at `cuts`.
  std::vector<double> runAsRing(const Attention &whole, GpuEngine engine,
                                const Shape &cuts);

  std::shared_ptr<Device> backEnd = openDevice(GetParam());
  std::unique_ptr<Device> device = viewFromHost(backEnd);
};
} // namespace

std::vector<double> AttentionTest::runAsRing(const Attention &whole,
                                             GpuEngine engine,
                                             const Shape &cuts) {
  int64_t members = std::ssize(cuts) - 1;
  auto getShard = [&](const Tensor &tensor, int64_t member) {
    return tensor.slice(1, cuts[member], cuts[member + 1] - cuts[member]);
  };
  for (int64_t member = 0; member < members; ++member) {
    Attention step = whole;
    step.headsPerKey = whole.query.sizes[2] / whole.key.sizes[2];
    step.query = getShard(whole.query, member);
    step.firstQuery = cuts[member];
    const Shape &sizes = step.query.sizes;
    OwnedTensor partial(DType::F32, sizes);
    OwnedTensor logSumExp(DType::F64, {sizes[0], sizes[1], sizes[2]});
    for (int64_t left = whole.masks.isCausal ? member + 1 : members,
                 block = member;
         left-- > 0; block = (block + members - 1) % members) {
      step.firstKey = cuts[block];
      step.key = getShard(whole.key, block);
      step.value = getShard(whole.value, block);
      if (whole.masks.keys)
        step.masks.keys = getShard(*whole.masks.keys, block);
      step.output = left == 0 ? getShard(whole.output, member) : partial;
      step.logSumExp =
          left == 0 ? std::nullopt : std::optional<Tensor>(logSumExp);
      EXPECT_THAT(device->attend(step, [] {}), Succeeds());
      step.earlier = {partial, logSumExp};
    }
  }
  expectEngineFor(whole, engine);
  return getAll(whole.output);
}

INSTANTIATE_TEST_SUITE_P(Variants, AttentionTest,
                         testing::ValuesIn(getVariants()),
                         [](const auto &info) { return info.param; });

/// For results of up to 4, whose weights may be rounded to `dtype` too.
static double getTolerance(DType dtype) {
  return dtype == DType::F32 ? 3e-6 : dtype == DType::F16 ? 0x1p-9 : 0x1p-6;
}

/// Returns [1, rows, 1, 8], with `rows` in the first channel and zeros after.
static OwnedTensor makeRows(DType dtype, const Shape &rows) {
  return {dtype, {1, std::ssize(rows), 1, 8}, [&](const Shape &at) {
            return at[3] == 0 ? rows[at[1]] : 0;
          }};
}

static void setLengths(Problem &problem, const Shape &lengths) {
  problem.setKeyMask(
      [&](int64_t sample, int64_t key) { return key < lengths[sample]; });
}

TEST_P(AttentionTest, MatchesAtTheEdgesOfTiles) {
  auto checkSizes = [&](DType dtype, GpuEngine engine,
                        const std::vector<std::array<int64_t, 4>> &cases) {
    for (auto [queries, keys, size, valueSize] : cases) {
      SCOPED_TRACE(concat(queries, " x ", keys, " x ", size));
      check({makeRandom(dtype, {1, queries, 1, size}, 1),
             makeRandom(dtype, {1, keys, 1, size}, 2),
             makeRandom(dtype, {1, keys, 1, valueSize}, 3),
             OwnedTensor(dtype, {1, queries, 1, valueSize}),
             1 / std::sqrt(static_cast<float>(size))},
            engine, getTolerance(dtype));
    }
  };
  checkSizes(DType::F32, Fma,
             {{1, 1, 1, 1},
              {47, 127, 7, 9},
              {49, 129, 16, 3},
              {5, 300, 128, 128},
              {600, 9, 3, 5},
              {2, 11, 256, 100}});
  checkSizes(DType::F16, Cudnn,
             {{2, 2, 16, 16},
              {127, 65, 16, 16},
              {128, 128, 16, 16},
              {129, 63, 16, 16},
              {5, 300, 192, 128}});
  checkSizes(DType::F16, TensorCores, {{1, 70, 16, 16}, {70, 1, 16, 16}});
}

TEST_P(AttentionTest, ReadsGroupedHeadsThroughStrides) {
  for (DType dtype : {DType::F32, DType::F16}) {
    OwnedTensor query = makeRandom(dtype, {2, 6, 10, 8}, 1);
    OwnedTensor key = makeRandom(dtype, {13, 2, 2, 8}, 2);
    OwnedTensor value = makeRandom(dtype, {2, 8, 2, 13}, 3);
    OwnedTensor output(dtype, {10, 2, 6, 8});
    Attention attention{swapDims(query, 1, 2), swapDims(key, 0, 1),
                        swapDims(value, 1, 3), swapDims(output, 0, 1), -0.3F};
    check(attention, Fma, getTolerance(dtype));
    OwnedTensor packed = makeRandom(dtype, {2, 13, 2, 24}, 4);
    attention.value = packed.slice(3, 8, 8);
    check(attention, TensorCores, getTolerance(dtype));
    attention.scale = 0.3F;
    check(attention, Cudnn, getTolerance(dtype));
  }
}

TEST_P(AttentionTest, RoundsNarrowTypesOnce) {
  // Half a unit in the last place of results below 2.
  for (auto [dtype, tolerance] :
       {std::pair(DType::BF16, 0x1.01p-8), std::pair(DType::F16, 0x1.01p-11)})
    check({makeRandom(dtype, {1, 20, 1, 24}, 1),
           makeRandom(dtype, {1, 200, 1, 24}, 2),
           makeRandom(dtype, {1, 200, 1, 24}, 3),
           OwnedTensor(dtype, {1, 20, 1, 24}), 0.2F},
          Cudnn, tolerance);
}

TEST_P(AttentionTest, LargeScoresDoNotOverflow) {
  Shape numbers(300);
  std::iota(numbers.begin(), numbers.end(), 1);
  for (auto [dtype, scale, tolerance] :
       {std::tuple(DType::F32, 1e6F, 0.0), {DType::F16, 1e3F, 0x1p-9}}) {
    OwnedTensor ramp = makeRows(dtype, numbers);
    std::vector<double> output = run({makeRows(dtype, {1, -1}), ramp, ramp,
                                      OwnedTensor(dtype, {1, 2, 1, 8}), scale},
                                     Cudnn);
    EXPECT_NEAR(output[0], 300, 300 * tolerance);
    EXPECT_NEAR(output[8], 1, tolerance);
  }
}

TEST_P(AttentionTest, NaNInAKeyReachesTheResult) {
  for (DType dtype : {DType::F32, DType::BF16}) {
    Problem problem({.queries = 3, .keys = 200}, dtype);
    set(problem.attention.key, {0, 3, 0, 1}, NAN);
    EXPECT_THAT(run(problem.attention, Cudnn), Each(testing::IsNan()));
  }
}

TEST_P(AttentionTest, NoKeysGiveZeros) {
  for (DType dtype : {DType::F32, DType::BF16}) {
    Problem none({.queries = 3, .keys = 0, .heads = 2}, dtype);
    EXPECT_THAT(run(none.attention, TensorCores), Each(0));
    Problem hidden({.queries = 3, .keys = 5, .heads = 2}, dtype);
    setLengths(hidden, {0});
    EXPECT_THAT(run(hidden.attention, CorrectedCudnn), Each(0));
  }
}

TEST_P(AttentionTest, NarrowTypesMatchAtEachHeadSize) {
  for (int64_t size : {8, 20, 64, 72, 128, 256}) {
    for (DType dtype : {DType::BF16, DType::F16}) {
      SCOPED_TRACE(concat(getName(dtype), " x ", size));
      Problem problem({1, 131, 137, 2, 1, size}, dtype);
      check(problem.attention, size % 8 == 0 ? Cudnn : Fma,
            getTolerance(dtype));
    }
  }
}

TEST_P(AttentionTest, MatchesUnderWindowsAndTables) {
  for (int masks = 1; masks < 16; ++masks) {
    if (masks == 8)
      continue;
    SCOPED_TRACE(masks);
    DType dtype = masks & 8 ? DType::F16 : DType::F32;
    Problem problem({.queries = 150, .keys = 200, .heads = 2}, dtype);
    OwnedTensor bias = makeRandom(dtype, {1, 2, 150, 200}, 7);
    for (int64_t query = 0; query < 150; ++query)
      set(bias, {0, 1, query, query / 2}, -INFINITY);
    OwnedTensor blocks(DType::Bool, {1, 2, 3, 4}, [](const Shape &at) {
      return (at[1] + at[2] + at[3]) % 3 != 0;
    });
    Masks &own = problem.attention.masks;
    if (masks & 1)
      own.window = {40, 9};
    if (masks & 2)
      own.bias = bias;
    if (masks & 4)
      own.blocks = blocks;
    own.blockSize = 64;
    check(problem.attention, masks & 4 ? TensorCores : Cudnn,
          getTolerance(dtype));
  }
}

TEST_P(AttentionTest, MatchesUnderEachKindOfWindow) {
  Problem problem({2, 70, 90, 2, 1, 16}, DType::F16);
  double tolerance = getTolerance(DType::F16);
  for (Window window :
       {Window{0, 0}, {68, 88}, {69, 89}, {noBound, 5}, {5, noBound}}) {
    SCOPED_TRACE(concat(window.before, " before, ", window.after, " after"));
    problem.attention.masks.window = window;
    check(problem.attention, Cudnn, tolerance);
  }
  setLengths(problem, {90, 66});
  check(problem.attention, Cudnn, tolerance);
  // The last queries see only padding.
  setLengths(problem, {90, 30});
  check(problem.attention, CorrectedCudnn, tolerance);
  Problem tall({.queries = 90, .keys = 70}, DType::F16);
  tall.attention.masks.window = {5, 5};
  check(tall.attention, TensorCores, tolerance);
}

TEST_P(AttentionTest, MatchesUnderEachShapeOfBias) {
  Problem problem({2, 20, 37, 4, 2, 16}, DType::F16);
  problem.attention.headsPerKey = 2;
  std::optional<Tensor> &bias = problem.attention.masks.bias;
  double tolerance = getTolerance(DType::F16);
  OwnedTensor table = makeRandom(DType::F16, {2, 4, 20, 48}, 7);
  for (int broadcast : {1, 2, 4, 7, 0}) {
    SCOPED_TRACE(broadcast);
    bias = table.slice(3, 0, 37);
    for (int dim = 0; dim < 3; ++dim)
      if (broadcast >> dim & 1)
        bias = bias->slice(dim, 0, 1);
    check(problem.attention, Cudnn, tolerance);
  }
  EXPECT_THAT(
      runInParts(problem.attention, Cudnn, {0, 16, 37}, {1, 0}).first,
      Pointwise(DoubleNear(tolerance), attendPlainly(problem.attention)));
  for (int64_t key = 0; key < 37; ++key)
    set(table, {1, 2, 3, key}, -INFINITY);
  check(problem.attention, CorrectedCudnn, tolerance);
  OwnedTensor unaligned = makeRandom(DType::F16, {1, 1, 20, 37}, 8);
  bias = unaligned;
  check(problem.attention, TensorCores, tolerance);
}

TEST_P(AttentionTest, MergesPartsOfWhichSomeSawNothing) {
  OwnedTensor outputs(DType::F32, {3, 1, 2, 1, 1}, [](const Shape &at) {
    return at[0] == 2 || at[2] == 1 ? 0 : 4 * (at[0] + 1);
  });
  OwnedTensor logSumExps(DType::F64, {3, 1, 2, 1}, [](const Shape &at) {
    return at[0] == 2 || at[2] == 1 ? -HUGE_VAL : 900 + std::log(2 * at[0] + 1);
  });
  OwnedTensor merged(DType::BF16, {1, 2, 1, 1});
  EXPECT_THAT(device->merge({outputs, logSumExps}, merged), Succeeds());
  EXPECT_THAT(getAll(merged), testing::ElementsAre(7, 0));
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
    check(problem.attention,
          masks & 2   ? TensorCores
          : masks & 4 ? CorrectedCudnn
                      : Cudnn,
          getTolerance(dtype));
  }
}

TEST_P(AttentionTest, MatchesWithPaddedLengths) {
  for (bool isCausal : {false, true}) {
    Problem problem({3, 70, 140, 2, 1, 16}, DType::BF16);
    problem.attention.masks.isCausal = isCausal;
    double tolerance = getTolerance(DType::BF16);
    setLengths(problem, {140, 2, 129});
    check(problem.attention, Cudnn, tolerance);
    setLengths(problem, {1, 33, 0});
    check(problem.attention, CorrectedCudnn, tolerance);
    // One sample is padded at its start.
    problem.setKeyMask(
        [](int64_t sample, int64_t key) { return (key < 9) != (sample == 1); });
    check(problem.attention, CorrectedCudnn, tolerance);
  }
}

TEST_P(AttentionTest, MergesNarrowPartsUnderMasks) {
  Problem problem({.queries = 200, .keys = 200, .channels = 16}, DType::F16);
  problem.attention.masks.isCausal = true;
  problem.setDocuments({0, 130, 200});
  EXPECT_THAT(
      runInParts(problem.attention, TensorCores, {0, 70, 140, 200}, {2, 0, 1})
          .first,
      Pointwise(DoubleNear(0x1p-10), attendPlainly(problem.attention)));
}

TEST_P(AttentionTest, MergesTheStepsOfARing) {
  auto checkRing = [&](const Problem &problem, GpuEngine engine) {
    EXPECT_THAT(runAsRing(problem.attention, engine, {0, 19, 53, 70}),
                Pointwise(DoubleNear(getTolerance(problem.attention.key.dtype)),
                          attendPlainly(problem.attention)));
  };
  for (bool isCausal : {false, true}) {
    SCOPED_TRACE(isCausal);
    Problem problem({2, 70, 70, 2, 1, 72}, DType::F16);
    problem.attention.masks.isCausal = isCausal;
    checkRing(problem, Cudnn);
    setLengths(problem, {60, 70});
    checkRing(problem, Cudnn);
    // Two blocks of the first sample are all padding.
    setLengths(problem, {10, 70});
    checkRing(problem, CorrectedCudnn);
  }
  checkRing(Problem({1, 70, 70, 1, 1, 256}, DType::BF16), Cudnn);
}

TEST_P(AttentionTest, CausalQueriesCountFromTheFirstKey) {
  for (DType dtype : {DType::F32, DType::F16}) {
    for (auto [queries, keys] : {std::pair(5, 200), std::pair(200, 5)}) {
      Problem problem({.queries = queries, .keys = keys}, dtype);
      problem.attention.masks.isCausal = true;
      check(problem.attention, Cudnn, getTolerance(dtype));
    }
  }
}

TEST_P(AttentionTest, CausalQueriesMayStartAmongTheKeys) {
  Problem problem({.queries = 40, .keys = 40}, DType::F16);
  problem.attention.masks.isCausal = true;
  std::vector<double> whole = attendPlainly(problem.attention);
  for (int64_t first : {7, 38}) {
    Attention last = problem.attention;
    last.firstQuery = first;
    for (Tensor *tensor : {&last.query, &last.output})
      *tensor = tensor->slice(1, first, 40 - first);
    ASSERT_THAT(device->attend(last, [] {}), Succeeds());
    expectEngineFor(last, Cudnn);
    EXPECT_THAT(getAll(last.output),
                Pointwise(DoubleNear(getTolerance(DType::F16)),
                          std::vector(whole.begin() + first * 8, whole.end())));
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
    std::vector<double> spoilt = run(problem.attention, TensorCores);
    for (size_t i = 0; i < clean.size(); ++i) {
      if (size_t query = i / 8; query == 2 || query >= 58)
        EXPECT_THAT(spoilt[i], testing::IsNan()) << query;
      else
        EXPECT_NEAR(spoilt[i], clean[i], getTolerance(dtype)) << query;
    }
  }
}

TEST_P(AttentionTest, LaterKeysAndPaddingHaveNoEffectEvenIfNaN) {
  for (int variant = 0; variant < 4; ++variant) {
    SCOPED_TRACE(variant);
    Problem problem({.queries = 60, .keys = 60, .heads = 2, .keyHeads = 2},
                    DType::BF16);
    const Attention &attention = problem.attention;
    if (variant & 1)
      problem.attention.masks.isCausal = true;
    else
      setLengths(problem, {50});
    set(attention.key, {0, 58, 0, 1}, NAN);
    set(attention.value, {0, 55, 1, 7}, NAN);
    // This row is marked whether or not cuDNN reads what is hidden.
    set(attention.query, {0, 41, 0, 0}, NAN);
    EXPECT_THAT(variant & 2 ? runAsRing(attention, CorrectedCudnn, {0, 20, 60})
                            : run(attention, CorrectedCudnn),
                Pointwise(testing::NanSensitiveDoubleNear(0x1p-6),
                          attendPlainly(attention)));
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
  expectEngineFor(split(packed), TensorCores);
  ASSERT_THAT(backEnd->copy(packed, mirrors.add(dense)), Succeeds());
  ASSERT_THAT(mirrors.fetch(dense), Succeeds());
  EXPECT_THAT(getAll(split(dense).output),
              Pointwise(DoubleNear(getTolerance(DType::F16)),
                        attendPlainly(split(dense))));
}

TEST_P(AttentionTest, MergingEmptyPartsGivesTheEmptyOne) {
  for (DType dtype : {DType::F32, DType::F16}) {
    Problem problem({.queries = 3, .keys = 0}, dtype);
    auto [output, logSumExp] =
        runInParts(problem.attention, TensorCores, {0, 0, 0}, {0, 1});
    EXPECT_THAT(output, Each(0));
    EXPECT_THAT(logSumExp, Each(-INFINITY));
  }
}

TEST_P(AttentionTest, MergesFarLogSumExpsInBothOrders) {
  for (DType dtype : {DType::F32, DType::F16}) {
    OwnedTensor query = makeRows(dtype, {1, 1});
    OwnedTensor key = makeRows(dtype, {0, 0, 0, 100});
    OwnedTensor value = makeRows(dtype, {7, 7, 7, 9});
    for (const Shape &order : {Shape{0, 1}, Shape{1, 0}}) {
      auto [output, logSumExp] =
          runInParts({query, key, value, query}, Cudnn, {0, 2, 4}, order);
      bool isNarrow = dtype != DType::F32;
      EXPECT_NEAR(output[0], 9, isNarrow ? 1e-4 : 0);
      EXPECT_THAT(logSumExp, Each(DoubleNear(100, isNarrow ? 1e-4 : 1e-5)));
    }
  }
}

TEST_P(AttentionTest, WeighsPartsByTheirKeys) {
  Problem problem({.queries = 4, .keys = 3136});
  for (const Shape &order : {Shape{0, 1, 2}, Shape{2, 1, 0}})
    EXPECT_THAT(
        runInParts(problem.attention, Fma, {0, 3072, 3072, 3136}, order).first,
        Pointwise(DoubleNear(1e-6), attendPlainly(problem.attention)));

  problem.attention.scale = 0;
  EXPECT_THAT(
      runInParts(problem.attention, Fma, {0, 3072, 3136}, {0, 1}).second,
      Each(DoubleNear(std::log(3136), 2e-6)));
}

TEST_P(AttentionTest, WeighsNarrowPartsByTheirKeysBesideLargeScores) {
  OwnedTensor query = makeRows(DType::F16, {1, 1});
  OwnedTensor key = makeRows(DType::F16, {1, 1, 1, 1, 1});
  OwnedTensor value = makeRows(DType::F16, {0, 0, 0, 5, 5});
  for (auto [scale, engine] : {std::pair(10.F, Cudnn), {1e7F, CorrectedCudnn}})
    EXPECT_NEAR(
        runInParts({query, key, value, query, scale}, engine, {0, 3, 5}, {0, 1})
            .first[0],
        2, 1e-3);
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
