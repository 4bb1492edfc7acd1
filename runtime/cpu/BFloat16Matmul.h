//===- BFloat16Matmul.h - Products on the bf16 units of a CPU ---*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CPU_BFLOAT16MATMUL_H
#define SEQPAR_RUNTIME_CPU_BFLOAT16MATMUL_H

#include "core/hal/Device.h"

namespace seqpar::runtime {

/// Computes a product of one pair of bf16 matrices, whose bias is contiguous
/// f32. Returns false if widening the factors would be faster, and has then
/// written nothing.
Result<bool> multiplyBFloat16(Device &device, const Product &product);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CPU_BFLOAT16MATMUL_H
