//===- DeviceTest.cpp - Copies, reductions and products -------------------===//

#include "Conformance.h"
#include "core/Arithmetic.h"

#include <cmath>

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
  auto device = viewFromHost(openDevice());
  for (DType dtype : {DType::I8, DType::BF16, DType::F32, DType::F64}) {
    OwnedTensor source = makeRandom(dtype, {40, 7, 90, 11}, 1);
    OwnedTensor target(dtype, {7, 40, 100, 11});
    Tensor from = source.slice(2, 3, 80);
    Tensor to = swapDims(target, 0, 1).slice(2, 20, 80);
    ASSERT_THAT(device->copy(from, to), Succeeds());
    EXPECT_EQ(getAll(to), getAll(from)) << getName(dtype);
  }
}

TEST(Copy, TakesAnyAlignmentAndNumberOfDimensions) {
  auto device = viewFromHost(openDevice());
  for (int64_t length : {1, 2, 6, 12, 16}) {
    OwnedTensor source = makeRandom(DType::F16, {5, 24}, 1);
    OwnedTensor target(DType::F16, {5, 16});
    ASSERT_THAT(
        device->copy(source.slice(1, 0, length), target.slice(1, 0, length)),
        Succeeds());
    EXPECT_EQ(getAll(target.slice(1, 0, length)),
              getAll(source.slice(1, 0, length)));
    EXPECT_THAT(getAll(target.slice(1, length, 16 - length)),
                testing::Each(testing::IsNan()));
  }
  OwnedTensor source = makeRandom(DType::F32, Shape(8, 2), 1);
  OwnedTensor target(DType::F32, source.sizes);
  Tensor reversed = target;
  std::ranges::reverse(reversed.strides);
  ASSERT_THAT(device->copy(source, reversed), Succeeds());
  EXPECT_EQ(getAll(reversed), getAll(source));
}

TEST(Copy, StoresOneElement) {
  OwnedTensor numbers = makeVector(DType::I16, {3}, {1, 2, 3});
  int16_t value = -300;
  ASSERT_THAT(viewFromHost(openDevice())
                  ->store(std::as_bytes(std::span(&value, 1)), numbers.at(1)),
              Succeeds());
  EXPECT_THAT(getAll(numbers), ElementsAre(1, -300, 3));
}

TEST(Copy, RoundsToBFloat16NearestEven) {
  auto device = viewFromHost(openDevice());
  OwnedTensor narrow(DType::BF16, {4});
  ASSERT_THAT(
      device->copy(makeVector(DType::F32, {4}, {257, 259, INFINITY, NAN}),
                   narrow),
      Succeeds());
  EXPECT_THAT(getAll(narrow),
              ElementsAre(256, 260, INFINITY, testing::IsNan()));
}

static std::vector<double> reduce(Reduction reduction, const Tensor &parts) {
  OwnedTensor output(parts.dtype, {parts.sizes[1]});
  EXPECT_THAT(viewFromHost(openDevice())->reduce(reduction, parts, output),
              Succeeds());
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
static void checkProduct(Device &device, const Tensor &lhs, const Tensor &rhs,
                         const Tensor &output, double tolerance,
                         Writing writing = Writing::Add) {
  std::vector<double> expected;
  forEachIndex(output.sizes, [&](const Shape &at) {
    double sum = writing == Writing::Add ? get(output, at) : 0;
    for (int64_t k = 0; k < rhs.sizes[1]; ++k)
      sum += get(lhs, {at[0], at[1], at[2], k}) * get(rhs, {at[0], k, at[3]});
    expected.push_back(sum);
  });
  ASSERT_THAT(contract(device, lhs, rhs, output, 1, 1, writing), Succeeds());
  EXPECT_THAT(getAll(output), Pointwise(DoubleNear(tolerance), expected));
}

TEST(Matmul, TakesAnyLayoutOfEachOperand) {
  auto device = viewFromHost(openDevice());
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
    checkProduct(*device, lhs, rhs, make({2, 3, 4, 6}, layout / 16), 1e-5);
  }
}

TEST(Matmul, TakesSizesOfZeroAndOne) {
  auto device = viewFromHost(openDevice());
  forEachIndex({3, 3, 3}, [&](const Shape &mkn) {
    SCOPED_TRACE(formatShape(mkn));
    for (Writing writing : {Writing::Add, Writing::Overwrite})
      checkProduct(*device, makeRandom(DType::F32, {1, 1, mkn[0], mkn[1]}, 1),
                   makeRandom(DType::F32, {1, mkn[1], mkn[2]}, 2),
                   makeRandom(DType::F32, {1, 1, mkn[0], mkn[2]}, 3), 1e-6,
                   writing);
  });
}

TEST(Matmul, SumsNarrowOperandsInF32) {
  auto device = viewFromHost(openDevice());
  for (DType dtype : {DType::BF16, DType::F16})
    checkProduct(*device, makeRandom(dtype, {1, 2, 3, 500}, 1),
                 makeRandom(dtype, {1, 500, 7}, 2),
                 makeRandom(DType::F32, {1, 2, 3, 7}, 3), 1e-4);
}

TEST(Matmul, TakesLargeBFloat16WeightsEitherWay) {
  auto device = viewFromHost(openDevice());
  OwnedTensor rows = makeRandom(DType::BF16, {1, 1, 5, 301}, 1);
  OwnedTensor stored = makeRandom(DType::BF16, {1, 301, 301}, 2);
  for (Writing writing : {Writing::Add, Writing::Overwrite})
    for (size_t swapped : {1, 2})
      checkProduct(*device, rows, swapDims(stored, 1, swapped),
                   makeRandom(DType::F32, {1, 1, 5, 301}, 3), 2e-4, writing);
}

TEST(Matmul, TakesAnyMixOfDTypes) {
  auto device = viewFromHost(openDevice());
  constexpr std::array dtypes{DType::F32, DType::BF16, DType::F16};
  forEachIndex({3, 3, 3}, [&](const Shape &which) {
    checkProduct(*device, makeRandom(dtypes[which[0]], {2, 1, 3, 4}, 1),
                 makeRandom(dtypes[which[1]], {2, 4, 5}, 2),
                 makeRandom(dtypes[which[2]], {2, 1, 3, 5}, 3),
                 which[2] == 0 ? 1e-5 : 0x1p-5);
  });
}

TEST(Matmul, RefusesMismatchedShapes) {
  auto device = viewFromHost(openDevice());
  EXPECT_THAT(contract(*device, OwnedTensor(DType::F32, {2, 3}),
                       OwnedTensor(DType::F32, {4, 5}),
                       OwnedTensor(DType::F32, {2, 5}), 0, 1),
              FailsWith("cannot multiply [2, 3] by [4, 5]"));
}
