//===- Arithmetic.h - Products of any number of dimensions ------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_ARITHMETIC_H
#define SEQPAR_RUNTIME_CORE_HAL_ARITHMETIC_H

#include "core/hal/Device.h"

namespace seqpar::runtime {

/// Computes `product`, in which b stands for `batchRank` dimensions, k for
/// `depthRank`, and m and n for any number.
Status contract(Device &device, const Product &product, int64_t batchRank,
                int64_t depthRank);

/// Returns `matrices` themselves if they are of `dtype`, and row-major or
/// column-major. Otherwise it returns such a copy.
Result<Tensor> stageFactor(Device &device, Scratch &scratch,
                           const Tensor &matrices, DType dtype);

/// For libraries that can only add to row-major f32: returns `product`, as a
/// device takes it, with such an output and no bias. That output holds what the
/// sum starts from. It is the given one, or else the caller copies it there.
Result<Product> stageSums(Device &device, Scratch &scratch, Product product);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_ARITHMETIC_H
