//===- DeviceTest.cpp - Copies, reductions and products -------------------===//

#include "Conformance.h"
#include "core/hal/Arithmetic.h"

#include <cmath>

using namespace seqpar::runtime;
using testing::ElementsAre;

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

namespace {
/// A view into a larger array of random numbers.
struct Operand {
  /// In memory, dimension `dense` is the innermost, `padding` elements follow
  /// each run along it, and `offset` elements come before the first.
  struct Placement {
    std::optional<size_t> dense = std::nullopt;
    int64_t offset = 0;
    int64_t padding = 0;
  };

  Operand(DType dtype, const Shape &sizes) : Operand(dtype, sizes, {}) {}
  Operand(DType dtype, Shape sizes, Placement placement) : storage(dtype, {}) {
    size_t last = sizes.size() - 1;
    size_t dense = placement.dense.value_or(last);
    std::swap(sizes[dense], sizes[last]);
    sizes[last] += placement.padding;
    view = Tensor::contiguous(nullptr, dtype, sizes);
    static unsigned seed = 0;
    storage =
        makeRandom(dtype, {placement.offset + view.getNumElements()}, ++seed);
    view.data = storage.at(placement.offset);
    view.sizes[last] -= placement.padding;
    view = swapDims(view, dense, last);
  }

  /// The view on a device, with the same alignment in its array.
  Tensor upload(Mirrors &mirrors) const {
    Tensor moved = view;
    moved.data = mirrors.add(storage).data + (view.data - storage.data);
    return moved;
  }

  OwnedTensor storage;
  Tensor view;
};

/// What the sum of a product starts from.
enum class Start : uint8_t { Output, Zero, Bias };
} // namespace

static constexpr std::array starts{Start::Output, Start::Zero, Start::Bias};
static constexpr std::array floats{DType::F32, DType::BF16, DType::F16};

static std::shared_ptr<Device> openPoisonedDevice() {
  std::shared_ptr<Device> device = openDevice();
  device->poisonMemory();
  return device;
}

/// The most by which rounding to `dtype` changes `value`.
static double getHalfUlp(DType dtype, double value) {
  int digits = dtype == DType::F32 ? 24 : dtype == DType::F16 ? 11 : 8;
  return std::ldexp(1, std::ilogb(std::max(std::abs(value), 0x1p-14)) - digits);
}

/// Checks a product with one dimension of batch and one of depth. Its result
/// must be a sum in f32 that was rounded once, and nothing around it may
/// change.
static void checkProduct(Device &device, const Operand &lhs, const Operand &rhs,
                         const Operand &output, Start start,
                         const Operand &bias) {
  SCOPED_TRACE(concat("start ", static_cast<int>(start)));
  const Tensor &result = output.view;
  if (start != Start::Output)
    forEachIndex(result.sizes, [&](const Shape &at) { set(result, at, NAN); });
  std::vector<double> a = getAll(lhs.view), b = getAll(rhs.view);
  std::vector<double> old = getAll(result), row = getAll(bias.view);
  std::vector<double> around = getAll(output.storage);

  Mirrors mirrors(device);
  Product product{lhs.upload(mirrors), rhs.upload(mirrors),
                  output.upload(mirrors),
                  start == Start::Output ? Writing::Add : Writing::Overwrite};
  if (start == Start::Bias)
    product.bias = bias.upload(mirrors);
  ASSERT_THAT(contract(device, product, 1, 1), Succeeds());
  ASSERT_THAT(mirrors.fetch(output.storage), Succeeds());

  std::vector<double> actual = getAll(result);
  size_t depth = rhs.view.sizes[1], columns = row.size();
  for (size_t i = 0; i < actual.size(); ++i) {
    size_t batch = i / (actual.size() / result.sizes[0]), column = i % columns;
    double sum = start == Start::Output ? old[i]
                 : start == Start::Bias ? row[column]
                                        : 0;
    double magnitude = std::abs(sum);
    for (size_t k = 0; k < depth; ++k) {
      double term = a[i / columns * depth + k] *
                    b[(batch * depth + k) * columns + column];
      sum += term;
      magnitude += std::abs(term);
    }
    // Far less than TF32 or a second rounding would lose.
    double slack = magnitude * 0x1p-20;
    ASSERT_NEAR(actual[i], sum,
                slack + getHalfUlp(result.dtype, std::abs(sum) + slack))
        << "at element " << i;
  }

  std::vector<double> now = getAll(output.storage);
  forEachIndex(result.sizes, [&](const Shape &at) {
    size_t i = (getAddress(result, at) - output.storage.data) /
               getByteWidth(result.dtype);
    now[i] = around[i] = 0;
  });
  EXPECT_EQ(now, around);
}

