//===- OwnKernels.cpp - The real kernel sources, for the host -------------===//

#include "cuda/kernels/Kernels.cu" // NOLINT(bugprone-suspicious-include)
