//===- HopperTest.cpp - The Hopper kernel at the edges of its design ------===//

#include "../../runtime/PlainAttention.h"
#include "../../runtime/conformance/Conformance.h"

#include <algorithm>
#include <cmath>

using namespace seqpar::runtime;

namespace {
enum class KeyMask : uint8_t { None, Tail, Head, Random, Stripes, All };

enum class Layout : uint8_t {
  RowsFirst,
  HeadsFirst,
  /// All samples read one set of keys and values, by a stride of zero.
  SharedKeys
};

enum class Numbers : uint8_t {
  Normal,
  /// Later keys score ever higher, so that the softmax's base keeps moving.
  Rising,
  /// All scores are the same, and about 2^33.
  Huge
};

struct Case {
  std::string name;
  int64_t queries, keys;
  int64_t batch = 1, heads = 2, headsPerKey = 1, firstHead = 0;
  /// How many channels fewer than the kernel's the keys and values have.
  int64_t keyGap = 0, valueGap = 0;
  bool isCausal = false;
  Window window = {};
  int64_t firstQuery = 0, firstKey = 0;
  Shape documents = {};
  /// What it hides holds NaN.
  KeyMask keyMask = KeyMask::None;
  /// A key whose value is NaN.
  int64_t badKey = -1;
  /// Times 1 / sqrt(channels).
  float scale = 1;
  /// The keys are taken in so many parts, as by a ring, with a result in f32.
  int64_t steps = 0;
  Layout layout = Layout::RowsFirst;
  Numbers numbers = Numbers::Normal;
  /// One row in so many is compared.
  int64_t sampling = 1;
};

/// A case, and one of the four kernels.
struct Trial : Case {
  DType getDType() const { return kernel % 2 == 0 ? DType::BF16 : DType::F16; }
  int64_t getChannels() const { return kernel < 2 ? 128 : 64; }

  int kernel;
};

// NOLINTNEXTLINE(llvm-prefer-static-*): GoogleTest looks beside `Trial`.
std::ostream &operator<<(std::ostream &out, const Trial &trial) {
  return out << trial.name;
}

class HopperTest : public testing::TestWithParam<Trial> {
protected:
  void SetUp() override;

  Attention attention;

private:
  bool isVisible(int64_t sample, int64_t key) const;
  /// `change` takes the sample, the row and a random number.
  Tensor draw(Shape sizes,
              const std::function<double(int64_t, int64_t, double)> &change);

  const Trial &trial = GetParam();
  std::vector<OwnedTensor> storage;
};
} // namespace

bool HopperTest::isVisible(int64_t sample, int64_t key) const {
  int64_t cut = trial.keys * ((sample * 3 + 4) % 7) / 7;
  switch (trial.keyMask) {
  case KeyMask::Tail:
    return key < cut;
  case KeyMask::Head:
    return key >= cut;
  case KeyMask::Random:
    return (key * key + sample) % 101 % 3 != 0;
  case KeyMask::Stripes:
    return key / 300 % 2 != 0;
  default:
    return trial.keyMask == KeyMask::None;
  }
}

Tensor HopperTest::draw(
    Shape sizes,
    const std::function<double(int64_t, int64_t, double)> &change) {
  size_t rows = trial.layout == Layout::HeadsFirst ? 2 : 1;
  std::swap(sizes[1], sizes[rows]);
  std::minstd_rand generator(storage.size() + 1);
  std::normal_distribution<double> normal;
  return swapDims(storage.emplace_back(trial.getDType(), sizes,
                                       [&](const Shape &at) {
                                         return change(at[0], at[rows],
                                                       normal(generator));
                                       }),
                  1, rows);
}

