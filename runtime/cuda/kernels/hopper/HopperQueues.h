//===- HopperQueues.h - What the loader hands to the groups -----*- C++ -*-===//
//
// One warp, the loader, fills shared memory for the warpgroups that compute.
// Tasks, queries, keys and values each have a queue, so a tile of keys can be
// replaced while its values are still in use. A slot has two hardware barriers.
// `filled` ends a phase when the loader has arrived and its copy has landed,
// and `freed` when every reading warp has arrived. A wait names a phase only by
// its parity, so each warp counts its own place over two laps of the queue. All
// warps pass the slots in the same order, and so they share no head or tail,
// and the loader can run ahead without a barrier for the whole block.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERQUEUES_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERQUEUES_H

#include "../AttentionCommon.h"
#include "HopperTiles.h"

namespace seqpar::runtime::cuda {

SIMT_INLINE int getLane() {
  return static_cast<unsigned>(simt::getThread()) % warpThreads;
}

/// The barriers of a circular queue, which one warp fills and others read.
template <int Slots>
struct Queue {
  SIMT_INLINE void init(int readingWarps) {
    for (int slot = 0; slot < Slots; ++slot) {
      simt::initBarrier(filled[slot], 1);
      simt::initBarrier(freed[slot], readingWarps);
    }
  }

  uint64_t filled[Slots], freed[Slots];
};

/// The place of one warp in a queue.
template <int Slots>
class Cursor {
public:
  SIMT_INLINE explicit Cursor(Queue<Slots> &queue) : queue(queue) {}

  SIMT_INLINE uint32_t getSlot() const { return place % Slots; }

  /// On the first lap, this asks for the phase before the first, which counts
  /// as ended.
  SIMT_INLINE uint32_t waitUntilFree() const {
    simt::waitForPhase(queue.freed[getSlot()], getLap() ^ 1);
    return getSlot();
  }

  /// Moves on, and returns where one lane is to arrive for the slot just left.
  SIMT_INLINE uint64_t &handOver() {
    simt::syncWarp();
    return queue.filled[advance()];
  }

  SIMT_INLINE uint32_t waitUntilFilled() const {
    simt::waitForPhase(queue.filled[getSlot()], getLap());
    return getSlot();
  }

  SIMT_INLINE void release() {
    simt::syncWarp();
    uint64_t &freed = queue.freed[advance()];
    if (getLane() == 0)
      simt::arrive(freed);
  }

private:
  SIMT_INLINE uint32_t getLap() const { return place / Slots % 2; }

  SIMT_INLINE uint32_t advance() {
    uint32_t slot = getSlot();
    place = (place + 1) % (2 * Slots);
    return slot;
  }

  Queue<Slots> &queue;
  uint32_t place = 0;
};

template <int Queries>
struct TaskNote {
  enum Kind : uint8_t { HasKeys, HasNoKeys, Stop };

  Task task;
  /// Rows past the last query repeat its range.
  NarrowKeyRange ranges[Queries];
  int32_t keyHead;
  Kind kind;
};

/// Travels with a tile of keys.
template <int Keys>
struct KeyNote {
  static constexpr int words = Keys / 32;
  static constexpr uint32_t isLast = 1, needsMask = 2;

  uint32_t flags;
  int32_t first;
  /// A bit for each key that the task may see.
  uint32_t present[words];
};

template <int Channels>
struct HopperShared {
  using Tiling = HopperTiling<Channels>;
  using QueryTile = SwizzledTile<Tiling::queries, Channels>;
  using KeyTile = SwizzledTile<Tiling::keys, Channels>;

  static SIMT_INLINE HopperShared &get() {
    static_assert(sizeof(HopperShared) == Tiling::sharedBytes);
    return *reinterpret_cast<HopperShared *>(simt::getSwizzledMemory());
  }

  SIMT_INLINE void init() {
    constexpr int warps = Tiling::groups * groupThreads / warpThreads;
    taskQueue.init(warps);
    queryQueue.init(warps);
    keyQueue.init(warps);
    valueQueue.init(warps);
    simt::initBarrier(valuesToClear, 1);
    simt::publishStores();
  }

  QueryTile queries;
  KeyTile keys[Tiling::stages], values[Tiling::stages];
  TaskNote<Tiling::queries> taskNotes[2];
  KeyNote<Tiling::keys> keyNotes[Tiling::stages];

  Queue<2> taskQueue;
  Queue<1> queryQueue;
  Queue<Tiling::stages> keyQueue, valueQueue;
  /// Where values land that the loader must see before the groups do.
  uint64_t valuesToClear;
};

/// The places of one warp in all the queues.
template <int Channels>
struct Cursors {
  SIMT_INLINE explicit Cursors(HopperShared<Channels> &shared)
      : tasks(shared.taskQueue), queries(shared.queryQueue),
        keys(shared.keyQueue), values(shared.valueQueue) {}

  Cursor<2> tasks;
  Cursor<1> queries;
  Cursor<HopperTiling<Channels>::stages> keys, values;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERQUEUES_H
