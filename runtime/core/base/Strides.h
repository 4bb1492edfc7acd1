//===- Strides.h - How devices read strided views ---------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_STRIDES_H
#define SEQPAR_RUNTIME_CORE_BASE_STRIDES_H

#include "core/base/Tensor.h"

namespace seqpar::runtime {

/// One loop of a copy. Strides count elements.
struct CopyLoop {
  int64_t size;
  int64_t sourceStride;
  int64_t targetStride;
};

using CopyLoops = absl::InlinedVector<CopyLoop, 6>;

/// Returns as few loops as cover both views, innermost first, and at least two.
inline CopyLoops getCopyLoops(const Tensor &source, const Tensor &target) {
  CopyLoops loops;
  for (int64_t dim = source.getRank(); dim-- > 0;) {
    CopyLoop loop{source.sizes[dim], source.strides[dim], target.strides[dim]};
    if (loop.size == 1)
      continue;
    if (!loops.empty() &&
        loop.sourceStride == loops.back().size * loops.back().sourceStride &&
        loop.targetStride == loops.back().size * loops.back().targetStride)
      loops.back().size *= loop.size;
    else
      loops.push_back(loop);
  }
  if (loops.size() < 2)
    loops.resize(2, {1, 1, 1});
  return loops;
}

/// Whether the rows of a [batch, rows, columns] view are dense and do not
/// overlap.
inline bool isRowMajor(const Tensor &matrix) {
  return (matrix.sizes[2] == 1 || matrix.strides[2] == 1) &&
         (matrix.sizes[1] == 1 || matrix.strides[1] >= matrix.sizes[2]);
}

inline Tensor transpose(Tensor matrix) {
  std::swap(matrix.sizes[1], matrix.sizes[2]);
  std::swap(matrix.strides[1], matrix.strides[2]);
  return matrix;
}

inline bool isColumnMajor(const Tensor &matrix) {
  return !isRowMajor(matrix) && isRowMajor(transpose(matrix));
}

/// Whether a BLAS for `dtype` can take the matrices where they are.
inline bool isRowMajorOf(DType dtype, const Tensor &matrix) {
  return matrix.dtype == dtype && isRowMajor(matrix) && matrix.strides[0] >= 0;
}

/// From one row to the next, or one column if the matrix is column-major.
inline int64_t getLeadingStride(const Tensor &matrix) {
  size_t outer = isColumnMajor(matrix) ? 2 : 1;
  return matrix.sizes[outer] == 1 ? matrix.sizes[3 - outer]
                                  : matrix.strides[outer];
}

/// Whether the rows along the last dimension are dense, and each starts and
/// ends on a multiple of 16 bytes.
inline bool hasAlignedRows(const Tensor &tensor) {
  int64_t width = getByteWidth(tensor.dtype);
  uint64_t bits =
      reinterpret_cast<uintptr_t>(tensor.data) | tensor.sizes.back() * width;
  for (int64_t dim = 0; dim + 1 < tensor.getRank(); ++dim)
    if (tensor.sizes[dim] != 1)
      bits |= tensor.strides[dim] * width;
  return tensor.strides.back() == 1 && bits % 16 == 0;
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_BASE_STRIDES_H
