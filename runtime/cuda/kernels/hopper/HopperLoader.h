//===- HopperLoader.h - The warp that plans and loads -----------*- C++ -*-===//
//
// It alone knows of documents, windows, grouped heads and the key mask. The
// groups see tiles, a range of keys for each query, and a bit for each key.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERLOADER_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERLOADER_H

#include "HopperQueues.h"

namespace seqpar::runtime::cuda {

template <int Channels>
class HopperLoader {
public:
  SIMT_INLINE explicit HopperLoader(const HopperParameters &parameters)
      : parameters(parameters), p(parameters.attention) {}

  SIMT_INLINE void run();

private:
  using Tiling = HopperTiling<Channels>;
  using Note = TaskNote<Tiling::queries>;
  using Keys = KeyNote<Tiling::keys>;

  struct Tile {
    SIMT_INLINE bool isEmpty() const { return first < 0; }
    /// Of key 32 * word + lane.
    SIMT_INLINE bool isPresent(int word) const {
      return (absent >> word & 1) == 0;
    }

    int first;
    uint32_t absent;
  };

  SIMT_INLINE void plan(Note &note, uint32_t index) const;
  SIMT_INLINE Tile findTile(const Note &note, int first) const;
  SIMT_INLINE void loadTask(const Note &note, Tile tile);
  SIMT_INLINE void loadKeys(const Note &note, Tile tile, bool isLast);
  SIMT_INLINE void loadValues(const Note &note, Tile tile);
  SIMT_INLINE void prefetchEarlier(const Task &task) const;

  SIMT_INLINE void handOverTask(Note &note, typename Note::Kind kind) {
    uint64_t &filled = cursors.tasks.handOver();
    if (lane == 0) {
      note.kind = kind;
      simt::arrive(filled);
    }
  }

