//===- ParallelAttention.h - Attention on sharded rows ----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_COLLECTIVES_PARALLELATTENTION_H
#define SEQPAR_RUNTIME_CORE_COLLECTIVES_PARALLELATTENTION_H

#include "core/instance/Forward.h"

namespace seqpar::runtime {

/// The mesh of plain calls has these axes.
constexpr SeqparGroup ringAxis = 0x1, ulyssesAxis = 0x2, bothAxes = 0x12;

/// The rows of each rank.
struct Shards {
  std::vector<int64_t> queries;
  std::vector<int64_t> keys;
};

/// Makes the calls that `seqpar.parallel_attention` is compiled to: a packed
/// exchange, the ring, and the exchange back. `own` has this rank's rows of all
/// heads. The host does not wait for the device.
Status attendInParallel(Forward &forward, const Shards &shards,
                        const Attention &own);

/// What `attendInParallel` needs of `own` on the rank `place`.
Status checkOperands(const Shards &shards, const Attention &own, int64_t place);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_COLLECTIVES_PARALLELATTENTION_H
