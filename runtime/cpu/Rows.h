//===- Rows.h - Copying and converting a strided matrix ---------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CPU_ROWS_H
#define SEQPAR_RUNTIME_CPU_ROWS_H

#include "core/base/Tensor.h"

namespace seqpar::runtime {

/// A matrix in host memory. Strides count elements.
struct Rows {
  void *data;
  DType dtype;
  int64_t rowStride;
  int64_t columnStride;
};

/// The dtypes are equal, or one is f32 and the other a 16-bit float.
void copyRows(const Rows &source, const Rows &target, int64_t rows,
              int64_t columns);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CPU_ROWS_H
