//===- ThreadRanks.h - The ranks of a mesh as threads -----------*- C++ -*-===//

#ifndef SEQPAR_TEST_RUNTIME_THREADRANKS_H
#define SEQPAR_TEST_RUNTIME_THREADRANKS_H

#include "core/program/Context.h"

namespace seqpar::runtime {

/// Runs `body` on `count` threads, each with a communicator that refuses
/// messages of another size than the receiver expects.
void runOnRanks(int count, const std::function<void(Communicator &)> &body);

/// Runs `body` on `count` ranks, each with a CPU device.
void runOnInstances(int count, const std::function<void(Instance &)> &body);

/// Runs `body` on each rank of the program's mesh.
void runOnContexts(const Program &program,
                   const std::function<void(Context &, int rank)> &body);

using RankBody = std::function<void(ProgramForward &, const Group &)>;

/// Runs `body` inside a forward, on each rank of a mesh of one axis.
void runOnGroup(int size, const RankBody &body);

} // namespace seqpar::runtime

#endif // SEQPAR_TEST_RUNTIME_THREADRANKS_H
