//===- Staging.h - Contiguous stand-ins for strided views -------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_STAGING_H
#define SEQPAR_RUNTIME_CORE_HAL_STAGING_H

#include "core/hal/Device.h"

namespace seqpar::runtime {

/// Returns `tensor` itself if it is contiguous, and otherwise a copy.
inline Result<Tensor> makeContiguous(Device &device, Scratch &scratch,
                                     const Tensor &tensor) {
  if (tensor.isContiguous())
    return tensor;
  SEQPAR_LET(packed, scratch.allocate(tensor.dtype, tensor.sizes));
  SEQPAR_TRY(device.copy(tensor, packed));
  return std::move(packed);
}

/// Contiguous memory in which to produce `target`: itself, if it can be.
struct StagedOutput {
  static Result<StagedOutput> create(Scratch &scratch, const Tensor &target) {
    if (target.isContiguous())
      return StagedOutput{target, target};
    SEQPAR_LET(standIn, scratch.allocate(target.dtype, target.sizes));
    return StagedOutput{standIn, target};
  }

  Status finish(Device &device) const {
    return contiguous.data == target.data ? success()
                                          : device.copy(contiguous, target);
  }

  Tensor contiguous;
  Tensor target;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_STAGING_H
