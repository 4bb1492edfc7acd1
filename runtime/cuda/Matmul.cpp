//===- Matmul.cpp - Matrix products in cuBLAS -----------------------------===//

#include "core/Strides.h"
#include "cuda/CudaDevice.h"

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

static Status check(cublasStatus_t code) {
  if (code == CUBLAS_STATUS_SUCCESS)
    return success();
  return failure("cuBLAS failed: ", cublasGetStatusString(code));
}

static cudaDataType getDataType(DType dtype) {
  if (dtype == DType::F32)
    return CUDA_R_32F;
  return dtype == DType::F16 ? CUDA_R_16F : CUDA_R_16BF;
}

/// Returns `matrices` themselves if they are row-major `dtype`, or such a copy.
static Result<Tensor> toRowMajor(Device &device, Scratch &scratch,
                                 const Tensor &matrices, DType dtype) {
  if (matrices.dtype == dtype && isRowMajor(matrices) &&
      matrices.strides[0] >= 0)
    return matrices;
  SEQPAR_LET(copy, scratch.allocate(dtype, matrices.sizes));
  SEQPAR_TRY(device.copy(matrices, copy));
  return std::move(copy);
}

static bool isColumnMajor(const Tensor &matrices) {
  return !isRowMajor(matrices) && isRowMajor(transpose(matrices));
}

Status CudaDevice::matmul(const Tensor &lhs, const Tensor &rhs,
                          const Tensor &output, Writing writing) {
  if (isColumnMajor(output))
    return matmul(transpose(rhs), transpose(lhs), transpose(output), writing);
  if (!cublas) {
    cublasHandle_t handle = nullptr;
    SEQPAR_TRY(::check(cublasCreate(&handle)));
    decltype(cublas) created(handle);
    SEQPAR_TRY(::check(cublasSetStream(handle, compute.get())));
    // Partial sums of 16-bit products stay in f32 too.
    SEQPAR_TRY(::check(cublasSetMathMode(
        handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)));
    cublas = std::move(created);
  }

  // cuBLAS takes factors of one type, and a result of that type or of f32.
  bool isUniform = lhs.dtype == rhs.dtype &&
                   (output.dtype == lhs.dtype || output.dtype == DType::F32);
  DType factors = isUniform ? lhs.dtype : DType::F32;
  Scratch scratch(memory);
  auto prepare = [&](const Tensor &matrices) {
    return toRowMajor(*this, scratch,
                      isColumnMajor(matrices) ? transpose(matrices) : matrices,
                      factors);
  };
  SEQPAR_LET(a, prepare(lhs));
  SEQPAR_LET(b, prepare(rhs));
  SEQPAR_LET(c, toRowMajor(*this, scratch, output,
                           isUniform ? output.dtype : DType::F32));

  // cuBLAS reads columns, so it computes the transposed product.
  auto getOperation = [](const Tensor &matrices) {
    return isColumnMajor(matrices) ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  float one = 1, ofOld = writing == Writing::Add ? 1 : 0;
  SEQPAR_TRY(::check(cublasGemmStridedBatchedEx_64(
      cublas.get(), getOperation(rhs), getOperation(lhs), c.sizes[2],
      c.sizes[1], lhs.sizes[2], &one, b.data, getDataType(b.dtype),
      getLeadingStride(b), b.strides[0], a.data, getDataType(a.dtype),
      getLeadingStride(a), a.strides[0], &ofOld, c.data, getDataType(c.dtype),
      getLeadingStride(c), c.strides[0], c.sizes[0], CUBLAS_COMPUTE_32F,
      CUBLAS_GEMM_DEFAULT)));
  return c.data == output.data ? success() : copy(c, output);
}
