//===- MpiCommunicator.h - Ranks that talk through MPI ----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_MPI_MPICOMMUNICATOR_H
#define SEQPAR_RUNTIME_MPI_MPICOMMUNICATOR_H

#include "core/hal/Communicator.h"

#include <atomic>
#include <memory>
#include <mpi.h>

namespace seqpar::runtime {

struct MpiOptions {
  /// MPI counts are `int`, so longer transfers go in several messages.
  size_t maxMessageBytes = size_t{1} << 30;
  /// If given, each wait fails once this is set, as by a signal handler.
  const std::atomic<bool> *isStopping = nullptr;
};

/// Returns a communicator over a private copy of `ranks`, all of which call
/// this. MPI must stay initialised until it is destroyed.
Result<std::unique_ptr<Communicator>>
createMpiCommunicator(MPI_Comm ranks, Seconds timeout, MpiOptions options = {});

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_MPI_MPICOMMUNICATOR_H
