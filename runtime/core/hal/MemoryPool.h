//===- MemoryPool.h - Device memory that forwards reuse ---------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_MEMORYPOOL_H
#define SEQPAR_RUNTIME_CORE_HAL_MEMORYPOOL_H

#include "core/base/Tensor.h"

#include <functional>
#include <memory>
#include <unordered_map>

namespace seqpar::runtime {

/// Keeps memory alive. It must not outlive its device.
using Memory = std::shared_ptr<std::byte>;

/// Where a pool gets its blocks.
struct Allocator {
  enum class Owner : uint8_t {
    /// A result keeps its block from being reused until it is dropped.
    Pool,
    /// A result takes its block out of the pool.
    Caller,
    /// The same, and the pool keeps no block between forwards, since the
    /// caller has other uses for them and gets them back cheaply.
    CachingCaller
  };

  /// Returns memory that is aligned to 64 bytes, or null if there is none.
  std::function<Memory(size_t bytes)> allocate;
  Owner owner = Owner::Pool;
};

/// Owns every block that it hands out, so code that fails half-way leaks
/// nothing. A forward that repeats the one before gets the same blocks, and
/// allocates none. Not thread-safe.
class MemoryPool {
public:
  explicit MemoryPool(Allocator allocator) : allocator(std::move(allocator)) {}
  MemoryPool(const MemoryPool &) = delete;
  MemoryPool &operator=(const MemoryPool &) = delete;

  void setAllocator(Allocator other) { allocator = std::move(other); }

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

  /// Returns the whole block that `bytes` lie in, which is not reused while
  /// that lives. Returns null if they lie in none of the pool's own, or would
  /// leave most of it unused.
  Memory share(std::span<const std::byte> bytes);

  /// Takes back all blocks but the shared, and frees those that the last
  /// `numForwards` forwards did not use. So the pool follows the size of recent
  /// forwards.
  void beginForward(size_t numForwards = 1);
  void endForward();

  /// Frees all blocks. The shared live on.
  void clear();

  /// Never reuses or frees any block so far, because a transfer that cannot be
  /// cancelled may still write it.
  void abandon();

private:
  struct Block {
    Memory memory;
    size_t size;
    bool isLive = false;
    /// The number of the last forward that used it.
    uint64_t lastForward = 0;
    /// Orders the blocks within that forward.
    uint64_t firstUse = 0;
  };

  Block *takeIdleBlock(size_t size);
  void freeIdleBlocks(uint64_t usedBefore);

  Allocator allocator;
  std::function<void(void *, size_t)> poison;
  bool hasExactSizes = false;
  std::unordered_map<void *, Block> blocks;
  /// By size, and among equals the last released first.
  std::vector<Block *> idleBlocks;
  uint64_t forward = 1;
  uint64_t numFirstUses = 0;
};

/// Takes memory from the C library.
Allocator getHostAllocator();

/// Views, and the memory behind each.
struct HeldTensors {
  std::vector<Tensor> tensors;
  std::vector<Memory> memory;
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
