//===- Conversion.h - Changing a dtype without loss -------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_REPLAY_CONVERSION_H
#define SEQPAR_RUNTIME_REPLAY_CONVERSION_H

#include "core/hal/Device.h"

namespace seqpar::runtime {

/// Returns the elements of `source`, a contiguous tensor of the host, in
/// `dtype`. It fails if any would change, with a message that continues the
/// name of the tensor.
Result<Memory> convertExactly(const Tensor &source, DType dtype);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_REPLAY_CONVERSION_H
