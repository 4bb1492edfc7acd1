//===- TimeAttention.cpp - The speed of both attention engines ------------===//

#include "Ranks.h"
#include "core/base/Scalars.h"

#include <algorithm>
#include <cmath>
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
enum class Form : uint8_t { Plain, Causal, Padded, RingStep };

/// One engine, with operands in bf16.
class Contender {
public:
  Contender(const char *name, cuda::AttentionEngine engine, Form form,
            const Shape &sizes, std::span<std::byte> numbers)
      : name(name), backend(openGpu({.engine = engine})) {
    auto draw = [&] { return upload(DType::BF16, sizes, numbers); };
    attention = {draw(),
                 draw(),
                 draw(),
                 draw(),
                 1 / std::sqrt(float{channels}),
                 {form == Form::Causal}};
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
    double operations =
        (attention.masks.isCausal ? 2.0 : 4.0) * calls *
        static_cast<double>(attention.query.getNumElements() *
                            attention.key.sizes[Attention::Rows]);
    return operations / countSecondsSince(start) / 1e12;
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

  const char *name;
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
  if (argc != 3) {
    std::cerr << "usage: time-attention ROWS HEADS\n";
    return 1;
  }
  Shape sizes{1, std::stoll(argv[1]), std::stoll(argv[2]), channels};
  // Random numbers draw more power than zeros, and so lower the clock.
  std::vector<BFloat16> numbers(sizes[1] * sizes[2] * channels);
  std::mt19937 generator(sizes[1]);
  std::normal_distribution<float> normal;
  std::ranges::generate(numbers, [&] { return BFloat16(normal(generator)); });
  auto bytes = std::as_writable_bytes(std::span(numbers));

  using enum cuda::AttentionEngine;
  std::array contenders{
      Contender("seqpar", Own, Form::Plain, sizes, bytes),
      Contender("seqpar, causal", Own, Form::Causal, sizes, bytes),
      Contender("seqpar, ring step", Own, Form::RingStep, sizes, bytes),
      Contender("cuDNN", Cudnn, Form::Plain, sizes, bytes),
      Contender("cuDNN, causal", Cudnn, Form::Causal, sizes, bytes),
      Contender("cuDNN, padded", Cudnn, Form::Padded, sizes, bytes),
      Contender("cuDNN, ring step", Cudnn, Form::RingStep, sizes, bytes)};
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
