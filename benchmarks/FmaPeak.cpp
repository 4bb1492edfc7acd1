//===- FmaPeak.cpp - The GFLOP/s that one core can reach in f32 -----------===//

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#ifdef __AVX512F__
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Vector = float __attribute__((vector_size(lanes * sizeof(float))));

/// Enough to hide the latency, and few enough for 16 registers.
constexpr int chains = 12;

static double measure() {
  constexpr int steps = 1 << 22;
  volatile float unknown = 0.5F;
  Vector factor = Vector{} + unknown;
  std::array<Vector, chains> sums{};
  for (Vector &sum : sums)
    sum += unknown;
  auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < steps; ++step)
#pragma GCC unroll 12
    for (Vector &sum : sums)
      sum = sum * factor + factor;
  for (Vector &sum : sums)
    for (int lane = 0; lane < lanes; ++lane)
      unknown = sum[lane];
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return 2.0 * lanes * chains * steps / time.count() / 1e9;
}

int main() {
  std::printf("%.1f\n", std::max({measure(), measure(), measure(), measure(),
                                  measure()}));
}