void HopperTest::SetUp() {
  int64_t keyChannels = trial.getChannels() - trial.keyGap;
  int64_t valueChannels = trial.getChannels() - trial.valueGap;
  int64_t keyHeads =
      KeyHeads(trial.firstHead, trial.heads, trial.headsPerKey).count;
  bool isHuge = trial.numbers == Numbers::Huge;
  double rise = trial.numbers == Numbers::Rising;
  attention.query = draw({trial.batch, trial.queries, trial.heads, keyChannels},
                         [&](int64_t, int64_t, double noise) {
                           return isHuge ? 24576 : rise + noise;
                         });
  attention.key = draw({trial.batch, trial.keys, keyHeads, keyChannels},
                       [&](int64_t sample, int64_t row, double noise) {
                         return !isVisible(sample, row) ? NAN
                                : isHuge ? 28672
                                         : rise * 0.003 * row + noise;
                       });
  attention.value = draw({trial.batch, trial.keys, keyHeads, valueChannels},
                         [&](int64_t sample, int64_t row, double noise) {
                           return !isVisible(sample, row) || row == trial.badKey
                                      ? NAN
                                      : noise;
                         });
  attention.output =
      draw({trial.batch, trial.queries, trial.heads, valueChannels},
           [](int64_t, int64_t, double) { return NAN; });
  if (trial.layout == Layout::SharedKeys)
    attention.key.strides[0] = attention.value.strides[0] = 0;
  attention.scale = trial.scale / std::sqrt(static_cast<float>(keyChannels));
  attention.masks = {.isCausal = trial.isCausal, .window = trial.window};
  if (!trial.documents.empty())
    attention.masks.documents = storage.emplace_back(
        DType::I32, Shape{std::ssize(trial.documents)},
        [&](const Shape &at) { return trial.documents[at[0]]; });
  if (trial.keyMask != KeyMask::None)
    attention.masks.keys = storage.emplace_back(
        DType::Bool, Shape{trial.batch, trial.keys},
        [&](const Shape &at) { return isVisible(at[0], at[1]); });
  attention.firstQuery = trial.firstQuery;
  attention.firstKey = trial.firstKey;
  attention.firstHead = trial.firstHead;
  attention.headsPerKey = trial.headsPerKey;
}

TEST_P(HopperTest, MatchesF64) {
  const Trial &trial = GetParam();
  static const std::shared_ptr<Device> *backEnd =
      new auto(openDevice("Hopper"));
  std::unique_ptr<Device> device = viewFromHost(*backEnd);
  auto run = [&] {
    if (trial.steps == 0) {
      EXPECT_THAT(device->attend(attention, [] {}), Succeeds());
      return getAll(attention.output);
    }
    Shape cuts{0}, order;
    for (int64_t step = 0; step < trial.steps; ++step) {
      cuts.push_back(trial.keys * (step + 1) / trial.steps);
      order.push_back(step);
    }
    return attendInParts(*device, attention, cuts, order).first;
  };
  std::vector<double> all = run(), sampled;
  expectEngine(**backEnd, attention, GpuEngine::TensorCores);
  int64_t rowSize = trial.heads * attention.output.sizes.back();
  for (int64_t i = 0; i < std::ssize(all); ++i)
    if (i / rowSize % trial.queries % trial.sampling == 0)
      sampled.push_back(all[i]);
  // Weights and results are each rounded once, and values reach about 5.
  double tolerance = trial.getDType() == DType::BF16 ? 0x1p-5 : 0x1p-8;
  using testing::NanSensitiveDoubleNear, testing::Pointwise;
  EXPECT_THAT(sampled, Pointwise(NanSensitiveDoubleNear(tolerance),
                                 attendPlainly(attention, trial.sampling)));
  // In a long case, a race would show as a second result that differs.
  if (trial.sampling != 1) {
    EXPECT_THAT(run(), Pointwise(NanSensitiveDoubleNear(0), all));
    expectEngine(**backEnd, attention, GpuEngine::TensorCores);
  }
}

