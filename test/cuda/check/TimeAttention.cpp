//===- TimeAttention.cpp - The speed of each attention engine -------------===//

#include "Ranks.h"
#include "core/base/Scalars.h"
#include "core/hal/Visibility.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <iostream>
#include <random>

using namespace seqpar::runtime;

static constexpr int64_t channels = 128;

static double countSecondsSince(std::chrono::steady_clock::time_point start) {
  return Seconds(std::chrono::steady_clock::now() - start).count();
}

static double getMedian(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return numbers[numbers.size() / 2];
}

namespace {
enum class Form : uint8_t { Plain, Causal, Window, Padded, RingStep };
constexpr std::array formNames{"", ", causal", ", window", ", padded",
                               ", ring step"};

/// One engine, with operands in bf16.
class Contender {
public:
  Contender(cuda::AttentionEngine engine, Form form, const Shape &sizes,
            std::span<std::byte> numbers)
      : name(concat(cuda::attentionEngineNames[static_cast<size_t>(engine)],
                    formNames[static_cast<size_t>(form)])),
        backend(openGpu({.engine = engine})) {
    auto draw = [&] { return upload(DType::BF16, sizes, numbers); };
    attention = {draw(),
                 draw(),
                 draw(),
                 draw(),
                 1 / std::sqrt(float{channels}),
                 {form == Form::Causal}};
    if (form == Form::Window)
      attention.masks.window = {sizes[1] / 16, sizes[1] / 16};
    // All keys are visible, so that the work is that of the plain form.
    if (form == Form::Padded)
      attention.masks.keys = fill(DType::Bool, {1, sizes[1]}, 1);
    if (form == Form::RingStep) {
      attention.output = fill(DType::F32, sizes, 0);
      attention.logSumExp = fill(DType::F64, {1, sizes[1], sizes[2]}, 0);
      attention.earlier = {attention.output, *attention.logSumExp};
    }
  }

  Status warmUp() {
    auto start = std::chrono::steady_clock::now();
    SEQPAR_TRY(attend(backend->getDevice(), attention));
    firstCall = countSecondsSince(start);
    return backend->getDevice().synchronize();
  }

  /// Returns TFLOP/s.
  double measure(int calls) {
    Device &device = backend->getDevice();
    auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call)
      exitIfFailed(attend(device, attention));
    exitIfFailed(device.synchronize());
    double seconds = countSecondsSince(start);
    int64_t pairs = 0;
    for (int64_t query = 0; query < attention.query.sizes[Attention::Rows];
         ++query) {
      KeyRange keys = getVisibleKeys(attention, query);
      pairs += keys.end - keys.begin;
    }
    double operations =
        4.0 * calls * channels *
        static_cast<double>(pairs * attention.query.sizes[Attention::Heads]);
    return operations / seconds / 1e12;
  }

  /// Returns the seconds that the host takes to enqueue the first `rows` rows.
  double measureHost(int64_t rows) {
    Attention shorter = attention;
    std::vector<Tensor *> tensors{&shorter.query, &shorter.key, &shorter.value,
                                  &shorter.output};
    if (shorter.masks.keys)
      tensors.push_back(&*shorter.masks.keys);
    for (Tensor *tensor : tensors)
      *tensor = tensor->slice(Attention::Rows, 0, rows);
    auto start = std::chrono::steady_clock::now();
    exitIfFailed(attend(backend->getDevice(), shorter));
    double seconds = countSecondsSince(start);
    exitIfFailed(backend->getDevice().synchronize());
    return seconds;
  }

  std::string name;
  std::vector<double> rates;
  /// The host's seconds, with cuDNN's compilation and check.
  double firstCall = 0;

private:
  Tensor upload(DType dtype, const Shape &sizes, std::span<std::byte> bytes) {
    return Tensor::contiguous(
        memory.emplace_back(orExit(backend->getDevice().upload(bytes))).get(),
        dtype, sizes);
  }

  Tensor fill(DType dtype, const Shape &sizes, uint8_t byte) {
    std::vector<std::byte> bytes(
        Tensor::contiguous(nullptr, dtype, sizes).getNumBytes(),
        std::byte{byte});
    return upload(dtype, sizes, bytes);
  }

  std::shared_ptr<cuda::Backend> backend;
  std::vector<Memory> memory;
  Attention attention;
};
} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a bad number may end it.
int main(int argc, char **argv) {
  if (argc < 4) {
    std::cerr << "usage: time-attention ROWS HEADS ENGINE...\n";
    return 1;
  }
  Shape sizes{1, std::stoll(argv[1]), std::stoll(argv[2]), channels};
  // Random numbers draw more power than zeros, and so lower the clock.
  std::vector<BFloat16> numbers(sizes[1] * sizes[2] * channels);
  std::mt19937 generator(sizes[1]);
  std::normal_distribution<float> normal;
  std::ranges::generate(numbers, [&] { return BFloat16(normal(generator)); });
  auto bytes = std::as_writable_bytes(std::span(numbers));

  std::deque<Contender> contenders;
  for (const char *engine : std::span(argv + 3, argv + argc))
    for (size_t form = 0; form < formNames.size(); ++form)
      contenders.emplace_back(orExit(cuda::readAttentionEngine(engine)),
                              static_cast<Form>(form), sizes, bytes);
  constexpr int turns = 9;
  std::vector<Contender *> working;
  for (Contender &contender : contenders) {
    if (Status status = contender.warmUp(); status.failed())
      std::cout << contender.name << ": " << status.message() << "\n";
    else
      working.push_back(&contender);
  }
  for (int turn = 0; turn < turns; ++turn)
    for (Contender *contender : working)
      contender->rates.push_back(contender->measure(5));
  for (Contender *contender : working) {
    std::vector<double> ofNewLengths;
    for (int64_t turn = 1; turn <= turns; ++turn)
      ofNewLengths.push_back(contender->measureHost(
          std::max<int64_t>(sizes[1] - turn * (sizes[1] / 11) - turn, 2)));
    std::cout << contender->name << ": " << getMedian(contender->rates)
              << " TFLOP/s; host: " << contender->firstCall * 1e3
              << " ms at first, " << getMedian(ofNewLengths) * 1e3
              << " ms for a new length (at most "
              << std::ranges::max(ofNewLengths) * 1e3 << ")\n";
  }
  return working.size() == contenders.size() ? 0 : 1;
}
