//===- TimeAttention.cpp - The speed of both attention engines ------------===//

#include "Ranks.h"
#include "core/Scalars.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

using namespace seqpar::runtime;

static constexpr int64_t channels = 128;

namespace {
/// One engine, with operands in bf16.
class Contender {
public:
  Contender(const char *name, cuda::AttentionEngine engine, bool isCausal,
            const Shape &sizes, std::span<std::byte> numbers)
      : name(name), backend(openGpu({.engine = engine})) {
    auto upload = [&] {
      return Tensor::contiguous(
          memory.emplace_back(orExit(backend->getDevice().upload(numbers)))
              .get(),
          DType::BF16, sizes);
    };
    attention = {
        upload(),  upload(), upload(), upload(), 1 / std::sqrt(float{channels}),
        {isCausal}};
  }

  Status warmUp() {
    SEQPAR_TRY(attend(backend->getDevice(), attention));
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
    return operations /
           Seconds(std::chrono::steady_clock::now() - start).count() / 1e12;
  }

  const char *name;
  std::vector<double> rates;

private:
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

  std::array contenders{
      Contender("seqpar", cuda::AttentionEngine::Own, false, sizes, bytes),
      Contender("seqpar, causal", cuda::AttentionEngine::Own, true, sizes,
                bytes),
      Contender("cuDNN", cuda::AttentionEngine::Cudnn, false, sizes, bytes)};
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
    std::ranges::sort(contender->rates);
    std::cout << contender->name << ": " << contender->rates[turns / 2]
              << " TFLOP/s\n";
  }
  return working.size() == contenders.size() ? 0 : 1;
}
