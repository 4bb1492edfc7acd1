//===- KeyRange.h - The rule for which keys a query sees --------*- C++ -*-===//
//
// The CPU, the GPU and the schedule of a ring all go by this.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_KEYRANGE_H
#define SEQPAR_RUNTIME_CORE_HAL_KEYRANGE_H

#include "core/base/DTypes.h"

#include <cstring>

#ifdef __CUDACC__
#define SEQPAR_ON_ANY_DEVICE __host__ __device__ __forceinline__
#else
#define SEQPAR_ON_ANY_DEVICE inline
#endif

namespace seqpar::runtime {

/// Further than any two rows are apart, and safe to add to a position.
constexpr int64_t noBound = int64_t{1} << 61;

/// Query i sees the keys from i - before to i + after. Neither is negative.
struct Window {
  int64_t before = noBound;
  int64_t after = noBound;
};

/// The masks that give each query one run of keys.
struct PositionMasks {
  Window window = {};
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
  if (position - masks.window.before > begin)
    begin = position - masks.window.before;
  if (position + masks.window.after < end)
    end = position + masks.window.after + 1;
  auto toRow = [&](int64_t key) -> int64_t {
    key -= firstKey;
    return key < 0 ? 0 : key < keys ? key : keys;
  };
  return {toRow(begin), toRow(end)};
}

/// [batch, heads, queries, keys], by global positions and this rank's heads.
/// Strides count elements.
struct MaskTable {
  SEQPAR_ON_ANY_DEVICE int64_t locate(int64_t sample, int64_t ofHead,
                                      int64_t ofQuery, int64_t ofKey) const {
    return sample * batch + ofHead * head + ofQuery * query + ofKey * key;
  }

  /// Null if there is no such table.
  const void *data = nullptr;
  int64_t batch = 0, head = 0, query = 0, key = 0;
};

/// The masks that are looked up. A bias of false or -inf hides its key.
struct MaskTables {
  /// Whether the block mask, which must be there, lets a query see a key.
  SEQPAR_ON_ANY_DEVICE bool seesBlock(int64_t sample, int64_t head,
                                      int64_t query, int64_t key) const {
    return static_cast<const uint8_t *>(blocks.data)[blocks.locate(
               sample, head, query / blockSize, key / blockSize)] != 0;
  }

  MaskTable bias;
  MaskTable blocks;
  int64_t blockSize = 0;
  DType biasType = DType::Bool;
};

/// Returns what is added to a score in base 2.
///
/// Models hide keys with the lowest float, which would overflow here. A bias
/// past 2^32 swallows its score anyway, so such ones only keep their order.
/// They stay below 2^39, where a log-sum-exp in f64 still counts their keys.
SEQPAR_ON_ANY_DEVICE float toBase2(float bias) {
  constexpr uint32_t large = 0x4f800000, infinite = 0x7f800000;
  uint32_t bits = 0;
  memcpy(&bits, &bias, sizeof bits);
  uint32_t magnitude = bits & 0x7fffffff;
  if (magnitude > large && magnitude < infinite)
    bits = bits - magnitude + large + (magnitude - large) / 16;
  memcpy(&bias, &bits, sizeof bits);
  return bias * 1.4426950408889634F;
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_KEYRANGE_H
