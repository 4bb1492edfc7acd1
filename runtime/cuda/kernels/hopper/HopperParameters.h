//===- HopperParameters.h - What the host passes on Hopper ------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERPARAMETERS_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERPARAMETERS_H

#include "../Parameters.h"

namespace seqpar::runtime::cuda {

/// As `CUtensorMap`: channels, rows, heads and batch of one operand.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

struct HopperParameters {
  /// Without keys, none is read.
  TensorMap query, key, value;
  AttentionParameters attention;
  /// Hands out tasks. It is zero before a launch and after it.
  uint32_t *counter;
  uint32_t tasks;
};

constexpr int groupThreads = 4 * warpThreads;
constexpr int groupQueries = 64;

/// The swizzle spans 128 bytes, so a tile is kept as slabs of 64 channels.
constexpr int slabChannels = 64;
constexpr int slabRowBytes = 2 * slabChannels;

/// The shape of a block, for heads padded to `Channels`.
template <int Channels>
struct HopperTiling {
  /// Warpgroups that compute. One more loads. Small heads have more softmax for
  /// each product, and room in the registers for a third group to hide it.
  static constexpr int groups = Channels == 64 ? 3 : 2;
  static constexpr int threads = (groups + 1) * groupThreads;
  static constexpr int queries = groups * groupQueries;
  static constexpr int keys = 128;
  static constexpr int stages = 2;
  /// Together, no more than the block has at its launch.
  static constexpr int loaderRegisters = groups == 2 ? 40 : 32;
  static constexpr int groupRegisters = groups == 2 ? 232 : 160;
  /// Queries, keys and values, and then the notes and barriers.
  static constexpr int sharedBytes =
      (queries + 2 * stages * keys) * Channels * 2 + (groups + 1) * 1024;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_HOPPER_HOPPERPARAMETERS_H
