//===- HopperTiles.h - Swizzled tiles and their descriptors -----*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERTILES_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERTILES_H

#include "HopperParameters.h"

#include <Hopper.h>

namespace seqpar::runtime::cuda {

struct alignas(16) Chunk {
  uint32_t words[4];
};

/// Tells the tensor cores where an operand is in shared memory.
class Descriptor {
public:
  SIMT_INLINE Descriptor(const void *start, uint32_t slabBytes)
      : low((simt::getSharedAddress(start) & 0x3FFFF) / 16 | slabBytes / 16
                                                                 << 16) {}

  /// No carry leaves the address, so 32 bits do for the sum.
  SIMT_INLINE uint64_t at(uint32_t bytes) const {
    constexpr uint64_t eightRows = 8 * slabRowBytes / 16, swizzle128 = 1;
    return swizzle128 << 62 | eightRows << 32 | (low + bytes / 16);
  }

private:
  uint32_t low;
};

/// Rows of 16-bit elements. Chunk c of row r of a slab is at c ^ r % 8.
template <int Rows, int Channels>
struct alignas(8 * slabRowBytes) SwizzledTile {
  static constexpr int slabs = Channels / slabChannels;
  static constexpr int slabBytes = Rows * slabRowBytes;

  /// Offsets for `Descriptor::at` to step `step` of 16 along either side.
  static SIMT_INLINE constexpr uint32_t locateChannels(int step) {
    return step / 4 * slabBytes + step % 4 * 32;
  }
  static SIMT_INLINE constexpr uint32_t locateRows(int step) {
    return step * 16 * slabRowBytes;
  }

  /// `firstRow` is a multiple of 8.
  SIMT_INLINE Descriptor describe(int firstRow = 0) const {
    return {chunks[0][firstRow], slabBytes};
  }

  /// One thread calls this, and thereby arrives at `barrier`.
  SIMT_INLINE void load(const TensorMap &map, int row, int head, int batch,
                        uint64_t &barrier) {
    simt::arriveExpecting(barrier, sizeof chunks);
    SIMT_UNROLL
    for (int slab = 0; slab < slabs; ++slab)
      simt::loadBox(chunks[slab], &map, slab * slabChannels, row, head, batch,
                    barrier);
  }

  SIMT_INLINE void clearRow(int row) {
    // In the swizzled order, neighbouring rows write to different banks.
    for (int i = 0; i < slabs * 8; ++i)
      chunks[i / 8][row][(i ^ row) % 8] = {};
  }

  Chunk chunks[slabs][Rows][8];
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERTILES_H
