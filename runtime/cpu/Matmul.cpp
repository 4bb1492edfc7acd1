//===- Matmul.cpp - Matrix products in oneDNN -----------------------------===//

#include "core/Strides.h"
#include "cpu/BFloat16Matmul.h"
#include "cpu/CpuDevice.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <omp.h>

using namespace seqpar::runtime;

namespace {
/// An f32 matrix as BLAS takes it.
struct BlasMatrix {
  float *data;
  bool isTransposed;
  int64_t leadingStride;
};

/// oneDNN takes its number of threads from the calling thread's OpenMP state,
/// which belongs to the application.
class ScopedThreadCount {
public:
  explicit ScopedThreadCount(int count) { omp_set_num_threads(count); }
  ScopedThreadCount(const ScopedThreadCount &) = delete;
  ScopedThreadCount &operator=(const ScopedThreadCount &) = delete;
  ~ScopedThreadCount() { omp_set_num_threads(previous); }

private:
  int previous = omp_get_max_threads();
};
} // namespace

/// Returns `matrix` itself if it is row-major f32, and otherwise such a copy.
static Result<Tensor> toRowMajorF32(CpuDevice &device, Scratch &scratch,
                                    const Tensor &matrix) {
  if (matrix.dtype == DType::F32 && isRowMajor(matrix))
    return matrix;
  SEQPAR_LET(widened, scratch.allocate(DType::F32, matrix.sizes));
  SEQPAR_TRY(device.copy(matrix, widened));
  return std::move(widened);
}

static Result<BlasMatrix> prepareOperand(CpuDevice &device, Scratch &scratch,
                                         const Tensor &matrix) {
  bool isTransposed = !isRowMajor(matrix) && isRowMajor(transpose(matrix));
  SEQPAR_LET(stored, toRowMajorF32(device, scratch,
                                   isTransposed ? transpose(matrix) : matrix));
  return BlasMatrix{reinterpret_cast<float *>(stored.data), isTransposed,
                    getLeadingStride(stored)};
}

/// `output` is row-major f32.
static Status multiplyInF32(CpuDevice &device, const Tensor &lhs,
                            const Tensor &rhs, const Tensor &output,
                            Writing writing) {
  Scratch scratch(device.getMemory());
  SEQPAR_LET(a, prepareOperand(device, scratch, lhs));
  SEQPAR_LET(b, prepareOperand(device, scratch, rhs));
  dnnl_status_t status = dnnl_sgemm(
      a.isTransposed ? 'T' : 'N', b.isTransposed ? 'T' : 'N', output.sizes[1],
      output.sizes[2], lhs.sizes[2], /*alpha=*/1, a.data, a.leadingStride,
      b.data, b.leadingStride, /*beta=*/writing == Writing::Add ? 1 : 0,
      reinterpret_cast<float *>(output.data), getLeadingStride(output));
  if (status != dnnl_success)
    return failure("oneDNN failed: ", dnnl_status2str(status));
  return success();
}

static Status multiply(CpuDevice &device, const Tensor &lhs, const Tensor &rhs,
                       const Tensor &output, Writing writing) {
  Scratch scratch(device.getMemory());
  SEQPAR_LET(sums, toRowMajorF32(device, scratch, output));
  SEQPAR_LET(isDone,
             multiplyBFloat16(device.getMemory(), lhs, rhs, sums, writing));
  if (!isDone)
    SEQPAR_TRY(multiplyInF32(device, lhs, rhs, sums, writing));
  return sums.data == output.data ? success() : device.copy(sums, output);
}

Status CpuDevice::matmul(const Tensor &lhs, const Tensor &rhs,
                         const Tensor &output, Writing writing) {
  ScopedThreadCount threads(numThreads);
  for (int64_t batch = 0; batch < output.sizes[0]; ++batch)
    SEQPAR_TRY(multiply(*this, lhs.slice(0, batch, 1), rhs.slice(0, batch, 1),
                        output.slice(0, batch, 1), writing));
  return success();
}
