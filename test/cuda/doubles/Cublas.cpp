//===- Cublas.cpp - A double of libcublas ---------------------------------===//

#include "Floats.h"
#include "Machine.h"

#include <cublas_v2.h>

using namespace doubles;

// NOLINTBEGIN(readability-*-naming, readability-*-parameter-name): CUDA's
// names.

struct cublasContext {
  cudaStream_t stream = nullptr;
};

const char *cublasGetStatusString(cublasStatus_t) {
  return "an error of the double";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  *handle = new cublasContext();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t mode) {
  require(mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
          "cuBLAS may lose precision");
  return CUBLAS_STATUS_SUCCESS;
}

namespace {
/// A batch of matrices in column-major order, read as if the operation were
/// done.
struct Matrices {
  Matrices(const void *data, cudaDataType type, cublasOperation_t operation,
           int64_t rows, int64_t columns, int64_t leading, int64_t batchStride,
           int64_t batch)
      : data(const_cast<void *>(data)),
        type(type == CUDA_R_32F   ? DType::F32
             : type == CUDA_R_16F ? DType::F16
                                  : DType::BF16),
        rowStride(operation == CUBLAS_OP_N ? 1 : leading),
        columnStride(operation == CUBLAS_OP_N ? leading : 1),
        batchStride(batchStride) {
    require(leading >= (operation == CUBLAS_OP_N ? rows : columns) &&
                batchStride >= 0,
            "a leading dimension or a stride is too small");
    requireOnDevice(data, (locate(batch - 1, rows - 1, columns - 1) + 1) *
                              getFloatBytes(this->type));
  }

  int64_t locate(int64_t batch, int64_t row, int64_t column) const {
    return batch * batchStride + row * rowStride + column * columnStride;
  }
  double read(int64_t batch, int64_t row, int64_t column) const {
    return readFloat(data, locate(batch, row, column), type);
  }

  void *data;
  DType type;
  int64_t rowStride, columnStride, batchStride;
};
} // namespace

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t aOperation,
    cublasOperation_t bOperation, int64_t m, int64_t n, int64_t k,
    const void *alpha, const void *aData, cudaDataType aType, int64_t aLeading,
    long long aStride, const void *bData, cudaDataType bType, int64_t bLeading,
    long long bStride, const void *beta, void *cData, cudaDataType cType,
    int64_t cLeading, long long cStride, int64_t batch,
    cublasComputeType_t computeType, cublasGemmAlgo_t) {
  auto lock = lockMachine();
  require(m > 0 && n > 0 && k > 0 && batch > 0, "a product is empty");
  require(computeType == CUBLAS_COMPUTE_32F && aType == bType &&
              (cType == aType || cType == CUDA_R_32F),
          "cuBLAS has no product of these types");
  require(locate(alpha, 4) != Space::Device && locate(beta, 4) != Space::Device,
          "a device pointer was given as a host one");
  Matrices a(aData, aType, aOperation, m, k, aLeading, aStride, batch);
  Matrices b(bData, bType, bOperation, k, n, bLeading, bStride, batch);
  Matrices c(cData, cType, CUBLAS_OP_N, m, n, cLeading, cStride, batch);
  log(handle->stream, "gemm");
  enqueueTask(handle->stream, [=, ofProduct = readFloat(alpha, 0, DType::F32),
                               ofOld = readFloat(beta, 0, DType::F32)] {
    for (int64_t i = 0; i < batch * m * n; ++i) {
      int64_t which = i / m / n, row = i % m, column = i / m % n;
      double sum = 0;
      for (int64_t depth = 0; depth < k; ++depth)
        sum += a.read(which, row, depth) * b.read(which, depth, column);
      writeFloat(c.data, c.locate(which, row, column), c.type,
                 ofProduct * sum +
                     (ofOld == 0 ? 0 : ofOld * c.read(which, row, column)));
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-*-naming, readability-*-parameter-name)