/// Checks rows times a transposed weight, as a linear layer has them.
static void checkLinear(Device &device, DType dtype, const Shape &bmkn,
                        Start start) {
  SCOPED_TRACE(concat(getName(dtype), formatShape(bmkn)));
  checkProduct(device, {dtype, {bmkn[0], bmkn[1], bmkn[2]}},
               {dtype, {bmkn[0], bmkn[2], bmkn[3]}, {.dense = 1}},
               {dtype, {bmkn[0], bmkn[1], bmkn[3]}}, start, {dtype, {bmkn[3]}});
}

TEST(Matmul, TakesLinearLayers) {
  auto device = openPoisonedDevice();
  // The second layer of each kind has another bias for the same plan.
  for (int layer = 0; layer < 2; ++layer)
    for (DType dtype : floats)
      for (Start start : {Start::Zero, Start::Bias})
        checkLinear(*device, dtype, {1, 203, 256, 264}, start);
}

TEST(Matmul, TakesAnyLayoutOfEachOperand) {
  auto device = openPoisonedDevice();
  forEachIndex({2, 4, 3, 4}, [&](const Shape &choice) {
    SCOPED_TRACE(formatShape(choice));
    DType dtype = floats[choice[0]];
    for (Start start : starts)
      checkProduct(*device, {dtype, {2, 2, 8, 24}, {.dense = choice[1]}},
                   {dtype, {2, 24, 8}, {.dense = choice[2]}},
                   {dtype, {2, 2, 8, 8}, {.dense = choice[3]}}, start,
                   {dtype, {8}});
  });
}

TEST(Matmul, TakesSizesOfZeroAndOne) {
  auto device = openPoisonedDevice();
  forEachIndex({3, 3, 3, 3}, [&](const Shape &bmkn) {
    for (Start start : starts)
      for (DType dtype : {DType::F32, DType::BF16})
        checkLinear(*device, dtype, bmkn, start);
  });
}

TEST(Matmul, TakesAnyMixOfDTypes) {
  auto device = openPoisonedDevice();
  forEachIndex({3, 3, 3, 3}, [&](const Shape &which) {
    SCOPED_TRACE(formatShape(which));
    for (int64_t depth : {0, 16})
      for (Start start : starts)
        if (start == Start::Bias || which[3] == 0)
          checkProduct(*device, {floats[which[0]], {2, 3, depth}},
                       {floats[which[1]], {2, depth, 8}},
                       {floats[which[2]], {2, 3, 8}}, start,
                       {floats[which[3]], {8}});
  });
}

TEST(Matmul, TakesAnyAlignmentOfEachOperand) {
  auto device = openPoisonedDevice();
  // The aligned case comes first, so that a plan for it would be at hand.
  for (int64_t shift : {0, 8, 4, 2, 1}) {
    forEachIndex({3, 4, 2}, [&](const Shape &choice) {
      SCOPED_TRACE(concat(shift, formatShape(choice)));
      DType dtype = floats[choice[0]];
      std::array<Operand::Placement, 4> at{{{}, {.dense = 1}}};
      (choice[2] ? at[choice[1]].padding : at[choice[1]].offset) = shift;
      for (Start start : {Start::Zero, Start::Bias})
        checkProduct(*device, {dtype, {1, 9, 64}, at[0]},
                     {dtype, {1, 64, 32}, at[1]}, {dtype, {1, 9, 32}, at[2]},
                     start, {dtype, {32}, at[3]});
    });
  }
}

