//===- Biases.h - The bias of a tile of scores ------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CPU_BIASES_H
#define SEQPAR_RUNTIME_CPU_BIASES_H

#include "core/hal/KeyRange.h"

#include <span>

namespace seqpar::runtime {

/// Consecutive queries of one head, and some keys.
struct BiasTile {
  int64_t batch;
  int64_t head;
  /// Global positions.
  int64_t firstQuery;
  int64_t numQueries;
  int64_t firstKey;
  /// Each counts from `firstKey`.
  std::span<const float> keys;
};

/// Writes the bias in base 2, with -inf where it hides, to `target[key * stride
/// + query]`. Returns whether it leaves any key visible.
bool stageBiases(const MaskTables &tables, const BiasTile &tile, float *target,
                 int64_t stride);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CPU_BIASES_H
