//===- ThreadRanks.h - The ranks of a mesh as threads -----------*- C++ -*-===//

#ifndef SEQPAR_TEST_RUNTIME_THREADRANKS_H
#define SEQPAR_TEST_RUNTIME_THREADRANKS_H

#include "core/instance/Forward.h"

namespace seqpar::runtime {

/// Runs `body` on `count` threads, each with a communicator that refuses
/// messages of another size than the receiver expects.
void runOnRanks(int count, const std::function<void(Communicator &)> &body);

/// Runs `body` on each rank of the program's mesh, with a CPU device.
void runOnContexts(const Program &program,
                   const std::function<void(Context &, int rank)> &body);

using RankBody = std::function<void(Forward &, const Group &)>;

/// Runs `body` inside a forward, on each rank of a mesh of one axis.
void runOnGroup(int size, const RankBody &body);

} // namespace seqpar::runtime

#endif // SEQPAR_TEST_RUNTIME_THREADRANKS_H