static std::vector<Case> getSmallCases() {
  constexpr int64_t far = int64_t{1} << 33;
  using enum KeyMask;
  return {
      {.name = "OneTile", .queries = 128, .keys = 128},
      {.name = "ManyTiles",
       .queries = 384,
       .keys = 1024,
       .heads = 1,
       .steps = 1},
      {.name = "OneQueryAndKey", .queries = 1, .keys = 1, .heads = 1},
      {.name = "Ragged", .queries = 333, .keys = 517, .batch = 2},
      {.name = "NoQueries", .queries = 0, .keys = 100},
      {.name = "NoKeys", .queries = 150, .keys = 0, .steps = 1},
      {.name = "MoreTasksThanBlocks",
       .queries = 200,
       .keys = 140,
       .batch = 3,
       .heads = 5},
      {.name = "GroupedHeads",
       .queries = 200,
       .keys = 300,
       .heads = 5,
       .headsPerKey = 3,
       .firstHead = 2},
      {.name = "HeadsFirst",
       .queries = 200,
       .keys = 300,
       .batch = 2,
       .layout = Layout::HeadsFirst},
      {.name = "StrideOfZero",
       .queries = 70,
       .keys = 100,
       .batch = 3,
       .layout = Layout::SharedKeys},
      {.name = "ShortValues",
       .queries = 200,
       .keys = 300,
       .keyGap = 24,
       .valueGap = 56},
      {.name = "ShortKeys",
       .queries = 200,
       .keys = 300,
       .keyGap = 56,
       .valueGap = 8,
       .steps = 2},
      {.name = "Causal", .queries = 700, .keys = 700, .isCausal = true},
      {.name = "CausalWithLaterQueries",
       .queries = 300,
       .keys = 700,
       .isCausal = true,
       .firstQuery = 411},
      {.name = "CausalWithLaterKeys",
       .queries = 700,
       .keys = 300,
       .isCausal = true,
       .firstKey = 333,
       .steps = 1},
      {.name = "CausalAtFarPositions",
       .queries = 300,
       .keys = 300,
       .isCausal = true,
       .firstQuery = far + 50,
       .firstKey = far},
      {.name = "Documents",
       .queries = 900,
       .keys = 900,
       .documents = {0, 1, 1, 130, 500, 507, 900}},
      {.name = "CausalDocuments",
       .queries = 900,
       .keys = 900,
       .isCausal = true,
       .documents = {0, 256, 300, 900}},
      {.name = "PaddingAtTheEnd",
       .queries = 200,
       .keys = 900,
       .batch = 3,
       .heads = 1,
       .keyMask = Tail},
      {.name = "PaddingAtTheStart",
       .queries = 900,
       .keys = 900,
       .batch = 2,
       .heads = 1,
       .isCausal = true,
       .keyMask = Head},
      {.name = "RandomKeyMask",
       .queries = 200,
       .keys = 900,
       .batch = 2,
       .heads = 1,
       .keyMask = Random},
      {.name = "StripedKeyMask",
       .queries = 200,
       .keys = 2000,
       .heads = 1,
       .keyMask = Stripes},
      {.name = "AllKeysMasked",
       .queries = 200,
       .keys = 300,
       .keyMask = All,
       .steps = 2},
      {.name = "Window",
       .queries = 900,
       .keys = 900,
       .heads = 1,
       .window = {150, 40}},
      {.name = "CausalWindow",
       .queries = 900,
       .keys = 900,
       .heads = 1,
       .isCausal = true,
       .window = {300, 7},
       .steps = 3},
      {.name = "NaNHiddenByCausal",
       .queries = 400,
       .keys = 400,
       .heads = 1,
       .isCausal = true,
       .badKey = 200},
      {.name = "NaNHiddenByAWindow",
       .queries = 400,
       .keys = 400,
       .heads = 1,
       .window = {20, 3},
       .badKey = 200},
      {.name = "NaNHiddenInARing",
       .queries = 400,
       .keys = 400,
       .heads = 1,
       .documents = {0, 70, 250, 400},
       .badKey = 200,
       .steps = 3},
      {.name = "Ring", .queries = 300, .keys = 1000, .heads = 1, .steps = 4},
      {.name = "CausalRing",
       .queries = 1000,
       .keys = 1000,
       .heads = 1,
       .isCausal = true,
       .steps = 4},
      {.name = "NegativeScale",
       .queries = 200,
       .keys = 500,
       .isCausal = true,
       .scale = -2},
      {.name = "ScaleOfZero",
       .queries = 200,
       .keys = 500,
       .scale = 0,
       .steps = 1},
      {.name = "SharpSoftmax",
       .queries = 200,
       .keys = 1500,
       .heads = 1,
       .scale = 12,
       .steps = 2},
      {.name = "RisingScores",
       .queries = 200,
       .keys = 1500,
       .heads = 1,
       .steps = 2,
       .numbers = Numbers::Rising},
      {.name = "HugeScores",
       .queries = 200,
       .keys = 700,
       .steps = 2,
       .numbers = Numbers::Huge}};
}

