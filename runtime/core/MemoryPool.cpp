//===- MemoryPool.cpp - Device memory that forwards reuse -----------------===//

#include "core/MemoryPool.h"

#include <algorithm>
#include <bit>

using namespace seqpar::runtime;

/// Rounds up by at most an eighth, so that near sizes share blocks. The result
/// is a multiple of a cache line, and never zero: buffer ownership in compiled
/// code tells buffers apart by their addresses.
static size_t getBlockSize(size_t bytes) {
  constexpr size_t cacheLine = 64;
  size_t step = std::max(cacheLine, std::bit_floor(bytes) / 8);
  return std::max(step, (bytes + step - 1) / step * step);
}

MemoryPool::~MemoryPool() {
  for (auto [data, size] : liveBlocks)
    freeBlock(data);
  freeIdleBlocks(/*evenIfUsed=*/true);
}

Result<void *> MemoryPool::allocate(std::span<const int64_t> sizes,
                                    int64_t elementBytes) {
  std::optional<int64_t> bytes = countBytes(sizes, elementBytes);
  if (!bytes)
    return failure("a tensor cannot have the shape [", join(sizes), "]");
  size_t size = getBlockSize(*bytes);

  void *data = nullptr;
  auto idle = idleBlocks.lower_bound(size);
  if (idle != idleBlocks.end() && idle->first / 2 < size) {
    size = idle->first;
    data = idle->second.data;
    idleBlocks.erase(idle);
  } else {
    data = allocateBlock(size);
  }
  if (!data) {
    freeIdleBlocks(/*evenIfUsed=*/true);
    data = allocateBlock(size);
  }
  if (!data)
    return failure("out of memory for a tensor of shape ", formatShape(sizes),
                   " (", *bytes, " bytes)");
  liveBlocks.emplace(data, size);
  if (poison)
    poison(data, size);
  return data;
}

void MemoryPool::release(void *data) {
  auto live = liveBlocks.find(data);
  if (live == liveBlocks.end())
    return;
  // First among its size, since it is the likeliest to be in the cache.
  idleBlocks.emplace_hint(idleBlocks.lower_bound(live->second), live->second,
                          IdleBlock{data, true});
  liveBlocks.erase(live);
}

void MemoryPool::recycle() {
  while (!liveBlocks.empty())
    release(liveBlocks.begin()->first);
  freeIdleBlocks(/*evenIfUsed=*/false);
  for (auto &[size, block] : idleBlocks)
    block.wasUsed = false;
}

void MemoryPool::abandon() { liveBlocks.clear(); }

void MemoryPool::freeIdleBlocks(bool evenIfUsed) {
  std::erase_if(idleBlocks, [&](const auto &entry) {
    if (entry.second.wasUsed && !evenIfUsed)
      return false;
    freeBlock(entry.second.data);
    return true;
  });
}

Scratch::~Scratch() {
  for (void *block : blocks)
    pool.release(block);
}

Result<Tensor> Scratch::allocate(DType dtype, Shape sizes) {
  SEQPAR_LET(data, pool.allocate(sizes, getByteWidth(dtype)));
  blocks.push_back(data);
  return Tensor::contiguous(data, dtype, std::move(sizes));
}
