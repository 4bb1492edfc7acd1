//===- MemoryPool.cpp - Device memory that forwards reuse -----------------===//
//
// A released block goes to a list of idle ones, sorted by size. A request takes
// an idle block that is less than twice as large as it needs, and asks the
// allocator only if there is none. Blocks are never split or joined. Idle ones
// are freed when recent forwards have not used them, or when the allocator has
// run out. So the calls of the allocator, which are slow on a GPU, end once the
// forwards repeat.
//
//===----------------------------------------------------------------------===//

#include "core/hal/MemoryPool.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>

using namespace seqpar::runtime;

static constexpr size_t cacheLine = 64;

/// Rounds up by at most an eighth, so that near sizes share blocks. The result
/// is a multiple of a cache line, and never zero: buffer ownership in compiled
/// code tells buffers apart by their addresses.
static size_t getBlockSize(size_t bytes) {
  size_t step = std::max(cacheLine, std::bit_floor(bytes) / 8);
  return std::max(step, (bytes + step - 1) / step * step);
}

Allocator seqpar::runtime::getHostAllocator() {
  return {[](size_t bytes) {
    void *data = nullptr;
    return posix_memalign(&data, cacheLine, bytes) == 0
               ? Memory(static_cast<std::byte *>(data), std::free)
               : nullptr;
  }};
}

/// Blocks that this forward has not used are the last resort, and come in the
/// order in which the forward before first used them. So a forward that repeats
/// that one makes all the same choices.
MemoryPool::Block *MemoryPool::takeIdleBlock(size_t size) {
  size_t largest = hasExactSizes ? size : 2 * size - 1;
  auto chosen = idleBlocks.end();
  for (auto it = std::ranges::lower_bound(idleBlocks, size, {}, &Block::size);
       it != idleBlocks.end() && (*it)->size <= largest; ++it) {
    if ((*it)->lastForward == forward) {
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
    Memory memory = allocator.allocate(size);
    if (!memory) {
      freeIdleBlocks(/*usedBefore=*/forward + 1);
      memory = allocator.allocate(size);
    }
    if (!memory)
      return failure("out of memory for a tensor of shape ", formatShape(sizes),
                     " (", *bytes, " bytes)");
    if (reinterpret_cast<uintptr_t>(memory.get()) % cacheLine != 0)
      return failure("the allocator returned memory that is not aligned to ",
                     cacheLine, " bytes");
    block = &blocks[memory.get()];
    *block = {std::move(memory), size};
  }
  block->isLive = true;
  if (std::exchange(block->lastForward, forward) != forward)
    block->firstUse = ++numFirstUses;
  if (poison)
    poison(block->memory.get(), block->size);
  return block->memory.get();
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

Memory MemoryPool::share(std::span<const std::byte> bytes) {
  auto found = std::ranges::find_if(blocks, [&](const auto &entry) {
    return reinterpret_cast<uintptr_t>(bytes.data()) -
               reinterpret_cast<uintptr_t>(entry.first) <
           entry.second.size;
  });
  if (found == blocks.end())
    return nullptr;
  Block &block = found->second;
  if (!block.isLive || block.memory.use_count() > 1 ||
      block.size >= 2 * getBlockSize(bytes.size()))
    return nullptr;
  Memory memory = block.memory;
  if (allocator.owner != Allocator::Owner::Pool)
    blocks.erase(found);
  return memory;
}

void MemoryPool::beginForward(size_t numForwards) {
  for (auto &[data, block] : blocks)
    if (block.memory.use_count() == 1)
      release(data);
  ++forward;
  freeIdleBlocks(forward - std::min<uint64_t>(forward, numForwards));
}

void MemoryPool::endForward() {
  if (allocator.owner == Allocator::Owner::CachingCaller)
    clear();
}

void MemoryPool::clear() {
  idleBlocks.clear();
  blocks.clear();
}

void MemoryPool::abandon() {
  static std::mutex mutex;
  static auto *keptForever = new std::vector<Memory>();
  {
    std::scoped_lock lock(mutex);
    for (auto &[data, block] : blocks)
      keptForever->push_back(block.memory);
  }
  clear();
}

void MemoryPool::freeIdleBlocks(uint64_t usedBefore) {
  std::erase_if(idleBlocks, [&](const Block *block) {
    if (block->lastForward >= usedBefore)
      return false;
    blocks.erase(block->memory.get());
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
