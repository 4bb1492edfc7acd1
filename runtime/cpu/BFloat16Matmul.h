//===- BFloat16Matmul.h - Products on the bf16 units of a CPU ---*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CPU_BFLOAT16MATMUL_H
#define SEQPAR_RUNTIME_CPU_BFLOAT16MATMUL_H

#include "core/Device.h"

namespace seqpar::runtime {

/// Multiplies one pair of bf16 matrices, as `Device::matmul`, into a row-major
/// `output` of f32. Returns false, and does nothing, if widening the factors
/// would be faster.
Result<bool> multiplyBFloat16(MemoryPool &memory, const Tensor &lhs,
                              const Tensor &rhs, const Tensor &output,
                              Writing writing);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CPU_BFLOAT16MATMUL_H
