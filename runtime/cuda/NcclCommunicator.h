//===- NcclCommunicator.h - Ranks that talk through NCCL --------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_NCCLCOMMUNICATOR_H
#define SEQPAR_RUNTIME_CUDA_NCCLCOMMUNICATOR_H

#include "cuda/CudaDevice.h"

namespace seqpar::runtime::cuda {

Result<NcclId> createNcclId();

Result<std::unique_ptr<Communicator>>
createNcclCommunicator(CudaDevice &device, const NcclOptions &options);

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_NCCLCOMMUNICATOR_H