static std::vector<Case> getLargeCases() {
  return {
      {.name = "WholeVideo", .queries = 37710, .keys = 37710, .sampling = 997},
      {.name = "ManyTasks",
       .queries = 16384,
       .keys = 16384,
       .heads = 4,
       .sampling = 251},
      {.name = "CausalRing",
       .queries = 9428,
       .keys = 9428,
       .heads = 8,
       .isCausal = true,
       .steps = 4,
       .sampling = 251},
      {.name = "RandomKeyMask",
       .queries = 8000,
       .keys = 8000,
       .heads = 8,
       .keyMask = KeyMask::Random,
       .sampling = 251}};
}

static std::vector<Case> drawCases(int count) {
  std::mt19937 generator(count);
  auto draw = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(generator() % (high - low + 1));
  };
  auto drawSometimes = [&](int64_t high) {
    return draw(0, 1) ? draw(1, high) : 0;
  };
  std::vector<Case> cases;
  for (int i = 0; i < count; ++i) {
    Case &drawn = cases.emplace_back(Case{
        concat("Drawn", i), draw(1, 700), draw(0, 1100), draw(1, 3), draw(1, 5),
        draw(1, 4), draw(0, 3), 8 * drawSometimes(7), 8 * drawSometimes(7)});
    drawn.isCausal = draw(0, 1);
    if (draw(0, 3) == 0)
      drawn.window = {draw(0, 400), draw(0, 400)};
    drawn.firstQuery = drawSometimes(600);
    drawn.firstKey = drawSometimes(600);
    if (draw(0, 2) == 0) {
      int64_t end = std::max(drawn.firstQuery + drawn.queries,
                             drawn.firstKey + drawn.keys);
      drawn.documents = {0, end};
      for (int64_t cuts = draw(0, 9); cuts > 0; --cuts)
        drawn.documents.push_back(draw(0, end));
      std::ranges::sort(drawn.documents);
    }
    drawn.keyMask = static_cast<KeyMask>(drawSometimes(4));
    drawn.scale = static_cast<float>(draw(1, 4));
    drawn.steps = draw(0, 3);
    drawn.layout = static_cast<Layout>(draw(0, 1));
    drawn.sampling = 7;
  }
  return cases;
}

/// Each case starts at another kernel, and goes on from there by `turns`.
static auto onKernels(const std::vector<Case> &cases,
                      const std::vector<int> &turns) {
  std::vector<Trial> trials;
  for (int first = 0; const Case &it : cases) {
    for (int turn : turns)
      trials.push_back({it, (first + turn) % 4});
    ++first;
  }
  return testing::ValuesIn(trials);
}

static std::string nameTrial(const testing::TestParamInfo<Trial> &info) {
  const Trial &trial = info.param;
  return concat(trial.name, "_", getName(trial.getDType()), "x",
                trial.getChannels());
}

INSTANTIATE_TEST_SUITE_P(Small, HopperTest, onKernels(getSmallCases(), {0}),
                         nameTrial);
INSTANTIATE_TEST_SUITE_P(SlowSmall, HopperTest,
                         onKernels(getSmallCases(), {1, 2, 3}), nameTrial);
INSTANTIATE_TEST_SUITE_P(SlowDrawn, HopperTest, onKernels(drawCases(400), {0}),
                         nameTrial);
INSTANTIATE_TEST_SUITE_P(SlowLarge, HopperTest, onKernels(getLargeCases(), {0}),
                         nameTrial);