TEST(Matmul, RoundsOnceAtAnySize) {
  auto device = openPoisonedDevice();
  // For tensor cores, with ragged tiles; odd; single rows and columns; deep
  // enough to be split; and longer than a tile of the CPU, both ways.
  for (const Shape &bmkn :
       {Shape{3, 70, 128, 72}, Shape{1, 67, 301, 131}, Shape{1, 1, 512, 256},
        Shape{1, 2, 512, 256}, Shape{1, 256, 512, 1}, Shape{1, 16, 8192, 16},
        Shape{1, 2051, 16, 8}, Shape{1, 3, 16, 4104}})
    for (DType dtype : floats)
      for (Start start : starts)
        checkLinear(*device, dtype, bmkn, start);
}

TEST(Matmul, TakesLargeBFloat16FactorsEitherWay) {
  auto device = openPoisonedDevice();
  forEachIndex({2, 2, 3, 2}, [&](const Shape &choice) {
    SCOPED_TRACE(formatShape(choice));
    for (Start start : starts)
      checkProduct(*device,
                   {DType::BF16, {1, 5, 301}, {.dense = 1 + choice[0]}},
                   {DType::BF16, {1, 301, 131}, {.dense = 1 + choice[1]}},
                   {floats[choice[2]], {1, 5, 131}, {.padding = choice[3]}},
                   start, {DType::F32, {131}});
  });
}

TEST(Matmul, TakesABatchPast16Bits) {
  checkLinear(*openPoisonedDevice(), DType::BF16, {65540, 2, 2, 2},
              Start::Bias);
}

TEST(Matmul, TakesABiasOfAnyRankAndStrides) {
  auto device = openPoisonedDevice();
  for (DType dtype : {DType::F32, DType::BF16}) {
    for (int64_t depth : {0, 8}) {
      auto check = [&](const Operand &bias) {
        Shape rhs{2, depth}, output{2, 3};
        for (Shape *sizes : {&rhs, &output})
          sizes->insert(sizes->end(), bias.view.sizes.begin(),
                        bias.view.sizes.end());
        checkProduct(*device, {dtype, {2, 3, depth}}, {dtype, rhs},
                     {dtype, output}, Start::Bias, bias);
      };
      check({dtype, {2, 8}});
      check({dtype, {2, 8}, {.dense = 0}});
      for (int64_t stride : {0, 2, -1}) {
        Operand bias(dtype, {16});
        bias.view = bias.view.slice(0, stride < 0 ? 8 : 0, 8);
        bias.view.strides = {stride};
        check(bias);
      }
      Operand scalar(dtype, {1});
      scalar.view.sizes = scalar.view.strides = {};
      check(scalar);
    }
  }
}

TEST(Matmul, TakesFactorsThatRepeatOrRunBackwards) {
  auto device = openPoisonedDevice();
  forEachIndex({2, 3, 2}, [&](const Shape &choice) {
    SCOPED_TRACE(formatShape(choice));
    std::array factors{Operand(DType::BF16, {8, 8, 8}),
                       Operand(DType::BF16, {8, 8, 8})};
    Tensor &view = factors[choice[0]].view;
    view.data = view.at(7 * view.strides[choice[1]]);
    view.strides[choice[1]] *= -choice[2];
    checkProduct(*device, factors[0], factors[1], {DType::BF16, {8, 8, 8}},
                 Start::Bias, {DType::BF16, {8}});
  });
}

TEST(Matmul, RefusesOperandsThatDoNotFit) {
  auto device = viewFromHost(openDevice());
  auto make = [](const Shape &sizes, DType dtype = DType::F32) {
    return Tensor::contiguous(nullptr, dtype, sizes);
  };
  EXPECT_THAT(
      contract(*device, {make({2, 3}), make({4, 5}), make({2, 5})}, 0, 1),
      FailsWith("cannot multiply [2, 3] by [4, 5]"));
  Product product{make({2, 3}), make({3, 5}), make({2, 5}), Writing::Overwrite};
  EXPECT_THAT(contract(*device, product, 2, 1), FailsWith("cannot multiply"));
  EXPECT_THAT(contract(*device, product, 0, -1), FailsWith("cannot multiply"));
  for (const Shape &sizes : {Shape{}, Shape{2}, Shape{1, 5}}) {
    product.bias = make(sizes);
    EXPECT_THAT(contract(*device, product, 0, 1),
                FailsWith(concat("the bias has shape ", formatShape(sizes),
                                 ", expected [5]")));
  }
  product.bias = make({5}, DType::F64);
  EXPECT_THAT(contract(*device, product, 0, 1), FailsWith("not F64"));
}
