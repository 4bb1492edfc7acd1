//===- Ring.h - Attention over the keys of a group --------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_COLLECTIVES_RING_H
#define SEQPAR_RUNTIME_CORE_COLLECTIVES_RING_H

#include "core/instance/Forward.h"

namespace seqpar::runtime {

/// Which rows and heads the members of a group hold; see `SeqparRing`.
struct RingShards {
  std::span<const int64_t> queryRows;
  std::span<const int64_t> keyRows;
  int64_t firstHead;
  int64_t queryHeads;
  int64_t keyHeads;
  /// As in `layOutRows`.
  bool isBalanced = false;
};

/// Checks `own`, which has this rank's operands, and attends to the keys of all
/// of `group`.
Status attendOnRing(Forward &forward, const Group &group, Attention own,
                    const RingShards &shards);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_COLLECTIVES_RING_H
