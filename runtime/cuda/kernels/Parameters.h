//===- Parameters.h - What the host passes to each kernel -------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELS_PARAMETERS_H
#define SEQPAR_RUNTIME_CUDA_KERNELS_PARAMETERS_H

#include "core/hal/KeyRange.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not for device code.

namespace seqpar::runtime::cuda {

constexpr int warpThreads = 32;

/// For kernels whose threads each take elements on their own.
constexpr int flatThreads = 256;

struct CopyParameters {
  static constexpr int maxLoops = 6;

  const void *source;
  void *target;
  /// Innermost first. Strides count units.
  int64_t sizes[maxLoops];
  int64_t sourceStrides[maxLoops];
  int64_t targetStrides[maxLoops];
  int64_t count;
  int32_t numLoops;
  /// A power of two up to 16, or 0 to convert floats from `from` to `to`.
  int32_t unitBytes;
  DType from;
  DType to;
};

struct StoreParameters {
  uint8_t *target;
  uint64_t bits;
  int64_t bytes;
};

struct ReduceParameters {
  const void *parts;
  void *output;
  int64_t rows;
  int64_t count;
  /// One of the ABI's `SeqparReduce` constants.
  int32_t reduction;
  DType type;
};

/// `Product`, flattened and without a bias.
struct ProductParameters {
  /// Strides count elements.
  struct Matrices {
    void *data;
    int64_t batch, row, column;
    DType type;
  };

  Matrices lhs, rhs, output;
  int64_t batch, rows, columns, depth;
  bool adds;
};

struct DocumentsParameters {
  /// A `SeqparFault`.
  void *fault;
  const int32_t *offsets;
  int64_t count;
  int64_t length;
  /// Host addresses, for the fault.
  const char *site;
  const char *badStart;
  const char *badStep;
  const char *badEnd;
};

/// [batch, rows, heads, channels]. Strides count elements.
struct View {
  void *data;
  int64_t batch;
  int64_t row;
  int64_t head;
  int64_t channel;
};

/// `Attention`, flattened. A view that is absent has null data.
struct AttentionParameters {
  View query, key, value, output;
  View earlierOutput, earlierLogSumExp, logSumExp;
  /// Its rows are the keys.
  View keyMask;
  PositionMasks positions;
  MaskTables tables;
  /// If given, a byte for each `redoQueries` of each head, in which the
  /// tensor-core kernel says what it left for the FMA kernel to do again.
  uint8_t *redo;
  /// If given, [batch, heads, queries]: the only rows that are to be written.
  const uint8_t *isWanted;
  int64_t queries, keys, heads;
  int64_t firstQuery, firstKey;
  /// The place of the first head among those that share its key head.
  int64_t headPhase;
  int64_t headsPerKey;
  int32_t keyChannels, valueChannels;
  /// Includes log2(e), since scores are kept in base 2.
  float scale;
  DType inputType, outputType;
};

/// A key mask as cuDNN knows it, with an element of each for each sample.
struct Lengths {
  int32_t *ofQueries;
  int32_t *ofKeys;
  /// Whether the lengths do not stand for the mask.
  int32_t *isUnfit;
};

struct MeasureParameters {
  View keyMask;
  int64_t batch, queries, keys;
  Lengths lengths;
};

struct MergeParameters {
  AttentionParameters attention;
  /// What cuDNN wrote. The log-sum-exp is null, or
  /// [batch, heads, queries].
  View output;
  const float *logSumExp;
  /// That of `Lengths`, or null.
  const int32_t *isUnfit;
  /// The rows that are left for our attention kernels.
  uint8_t *isWanted;
  uint8_t *isAnyWanted;
  /// If so, a row of zeros may have any log-sum-exp, and is left for them too.
  bool mayHaveEmptyRows;
};

/// `Device::merge`, into a contiguous f32 tensor.
struct PartsParameters {
  const float *outputs;
  const double *logSumExps;
  float *merged;
  /// Between two parts.
  int64_t outputStride, logSumExpStride;
  int64_t parts, rows, channels;
};

constexpr int maxChannels = 256;
constexpr int redoQueries = 16;

/// The shape of a block of the FMA kernel.
struct FmaTiling {
  static constexpr int threads = 128;
  static constexpr int queries = redoQueries;
  static constexpr int keys = warpThreads;
};

/// That of the kernel that follows cuDNN.
struct MergeTiling {
  static constexpr int threads = 128;
  static constexpr int queries = 16;
};

/// That of the tensor-core kernel, for heads padded to `Channels`.
template <int Channels, bool HasTables = false>
struct MmaTiling {
  static constexpr int threads = 128;
  /// Row tiles of 16 in each warp. Two halve the reads of shared memory, if
  /// their accumulators fit in the registers. Looking up masks needs those too.
  static constexpr int rowTiles = Channels <= 128 && !HasTables ? 2 : 1;
  static constexpr int queries = threads / warpThreads * rowTiles * 16;
  static constexpr int keys = Channels <= 128 ? 64 : 32;
  /// The padding puts eight rows of one column in different banks. Unlike a
  /// swizzle, it leaves constant offsets, which take no registers.
  static constexpr int rowBytes = Channels * 2 + 16;
  /// Queries, keys and values, and then the block's notes.
  static constexpr int sharedBytes =
      (queries + 2 * keys) * rowBytes + 16 + queries * 8;
};

} // namespace seqpar::runtime::cuda

// NOLINTEND(modernize-avoid-c-arrays)

#endif // SEQPAR_RUNTIME_CUDA_KERNELS_PARAMETERS_H
