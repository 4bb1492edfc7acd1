//===- MpiCommunicator.h - Ranks that talk through MPI ----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_MPI_MPICOMMUNICATOR_H
#define SEQPAR_RUNTIME_MPI_MPICOMMUNICATOR_H

#include "core/Communicator.h"

#include <memory>
#include <mpi.h>

namespace seqpar::runtime {

/// MPI counts are `int`, so longer transfers go in several messages.
constexpr size_t maxMpiMessageBytes = size_t{1} << 30;

/// Returns a communicator over a private copy of `ranks`, all of which call
/// this. MPI must stay initialised until it is destroyed.
Result<std::unique_ptr<Communicator>>
createMpiCommunicator(MPI_Comm ranks, Seconds timeout,
                      size_t maxMessageBytes = maxMpiMessageBytes);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_MPI_MPICOMMUNICATOR_H
