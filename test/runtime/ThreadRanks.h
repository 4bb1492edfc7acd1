//===- ThreadRanks.h - The ranks of a mesh as threads -----------*- C++ -*-===//

#ifndef SEQPAR_TEST_RUNTIME_THREADRANKS_H
#define SEQPAR_TEST_RUNTIME_THREADRANKS_H

#include "core/Context.h"

namespace seqpar::runtime {

/// Runs `body` on `count` threads, each with a communicator that refuses
/// messages of another size than the receiver expects.
void runOnRanks(int count, const std::function<void(Communicator &)> &body);

/// Runs `body` on each rank of the program's mesh, with a CPU device.
void runOnContexts(const Program &program,
                   const std::function<void(Context &, int rank)> &body);

} // namespace seqpar::runtime

#endif // SEQPAR_TEST_RUNTIME_THREADRANKS_H
