//===- HopperEngine.h - The host's part of the Hopper kernel ----*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_HOPPERENGINE_H
#define SEQPAR_RUNTIME_CUDA_HOPPERENGINE_H

#include "cuda/KernelLibrary.h"
#include "cuda/kernels/hopper/HopperParameters.h"

namespace seqpar::runtime::cuda {

/// For an attention that fits the tensor cores: whether it fits this kernel.
bool fitsHopper(const Attention &attention);

class HopperEngine {
public:
  /// For the current GPU, which is `ordinal` and of sm_90. All launches must go
  /// to `stream`.
  static Result<HopperEngine> load(int ordinal, Stream &stream);

  /// `flat` is `attention`, as the kernel takes it.
  Status launch(Stream &stream, const Attention &attention,
                const AttentionParameters &flat);

private:
  template <int Channels>
  Status launchFor(Stream &stream, const Attention &attention,
                   const AttentionParameters &flat);
  /// Its boxes have one slab's channels of `boxRows` rows, of one head.
  Result<TensorMap> describe(const Tensor &operand, int boxRows) const;

  KernelLibrary kernels;
  /// As in `HopperParameters`.
  Memory counter;
  int multiprocessors = 0;
  /// The driver's `cuTensorMapEncodeTiled`.
  void *encode = nullptr;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_HOPPERENGINE_H
