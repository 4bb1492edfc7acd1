//===- MemoryPool.h - Device memory that forwards reuse ---------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_MEMORYPOOL_H
#define SEQPAR_RUNTIME_CORE_HAL_MEMORYPOOL_H

#include "core/base/Tensor.h"

#include <functional>
#include <unordered_map>

namespace seqpar::runtime {

/// Owns every block that it hands out, so code that fails half-way leaks
/// nothing. A forward that repeats the one before gets the same blocks, and
/// allocates none. Not thread-safe.
class MemoryPool {
public:
  /// Returns null if there is no memory.
  using AllocateFn = std::function<void *(size_t bytes)>;
  using FreeFn = std::function<void(void *block)>;

  MemoryPool(AllocateFn allocateBlock, FreeFn freeBlock)
      : allocateBlock(std::move(allocateBlock)),
        freeBlock(std::move(freeBlock)) {}
  MemoryPool(const MemoryPool &) = delete;
  MemoryPool &operator=(const MemoryPool &) = delete;
  ~MemoryPool();

  /// Has `fill` write each block as it is handed out and as it comes back.
  /// Tests use this to make a read of undefined or freed memory show.
  void setPoison(std::function<void(void *block, size_t bytes)> fill) {
    poison = std::move(fill);
  }

  /// Has each block end where its tensor does, so that a checker of the
  /// device's memory sees an overrun.
  void keepSizesExact() { hasExactSizes = true; }

  Result<void *> allocate(std::span<const int64_t> sizes, int64_t elementBytes);
  void release(void *data);

  /// Takes back all blocks, and frees those that no one has used since the last
  /// call, so that the pool follows the size of recent forwards. Blocks that
  /// hold an address of `inUse` stay.
  void recycle(std::span<const void *const> inUse = {});

  /// Never reuses or frees a block that was handed out so far, because a
  /// transfer that cannot be cancelled may still write it.
  void abandon();

private:
  struct Block {
    void *data;
    size_t size;
    bool isLive = false;
    /// Since the last `recycle`.
    bool wasUsed = false;
    /// Orders the blocks within the last forward that used them.
    uint64_t firstUse = 0;
  };

  Block *takeIdleBlock(size_t size);
  void freeIdleBlocks(bool evenIfUsed);

  AllocateFn allocateBlock;
  FreeFn freeBlock;
  std::function<void(void *, size_t)> poison;
  bool hasExactSizes = false;
  std::unordered_map<void *, Block> blocks;
  /// By size, and among equals the last released first.
  std::vector<Block *> idleBlocks;
  uint64_t numFirstUses = 0;
};

/// Temporary tensors that return to the pool together.
class Scratch {
public:
  explicit Scratch(MemoryPool &pool) : pool(pool) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch();

  /// Returns a contiguous tensor of undefined contents.
  Result<Tensor> allocate(DType dtype, Shape sizes);

private:
  MemoryPool &pool;
  absl::InlinedVector<void *, 8> blocks;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_MEMORYPOOL_H
