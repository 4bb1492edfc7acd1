//===- MemoryPool.cpp - Device memory that forwards reuse -----------------===//

#include "core/hal/MemoryPool.h"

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
  for (auto &[data, block] : blocks)
    freeBlock(data);
}

/// Blocks that this forward has not used are the last resort, and come in the
/// order in which the forward before first used them. So a forward that repeats
/// that one makes all the same choices.
MemoryPool::Block *MemoryPool::takeIdleBlock(size_t size) {
  size_t largest = hasExactSizes ? size : 2 * size - 1;
  auto chosen = idleBlocks.end();
  for (auto it = std::ranges::lower_bound(idleBlocks, size, {}, &Block::size);
       it != idleBlocks.end() && (*it)->size <= largest; ++it) {
    if ((*it)->wasUsed) {
      chosen = it;
      break;
    }
    if (chosen == idleBlocks.end() || (*it)->firstUse < (*chosen)->firstUse)
      chosen = it;
  }
  if (chosen == idleBlocks.end())
    return nullptr;
  Block *block = *chosen;
  idleBlocks.erase(chosen);
  return block;
}

Result<void *> MemoryPool::allocate(std::span<const int64_t> sizes,
                                    int64_t elementBytes) {
  std::optional<int64_t> bytes = countBytes(sizes, elementBytes);
  if (!bytes)
    return failure("a tensor cannot have the shape [", join(sizes), "]");
  size_t size =
      hasExactSizes ? std::max<size_t>(*bytes, 1) : getBlockSize(*bytes);
  Block *block = takeIdleBlock(size);
  if (!block) {
    void *data = allocateBlock(size);
    if (!data) {
      freeIdleBlocks(/*evenIfUsed=*/true);
      data = allocateBlock(size);
    }
    if (!data)
      return failure("out of memory for a tensor of shape ", formatShape(sizes),
                     " (", *bytes, " bytes)");
    block = &(blocks[data] = {data, size});
  }
  block->isLive = true;
  if (!std::exchange(block->wasUsed, true))
    block->firstUse = ++numFirstUses;
  if (poison)
    poison(block->data, block->size);
  return block->data;
}

void MemoryPool::release(void *data) {
  auto found = blocks.find(data);
  if (found == blocks.end() || !std::exchange(found->second.isLive, false))
    return;
  if (poison)
    poison(data, found->second.size);
  // First among its size, since it is the likeliest to be in the cache.
  idleBlocks.insert(std::ranges::lower_bound(idleBlocks, found->second.size, {},
                                             &Block::size),
                    &found->second);
}

void MemoryPool::recycle(std::span<const void *const> inUse) {
  for (auto &[data, block] : blocks) {
    auto isInside = [&block = block](const void *address) {
      return reinterpret_cast<uintptr_t>(address) -
                 reinterpret_cast<uintptr_t>(block.data) <
             block.size;
    };
    if (block.isLive && std::ranges::none_of(inUse, isInside))
      release(data);
  }
  freeIdleBlocks(/*evenIfUsed=*/false);
  for (Block *block : idleBlocks)
    block->wasUsed = false;
}

void MemoryPool::abandon() {
  std::erase_if(blocks, [](const auto &entry) { return entry.second.isLive; });
}

void MemoryPool::freeIdleBlocks(bool evenIfUsed) {
  std::erase_if(idleBlocks, [&](const Block *block) {
    if (block->wasUsed && !evenIfUsed)
      return false;
    void *data = block->data;
    freeBlock(data);
    blocks.erase(data);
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
