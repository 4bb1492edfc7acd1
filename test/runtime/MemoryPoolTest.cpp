//===- MemoryPoolTest.cpp - Reusing and releasing memory ------------------===//

#include "core/hal/MemoryPool.h"
#include "Support.h"

#include <random>
#include <set>

using namespace seqpar::runtime;

namespace {
class MemoryPoolTest : public testing::Test {
protected:
  void TearDown() override {
    pool.reset();
    for (void *block : std::exchange(blocks, {}))
      std::free(block);
  }

  void *allocate(int64_t bytes) { return *pool->allocate(Shape{bytes}, 1); }

  /// What the pool has taken from the system and not given back.
  static inline std::set<void *> blocks;

  static Memory take(size_t bytes) {
    if (bytes > 1 << 20)
      return nullptr;
    void *block = *blocks.insert(std::aligned_alloc(64, bytes)).first;
    return {static_cast<std::byte *>(block), [](void *data) {
              blocks.erase(data);
              std::free(data);
            }};
  }

  Memory share(void *data, size_t bytes) {
    return pool->share({static_cast<std::byte *>(data), bytes});
  }

  std::unique_ptr<MemoryPool> pool =
      std::make_unique<MemoryPool>(Allocator{take});
};
} // namespace

TEST_F(MemoryPoolTest, EmptyArraysHaveDistinctAddresses) {
  EXPECT_NE(allocate(0), allocate(0));
}

TEST_F(MemoryPoolTest, ReleasedBlockIsReused) {
  void *first = allocate(1000);
  pool->release(first);
  EXPECT_EQ(allocate(990), first);
}

TEST_F(MemoryPoolTest, FollowsTheSizeOfRecentForwards) {
  for (int64_t bytes = 100; bytes < 1 << 19; bytes *= 3) {
    pool->beginForward();
    allocate(bytes);
    EXPECT_LE(blocks.size(), 2U);
  }
}

TEST_F(MemoryPoolTest, KeepsTheBlocksOfUsersThatTakeTurns) {
  std::set<void *> seen;
  for (int64_t bytes : {100, 10000, 100, 10000}) {
    pool->beginForward(2);
    seen.insert(allocate(bytes));
    EXPECT_EQ(blocks, seen);
  }
  EXPECT_EQ(seen.size(), 2U);
}

TEST_F(MemoryPoolTest, SharedBlockIsReusedOnlyOnceItIsDropped) {
  void *data = allocate(1000);
  EXPECT_EQ(share(data, 10), nullptr);
  Memory result = share(data, 1000);
  EXPECT_EQ(result.get(), data);
  EXPECT_EQ(share(data, 1000), nullptr);
  pool->beginForward();
  EXPECT_NE(allocate(1000), data);
  result.reset();
  pool->beginForward(2);
  EXPECT_THAT((std::array{allocate(1000), allocate(1000)}),
              testing::Contains(data));
}

TEST_F(MemoryPoolTest, CachingCallerGetsAllButTheResultsBack) {
  pool->setAllocator({take, Allocator::Owner::CachingCaller});
  allocate(100);
  Memory result = share(allocate(100), 100);
  pool->endForward();
  EXPECT_THAT(blocks, testing::ElementsAre(result.get()));
  result.reset();
  EXPECT_THAT(blocks, testing::IsEmpty());
}

TEST_F(MemoryPoolTest, FreesWhatWasNeverReleased) {
  allocate(100);
  pool.reset();
  EXPECT_THAT(blocks, testing::IsEmpty());
}

TEST_F(MemoryPoolTest, AbandonedBlockIsNeitherReusedNorFreed) {
  void *inFlight = allocate(100);
  pool->abandon();
  pool->release(inFlight);
  EXPECT_NE(allocate(100), inFlight);
  pool.reset();
  EXPECT_THAT(blocks, testing::ElementsAre(inFlight));
}

TEST_F(MemoryPoolTest, ImpossibleSizesAreErrors) {
  EXPECT_THAT(pool->allocate(Shape{2, -1}, 4), FailsWith("[2, -1]"));
  EXPECT_THAT(pool->allocate(Shape{1LL << 40, 1LL << 40}, 4),
              FailsWith("cannot have the shape"));
  EXPECT_THAT(pool->allocate(Shape{1 << 20}, 4), FailsWith("out of memory"));
}

TEST_F(MemoryPoolTest, RepeatedForwardGetsTheSameBlocks) {
  auto runForward = [&](unsigned seed) {
    std::minstd_rand generator(seed);
    std::vector<void *> live;
    for (size_t i = 0; i < 300; ++i) {
      live.push_back(allocate(static_cast<int64_t>(generator() % 20000)));
      if (i % 5 == 0)
        continue;
      std::swap(live.back(), live[generator() % live.size()]);
      pool->release(live.back());
      live.pop_back();
    }
  };
  // Each begins with the blocks that another has left.
  for (unsigned seed = 1; seed < 20; ++seed) {
    runForward(seed);
    pool->beginForward();
    std::set<void *> first = blocks;
    runForward(seed);
    EXPECT_EQ(blocks, first);
    pool->beginForward();
  }
}
