//===- Matmul.cpp - Choosing how a product runs ---------------------------===//
//
// The first of three ways that can take a product does. cuBLASLt adds the bias
// and writes the output in its dtype. Or it adds to sums in f32, which a copy
// rounds. Or, if it has no algorithm even for that, a plain kernel of ours
// runs.
//
//===----------------------------------------------------------------------===//

#include "core/base/Strides.h"
#include "core/hal/Arithmetic.h"
#include "core/hal/Staging.h"
#include "cuda/CudaDevice.h"
#include "cuda/kernels/Parameters.h"

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

/// Whether cuBLASLt can write the output's dtype with only one rounding.
static bool canWriteDirectly(const Product &product) {
  const auto &[lhs, rhs, output, writing, bias] = product;
  if (output.dtype == DType::F32)
    return true;
  if (lhs.dtype != output.dtype)
    return false;
  // Beside its tensor-core kernels, it has some that leave the bias to a second
  // kernel, which reads the rounded output.
  auto isAligned = [](const Tensor &matrices) {
    return hasAlignedRows(isColumnMajor(matrices) ? transpose(matrices)
                                                  : matrices);
  };
  return !bias || (bias->dtype == output.dtype && output.sizes[1] > 1 &&
                   isAligned(lhs) && isAligned(rhs) &&
                   (!isRowMajor(output) || isAligned(output)) &&
                   output.sizes[2] % 8 == 0);
}

Result<bool> CudaDevice::multiplyDirectly(Product product) {
  Tensor target = product.output;
  Scratch scratch(memory);
  if (!isRowMajorOf(target.dtype, target)) {
    SEQPAR_LET(standIn, scratch.allocate(target.dtype, target.sizes));
    if (product.writing == Writing::Add)
      SEQPAR_TRY(copy(target, standIn));
    product.output = std::move(standIn);
  }
  if (const std::optional<Tensor> &bias = product.bias;
      bias &&
      (bias->dtype != target.dtype || !bias->isContiguous() ||
       reinterpret_cast<uintptr_t>(bias->data) % CublasEngine::biasAlignment)) {
    SEQPAR_LET(packed, scratch.allocate(target.dtype, bias->sizes));
    SEQPAR_TRY(copy(*bias, packed));
    product.bias = std::move(packed);
  }
  SEQPAR_LET(isDone, cublas.multiply(compute, memory, product));
  if (isDone)
    SEQPAR_TRY((StagedOutput{product.output, target}.finish(*this)));
  return isDone;
}

static ProductParameters::Matrices flatten(const Tensor &matrices) {
  return {matrices.data, matrices.strides[0], matrices.strides[1],
          matrices.strides[2], matrices.dtype};
}

Status CudaDevice::multiplyThroughSums(const Product &product) {
  Scratch scratch(memory);
  SEQPAR_LET(staged, stageSums(*this, scratch, product));
  const Tensor &sums = staged.output;
  SEQPAR_LET(isDone, cublas.multiply(compute, memory, staged));
  if (!isDone)
    SEQPAR_TRY(ownKernels.launchWith(
        compute, "multiplyPlainly", Grid::forElements(sums.getNumElements()),
        ProductParameters{flatten(staged.lhs), flatten(staged.rhs),
                          flatten(sums), sums.sizes[0], sums.sizes[1],
                          sums.sizes[2], staged.lhs.sizes[2],
                          staged.writing == Writing::Add}));
  return StagedOutput{sums, product.output}.finish(*this);
}

Status CudaDevice::matmul(const Product &product) {
  const auto &[lhs, rhs, output, writing, bias] = product;
  // A bias can lie only along the dense dimension of cuBLASLt's output.
  if (isColumnMajor(output) && !bias)
    return matmul({transpose(rhs), transpose(lhs), transpose(output), writing});

  DType factors = lhs.dtype == rhs.dtype ? lhs.dtype : DType::F32;
  Scratch scratch(memory);
  SEQPAR_LET(a, stageFactor(*this, scratch, lhs, factors));
  SEQPAR_LET(b, stageFactor(*this, scratch, rhs, factors));
  Product staged{std::move(a), std::move(b), output, writing, bias};
  int64_t batch = output.sizes[0];
  for (int64_t first = 0; first < batch; first += CublasEngine::maxBatch) {
    Product part = staged.sliceBatch(
        first, std::min(CublasEngine::maxBatch, batch - first));
    SEQPAR_LET(isDone, canWriteDirectly(part) ? multiplyDirectly(part) : false);
    if (!isDone)
      SEQPAR_TRY(multiplyThroughSums(part));
  }
  return success();
}
