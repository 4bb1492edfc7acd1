//===- OwnKernels.cpp - The real kernel sources, for the host -------------===//

// NOLINTBEGIN(bugprone-suspicious-include)
#include "cuda/kernels/Kernels.cu"
#include "cuda/kernels/hopper/AttentionHopper.cu"
// NOLINTEND(bugprone-suspicious-include)
