//===- DeviceTest.cpp - Copies, reductions, products and threads ----------===//

#include "Support.h"
#include "core/Arithmetic.h"
#include "cpu/CpuDevice.h"

#include <atomic>
#include <cmath>
#include <sys/mman.h>

using namespace seqpar::runtime;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

static OwnedTensor makeVector(DType dtype, const Shape &sizes,
                              std::vector<double> values) {
  auto next = values.begin();
  return {dtype, sizes, [&](const Shape &) { return *next++; }};
}

TEST(Copy, FollowsTheStridesOfBothSides) {
  CpuDevice device(3);
  for (DType dtype : {DType::I8, DType::BF16, DType::F32, DType::F64}) {
    OwnedTensor source = makeRandom(dtype, {40, 7, 90, 11}, 1);
    OwnedTensor target(dtype, {7, 40, 100, 11});
    Tensor from = source.slice(2, 3, 80);
    Tensor to = swapDims(target, 0, 1).slice(2, 20, 80);
    ASSERT_THAT(device.copy(from, to), Succeeds());
    EXPECT_EQ(getAll(to), getAll(from)) << getName(dtype);
  }
}

TEST(Copy, OffsetsPast32BitsDoNotWrap) {
  constexpr int64_t stride = (int64_t{1} << 32) + 1;
  void *sparse = mmap(nullptr, 2 * stride, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(sparse, MAP_FAILED);
  Tensor wide{static_cast<std::byte *>(sparse), DType::I8, {2, 2}, {stride, 1}};
  CpuDevice device(1);
  ASSERT_THAT(device.copy(makeVector(DType::I8, {2, 2}, {1, 2, 3, 4}), wide),
              Succeeds());
  EXPECT_THAT(getAll(wide), ElementsAre(1, 2, 3, 4));
  munmap(sparse, 2 * stride);
}

TEST(Copy, RoundsToBFloat16NearestEven) {
  CpuDevice device(1);
  OwnedTensor narrow(DType::BF16, {4});
  ASSERT_THAT(
      device.copy(makeVector(DType::F32, {4}, {257, 259, INFINITY, NAN}),
                  narrow),
      Succeeds());
  EXPECT_THAT(getAll(narrow),
              ElementsAre(256, 260, INFINITY, testing::IsNan()));
}

static std::vector<double> reduce(Reduction reduction, const Tensor &parts) {
  OwnedTensor output(parts.dtype, {parts.sizes[1]});
  EXPECT_THAT(CpuDevice(1).reduce(reduction, parts, output), Succeeds());
  return getAll(output);
}

TEST(Reduce, RoundsNarrowSumsOnce) {
  EXPECT_THAT(
      reduce(Reduction::Sum, makeVector(DType::BF16, {3, 1}, {256, 1, 1})),
      ElementsAre(258));
}

TEST(Reduce, NaNWinsOnEitherSide) {
  OwnedTensor parts = makeVector(DType::F32, {2, 3}, {NAN, 1, 5, 1, NAN, -2});
  EXPECT_THAT(reduce(Reduction::Max, parts),
              ElementsAre(testing::IsNan(), testing::IsNan(), 5));
  EXPECT_THAT(reduce(Reduction::Min, parts),
              ElementsAre(testing::IsNan(), testing::IsNan(), -2));
}

TEST(Reduce, IntegersWrapAndTruthValuesDoNot) {
  EXPECT_THAT(reduce(Reduction::Sum, makeVector(DType::I8, {2, 1}, {127, 1})),
              ElementsAre(-128));
  EXPECT_THAT(reduce(Reduction::Sum, makeVector(DType::Bool, {2, 1}, {1, 1})),
              ElementsAre(1));
}

/// Checks output[b, m, m2, n] += lhs[b, m, m2, k] * rhs[b, k, n].
static void checkProduct(const Tensor &lhs, const Tensor &rhs,
                         const Tensor &output, double tolerance) {
  std::vector<double> expected;
  forEachIndex(output.sizes, [&](const Shape &at) {
    double sum = get(output, at);
    for (int64_t k = 0; k < rhs.sizes[1]; ++k)
      sum += get(lhs, {at[0], at[1], at[2], k}) * get(rhs, {at[0], k, at[3]});
    expected.push_back(sum);
  });
  CpuDevice device(2);
  ASSERT_THAT(contract(device, lhs, rhs, output, 1, 1), Succeeds());
  EXPECT_THAT(getAll(output), Pointwise(DoubleNear(tolerance), expected));
}

TEST(Matmul, TakesAnyLayoutOfEachOperand) {
  for (int layout = 0; layout < 64; ++layout) {
    SCOPED_TRACE(layout);
    std::vector<OwnedTensor> storage;
    auto make = [&](Shape sizes, int choice) {
      size_t dim = choice % sizes.size();
      std::swap(sizes[dim], sizes.back());
      storage.push_back(makeRandom(DType::F32, sizes, storage.size()));
      return swapDims(storage.back(), dim, sizes.size() - 1);
    };
    Tensor lhs = make({2, 3, 4, 5}, layout);
    Tensor rhs = make({2, 5, 6}, layout / 4);
    checkProduct(lhs, rhs, make({2, 3, 4, 6}, layout / 16), 1e-5);
  }
}

TEST(Matmul, TakesSizesOfZeroAndOne) {
  forEachIndex({3, 3, 3}, [](const Shape &mkn) {
    SCOPED_TRACE(formatShape(mkn));
    checkProduct(makeRandom(DType::F32, {1, 1, mkn[0], mkn[1]}, 1),
                 makeRandom(DType::F32, {1, mkn[1], mkn[2]}, 2),
                 makeRandom(DType::F32, {1, 1, mkn[0], mkn[2]}, 3), 1e-6);
  });
}

TEST(Matmul, SumsNarrowOperandsInF32) {
  for (DType dtype : {DType::BF16, DType::F16})
    checkProduct(makeRandom(dtype, {1, 2, 3, 500}, 1),
                 makeRandom(dtype, {1, 500, 7}, 2),
                 makeRandom(DType::F32, {1, 2, 3, 7}, 3), 1e-4);
}

TEST(Matmul, RefusesMismatchedShapes) {
  CpuDevice device(1);
  EXPECT_THAT(contract(device, OwnedTensor(DType::F32, {2, 3}),
                       OwnedTensor(DType::F32, {4, 5}),
                       OwnedTensor(DType::F32, {2, 5}), 0, 1),
              FailsWith("cannot multiply [2, 3] by [4, 5]"));
}

TEST(ParallelFor, CoversEachIterationOnceWithAllThreads) {
  std::vector<int> visits(1001);
  std::atomic<int> ranges = 0;
  CpuDevice(3).parallelFor(1001, 1 << 20, [&](int64_t begin, int64_t end) {
    ++ranges;
    for (int64_t i = begin; i < end; ++i)
      ++visits[i];
  });
  EXPECT_THAT(visits, testing::Each(1));
  EXPECT_EQ(ranges, 3);
}
