//===- Ranks.h - A process for each GPU, without MPI ------------*- C++ -*-===//

#ifndef SEQPAR_TEST_CUDA_CHECK_RANKS_H
#define SEQPAR_TEST_CUDA_CHECK_RANKS_H

#include "cuda/Backend.h"

namespace seqpar::runtime {

/// Forks `SEQPAR_RANKS` processes, or one, that run `body`. Returns 0 if all of
/// them do and none had a warning, and ends the rest once one has not. Call it
/// before any use of CUDA.
int runOnGpus(const std::function<int()> &body);

int getRankNumber();
int countRanks();

/// Opens the GPU of this rank, or ends the process with the reason.
std::shared_ptr<cuda::Backend> openGpu(cuda::DeviceOptions options = {});

/// All ranks call this together, and get the same new id.
cuda::NcclOptions meet(cuda::Backend &backend);

void exitIfFailed(const Status &status);

template <typename T>
T orExit(Result<T> result) {
  exitIfFailed(result.status());
  return std::move(*result);
}

} // namespace seqpar::runtime

#endif // SEQPAR_TEST_CUDA_CHECK_RANKS_H