  const HopperParameters &parameters;
  const AttentionParameters &p;
  HopperShared<Channels> &shared = HopperShared<Channels>::get();
  Cursors<Channels> cursors{shared};
  const int lane = getLane();
  uint32_t clearingParity = 0;
};

template <int Channels>
SIMT_INLINE void HopperLoader<Channels>::plan(Note &note,
                                              uint32_t index) const {
  Task task(p, Tiling::queries, index);
  if (lane == 0) {
    note.task = task;
    note.keyHead = static_cast<uint32_t>(p.headPhase + task.head) /
                   static_cast<uint32_t>(p.headsPerKey);
  }
  simt::syncWarp();
  SIMT_DONT_UNROLL
  for (int row = lane; row < Tiling::queries; row += warpThreads)
    note.ranges[row] = getVisibleKeys(
        p,
        note.task.first + (row < note.task.count ? row : note.task.count - 1));
  simt::syncWarp();
}

/// Returns the next tile from `first` on that has a key, or an empty one.
template <int Channels>
SIMT_INLINE auto HopperLoader<Channels>::findTile(const Note &note,
                                                  int first) const -> Tile {
  const auto *mask = static_cast<const uint8_t *>(p.keyMask.data);
  for (int end = note.ranges[Tiling::queries - 1].end; first < end;
       first += Tiling::keys) {
    uint32_t absent = 0;
    SIMT_UNROLL
    for (int word = 0; word < Keys::words; ++word)
      absent |= uint32_t{first + word * warpThreads + lane >= end} << word;
    if (!mask)
      return {first, absent};
    // With `Task::hasKey`, each load would wait for the one before.
    const uint8_t *ofSample = mask + note.task.batch * p.keyMask.batch;
    SIMT_UNROLL
    for (int word = 0; word < Keys::words; ++word) {
      int key = first + word * warpThreads + lane;
      key = key < end ? key : first;
      absent |= uint32_t{ofSample[key * p.keyMask.row] == 0} << word;
    }
    if (simt::ballot(absent != (1U << Keys::words) - 1) != 0)
      return {first, absent};
  }
  return {-1, 0};
}

template <int Channels>
SIMT_INLINE void HopperLoader<Channels>::loadKeys(const Note &note, Tile tile,
                                                  bool isLast) {
  bool needsMask = simt::ballot(tile.absent != 0) != 0 || !(p.scale > 0) ||
                   tile.first < note.ranges[Tiling::queries - 1].begin ||
                   tile.first + Tiling::keys > note.ranges[0].end;
  uint32_t slot = cursors.keys.waitUntilFree();
  Keys &keys = shared.keyNotes[slot];
  if (needsMask) {
    SIMT_UNROLL
    for (int word = 0; word < Keys::words; ++word)
      if (uint32_t bits = simt::ballot(tile.isPresent(word)); lane == 0)
        keys.present[word] = bits;
  }
  uint64_t &filled = cursors.keys.handOver();
  if (lane == 0) {
    keys.flags =
        (isLast ? Keys::isLast : 0) | (needsMask ? Keys::needsMask : 0);
    keys.first = tile.first;
    shared.keys[slot].load(parameters.key, tile.first, note.keyHead,
                           note.task.batch, filled);
  }
}

/// A weight of zero would not keep a hidden NaN out, so absent rows become
/// zero. The copy engine sees to those past the last key.
template <int Channels>
SIMT_INLINE void HopperLoader<Channels>::loadValues(const Note &note,
                                                    Tile tile) {
  int rowsLeft = static_cast<int>(p.keys) - tile.first;
  uint32_t toClear = 0;
  SIMT_UNROLL
  for (int word = 0; word < Keys::words; ++word)
    if (word * warpThreads + lane < rowsLeft)
      toClear |= tile.absent & 1U << word;
  bool clears = simt::ballot(toClear != 0) != 0;

  auto &values = shared.values[cursors.values.waitUntilFree()];
  uint64_t &filled = cursors.values.handOver();
  if (lane == 0)
    values.load(parameters.value, tile.first, note.keyHead, note.task.batch,
                clears ? shared.valuesToClear : filled);
  if (!clears)
    return;
  simt::waitForPhase(shared.valuesToClear, clearingParity);
  clearingParity ^= 1;
  for (int row = lane; toClear != 0; row += warpThreads, toClear >>= 1)
    if ((toClear & 1) != 0)
      values.clearRow(row);
  simt::publishStores();
  simt::syncWarp();
  if (lane == 0)
    simt::arrive(filled);
}

template <int Channels>
SIMT_INLINE void
HopperLoader<Channels>::prefetchEarlier(const Task &task) const {
  const auto *earlier = static_cast<const float *>(p.earlierOutput.data);
  if (!earlier)
    return;
  SIMT_DONT_UNROLL
  for (int query = lane; query < task.count; query += warpThreads) {
    simt::prefetch(&task.getLogSumExp(p.earlierLogSumExp, query));
    const float *row = earlier + task.locateQuery(p.earlierOutput, query);
    SIMT_UNROLL
    for (int channel = 0; channel < Channels; channel += 32)
      if (channel < p.valueChannels)
        simt::prefetch(row + channel);
  }
}

/// Keys run a tile ahead of values, which is the order of their use.
template <int Channels>
SIMT_INLINE void HopperLoader<Channels>::loadTask(const Note &note, Tile tile) {
  const Task &task = note.task;
  cursors.queries.waitUntilFree();
  if (uint64_t &filled = cursors.queries.handOver(); lane == 0)
    shared.queries.load(parameters.query, task.first, task.head, task.batch,
                        filled);
  for (Tile previous{-1, 0};;) {
    Tile next = tile;
    if (!tile.isEmpty()) {
      next = findTile(note, tile.first + Tiling::keys);
      loadKeys(note, tile, next.isEmpty());
      if (next.isEmpty())
        prefetchEarlier(task);
    }
    if (!previous.isEmpty())
      loadValues(note, previous);
    if (tile.isEmpty())
      return;
    previous = tile;
    tile = next;
  }
}

template <int Channels>
SIMT_INLINE void HopperLoader<Channels>::run() {
  for (uint32_t index = simt::getBlock(); index < parameters.tasks;) {
    Note &note = shared.taskNotes[cursors.tasks.waitUntilFree()];
    plan(note, index);
    Tile tile = findTile(note, note.ranges[0].begin);
    if (!tile.isEmpty()) {
      handOverTask(note, Note::HasKeys);
      loadTask(note, tile);
    } else if (!isInPlace(p)) {
      handOverTask(note, Note::HasNoKeys);
    }
    // Each task draws once, so the counter ends where it began.
    if (lane == 0)
      index = simt::getNumBlocks() +
              simt::countAtomically(parameters.counter, parameters.tasks - 1);
    index = simt::broadcast(index);
  }
  handOverTask(shared.taskNotes[cursors.tasks.waitUntilFree()], Note::Stop);
}

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERLOADER_H
