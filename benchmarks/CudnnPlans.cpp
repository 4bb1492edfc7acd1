//===- CudnnPlans.cpp - The host's time for a new length ------------------===//
//
// The real cuDNN plans one rank's share of MiniMax-H3 for a described H100, in
// turns with an empty kernel cache and with one that has seen other lengths.
//
//===----------------------------------------------------------------------===//

#include "../test/cuda/AbsentH100.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

/// In milliseconds.
static double timePlan(int64_t rows, CudnnKernelCache &cache) {
  Shape sizes{1, rows, 7, 128};
  auto start = std::chrono::steady_clock::now();
  Result<CudnnGraph> graph = CudnnGraph::build(
      getCudnnProblem(describeAttention(DType::BF16, sizes, sizes)), absentH100,
      cache);
  std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - start;
  if (graph.failed()) {
    std::fprintf(stderr, "error: %s\n", graph.status().message().c_str());
    std::exit(1);
  }
  return time.count();
}

// NOLINTNEXTLINE(bugprone-exception-escape): no memory may end it.
int main() {
  constexpr int64_t turns = 11;
  CudnnKernelCache warm;
  timePlan(83, warm);
  std::vector<double> firsts, laters;
  for (int64_t turn = 1; turn <= turns; ++turn) {
    CudnnKernelCache empty;
    firsts.push_back(timePlan(3771 * turn, empty));
    laters.push_back(timePlan(3771 * turn, warm));
  }
  std::ranges::sort(firsts);
  std::ranges::sort(laters);
  std::printf("A new length takes %.2g ms, and %.2g s without the cache\n",
              laters[turns / 2], firsts[turns / 2] / 1000);
}
