//===- Visibility.h - Which keys a query can see ----------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_VISIBILITY_H
#define SEQPAR_RUNTIME_CORE_HAL_VISIBILITY_H

#include "core/hal/Attention.h"
#include "core/hal/KeyRange.h"

namespace seqpar::runtime {

inline std::span<const int32_t> getOffsets(const Tensor &documents) {
  return {reinterpret_cast<const int32_t *>(documents.data),
          static_cast<size_t>(documents.sizes.front())};
}

/// The rows of `attention.key` that row `query` of its query sees, but for the
/// key mask and the tables.
inline KeyRange getVisibleKeys(const Attention &attention, int64_t query) {
  return findVisibleKeys(attention.getPositionMasks(),
                         attention.firstQuery + query, attention.firstKey,
                         attention.key.sizes[Attention::Rows]);
}

/// The smallest range that holds those of `count` queries from `first` on.
inline KeyRange getVisibleToAny(const Attention &attention, int64_t first,
                                int64_t count) {
  return {getVisibleKeys(attention, first).begin,
          getVisibleKeys(attention, first + count - 1).end};
}

inline KeyRange getVisibleToAll(const Attention &attention, int64_t first,
                                int64_t count) {
  return {getVisibleKeys(attention, first + count - 1).begin,
          getVisibleKeys(attention, first).end};
}

inline bool passesKeyMask(const Attention &attention, int64_t batch,
                          int64_t key) {
  const std::optional<Tensor> &mask = attention.masks.keys;
  return !mask ||
         mask->data[batch * mask->strides[0] + key * mask->strides[1]] !=
             std::byte{0};
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_VISIBILITY_H
