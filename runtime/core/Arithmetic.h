//===- Arithmetic.h - Products of any number of dimensions ------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_ARITHMETIC_H
#define SEQPAR_RUNTIME_CORE_ARITHMETIC_H

#include "core/Device.h"

namespace seqpar::runtime {

/// As `seqparMatmul`.
Status contract(Device &device, const Tensor &lhs, const Tensor &rhs,
                const Tensor &output, int64_t batchRank, int64_t depthRank,
                Writing writing = Writing::Add);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_ARITHMETIC_H
