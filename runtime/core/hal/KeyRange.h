//===- KeyRange.h - The rule for which keys a query sees --------*- C++ -*-===//
//
// The CPU, the GPU and the schedule of a ring all go by this.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_KEYRANGE_H
#define SEQPAR_RUNTIME_CORE_HAL_KEYRANGE_H

#include <cstdint>

#ifdef __CUDACC__
#define SEQPAR_ON_ANY_DEVICE __host__ __device__ __forceinline__
#else
#define SEQPAR_ON_ANY_DEVICE inline
#endif

namespace seqpar::runtime {

/// The masks that depend on the positions of queries and keys.
struct PositionMasks {
  bool isCausal = false;
  /// Null, or at least one offset.
  const int32_t *documents = nullptr;
  int64_t numOffsets = 0;
};

/// Rows of a block of keys.
struct KeyRange {
  SEQPAR_ON_ANY_DEVICE bool empty() const { return begin >= end; }

  int64_t begin;
  int64_t end;
};

/// The rows that the query at `position` sees of the `keys` keys from position
/// `firstKey` on. Neither end decreases from one query to the next. It stays in
/// range for bad offsets too, of which the host of a GPU learns only later.
SEQPAR_ON_ANY_DEVICE KeyRange findVisibleKeys(const PositionMasks &masks,
                                              int64_t position,
                                              int64_t firstKey, int64_t keys) {
  int64_t begin = 0;
  int64_t end = firstKey + keys;
  if (masks.documents) {
    int64_t low = 0;
    int64_t high = masks.numOffsets - 1;
    while (high - low > 1) {
      int64_t middle = (low + high) / 2;
      (masks.documents[middle] <= position ? low : high) = middle;
    }
    begin = masks.documents[low];
    end = masks.documents[high];
  }
  if (masks.isCausal && position < end)
    end = position + 1;
  auto toRow = [&](int64_t key) -> int64_t {
    key -= firstKey;
    return key < 0 ? 0 : key < keys ? key : keys;
  };
  return {toRow(begin), toRow(end)};
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_KEYRANGE_H
