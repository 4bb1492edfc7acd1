//===- RuntimeForFrontEnd.cpp - What cuDNN's front end links to -----------===//
//
// The front end names much of libcudart, for features that we do not use.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

// NOLINTBEGIN(readability-*-naming, readability-*-parameter-name): CUDA's
// names.

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t,
                                     cudaStreamCaptureStatus *status,
                                     unsigned long long *, cudaGraph_t *,
                                     const cudaGraphNode_t **,
                                     const cudaGraphEdgeData **, size_t *) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

#define REFUSED(NAME)                                                          \
  void NAME##Refused() asm(#NAME);                                             \
  void NAME##Refused() { doubles::refuse("the double lacks " #NAME); }

REFUSED(cudaDeviceSynchronize)
REFUSED(cudaEventCreate)
REFUSED(cudaEventElapsedTime)
REFUSED(cudaEventSynchronize)
REFUSED(cudaGraphRetainUserObject)
REFUSED(cudaKernelSetAttributeForDevice)
REFUSED(cudaPointerGetAttributes)
REFUSED(cudaStreamSynchronize)
REFUSED(cudaThreadExchangeStreamCaptureMode)
REFUSED(cudaUserObjectCreate)
REFUSED(cudaUserObjectRelease)

// NOLINTEND(readability-*-naming, readability-*-parameter-name)
