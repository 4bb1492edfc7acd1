//===- ThreadsTest.cpp - What threads may not change on the CPU -----------===//

#include "PlainAttention.h"
#include "cpu/CpuDevice.h"

#include <atomic>

using namespace seqpar::runtime;

TEST(Threads, ChangeNoBitOfAttention) {
  Problem problem({.queries = 500, .keys = 500, .channels = 16});
  auto run = [&](int threads) {
    CpuDevice device(threads);
    return attendInParts(device, problem.attention, {0, 200, 350, 500},
                         {2, 0, 1});
  };
  EXPECT_EQ(run(1), run(3));
  problem.attention.masks.isCausal = true;
  problem.setDocuments({0, 130, 300, 500});
  EXPECT_EQ(run(1), run(4));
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
