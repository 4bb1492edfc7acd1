//===- Cublas.cpp - Products in cuBLASLt ----------------------------------===//
//
// cuBLASLt reads columns, so it computes the transposed product: its A is our
// rhs, its B our lhs, and its rows, along which a bias lies, are our columns.
// Descriptors and the heuristics' choice are kept for each kind of product, so
// that a call is one look-up and one launch.
//
//===----------------------------------------------------------------------===//

#include "cuda/Cublas.h"

#include "core/base/Strides.h"

#include <bit>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

static Status check(cublasStatus_t code) {
  if (code == CUBLAS_STATUS_SUCCESS)
    return success();
  return failure("cuBLASLt failed: ", cublasLtGetStatusString(code));
}

template <typename Value>
static Status set(cublasLtMatmulDesc_t operation,
                  cublasLtMatmulDescAttributes_t name, Value value) {
  return ::check(cublasLtMatmulDescSetAttribute(
      operation, name, static_cast<const void *>(&value), sizeof(Value)));
}

template <typename Value>
static Status set(cublasLtMatrixLayout_t layout,
                  cublasLtMatrixLayoutAttribute_t name, Value value) {
  return ::check(
      cublasLtMatrixLayoutSetAttribute(layout, name, &value, sizeof value));
}

template <typename Value>
static Status set(cublasLtMatmulPreference_t preference,
                  cublasLtMatmulPreferenceAttributes_t name, Value value) {
  return ::check(cublasLtMatmulPreferenceSetAttribute(preference, name, &value,
                                                      sizeof value));
}

static cudaDataType getDataType(DType dtype) {
  if (dtype == DType::F32)
    return CUDA_R_32F;
  return dtype == DType::F16 ? CUDA_R_16F : CUDA_R_16BF;
}

static cublasOperation_t getOperation(const Tensor &matrices) {
  return isColumnMajor(matrices) ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static int64_t getBatchStride(const Tensor &matrices) {
  return matrices.sizes[0] == 1 ? 0 : matrices.strides[0];
}

/// Of `address`, in bytes, up to the most that cuBLASLt tells apart.
static uint32_t getAlignment(uintptr_t address) {
  constexpr uintptr_t most = 256;
  return 1U << std::countr_zero(address | most);
}

/// That of each row, or column, of each matrix.
static uint32_t getAlignment(const Tensor &matrices) {
  return getAlignment(reinterpret_cast<uintptr_t>(matrices.data) |
                      (getLeadingStride(matrices) | getBatchStride(matrices)) *
                          getByteWidth(matrices.dtype));
}

CublasEngine::Key CublasEngine::getKey(const Product &product) {
  auto describe = [](const Tensor &it) -> Key::value_type {
    return {it.sizes[1],          it.sizes[2],          it.sizes[0],
            getLeadingStride(it), getBatchStride(it),   getOperation(it),
            getAlignment(it),     getDataType(it.dtype)};
  };
  Key key{describe(product.lhs), describe(product.rhs),
          describe(product.output)};
  if (product.bias)
    key.back() = {
        getAlignment(reinterpret_cast<uintptr_t>(product.bias->data))};
  return key;
}

Result<CublasEngine::Layout>
CublasEngine::createLayout(const Tensor &matrices) {
  Tensor stored = isColumnMajor(matrices) ? transpose(matrices) : matrices;
  cublasLtMatrixLayout_t layout = nullptr;
  SEQPAR_TRY(::check(cublasLtMatrixLayoutCreate(
      &layout, getDataType(stored.dtype), stored.sizes[2], stored.sizes[1],
      getLeadingStride(stored))));
  Layout owned(layout);
  SEQPAR_TRY(set(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                 static_cast<int32_t>(stored.sizes[0])));
  SEQPAR_TRY(set(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                 getBatchStride(stored)));
  return owned;
}

using Preference =
    Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>;

static Result<Preference> createPreference(const Product &product) {
  cublasLtMatmulPreference_t preference = nullptr;
  SEQPAR_TRY(::check(cublasLtMatmulPreferenceCreate(&preference)));
  Preference owned(preference);
  // What NVIDIA advises for Hopper. A product takes only as much as it needs.
  constexpr uint64_t maxWorkspaceBytes = 32 << 20;
  SEQPAR_TRY(set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                 maxWorkspaceBytes));
  // Partial sums of 16-bit products stay in f32 too.
  SEQPAR_TRY(set(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                 uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
  for (auto [name, matrices] :
       {std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &product.rhs),
        std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, &product.lhs),
        std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &product.output),
        std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &product.output)})
    SEQPAR_TRY(set(preference, name, getAlignment(*matrices)));
  return owned;
}

Result<CublasEngine::Plan> CublasEngine::createPlan(const Product &product) {
  SEQPAR_LET(lhs, createLayout(product.lhs));
  SEQPAR_LET(rhs, createLayout(product.rhs));
  SEQPAR_LET(output, createLayout(product.output));
  // This compute type also keeps f32 factors from being rounded to TF32.
  cublasLtMatmulDesc_t operation = nullptr;
  SEQPAR_TRY(::check(
      cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F)));
  Plan plan{decltype(Plan::operation)(operation), std::move(lhs),
            std::move(rhs), std::move(output), std::nullopt};
  SEQPAR_TRY(
      set(operation, CUBLASLT_MATMUL_DESC_TRANSA, getOperation(product.rhs)));
  SEQPAR_TRY(
      set(operation, CUBLASLT_MATMUL_DESC_TRANSB, getOperation(product.lhs)));
  if (product.bias) {
    SEQPAR_TRY(
        set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS));
    SEQPAR_TRY(
        set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias->data));
  }

  SEQPAR_LET(preference, createPreference(product));
  cublasLtMatmulHeuristicResult_t best{};
  int count = 0;
  cublasStatus_t code = cublasLtMatmulAlgoGetHeuristic(
      handle.get(), operation, plan.rhs.get(), plan.lhs.get(),
      plan.output.get(), plan.output.get(), preference.get(), 1, &best, &count);
  if (code == CUBLAS_STATUS_NOT_SUPPORTED)
    return plan;
  SEQPAR_TRY(::check(code));
  if (count != 0 && best.state == CUBLAS_STATUS_SUCCESS)
    plan.choice = best;
  return plan;
}

Result<CublasEngine::Plan *> CublasEngine::findPlan(const Product &product) {
  Key key = getKey(product);
  if (auto found = plans.find(key); found != plans.end())
    return &found->second;
  if (!handle) {
    cublasLtHandle_t created = nullptr;
    SEQPAR_TRY(::check(cublasLtCreate(&created)));
    handle.reset(created);
  }
  // Each length brings new plans, and a plan is cheap to make again.
  constexpr size_t maxPlans = 1024;
  if (plans.size() == maxPlans)
    plans.clear();
  SEQPAR_LET(plan, createPlan(product));
  return &plans.emplace(key, std::move(plan)).first->second;
}

Result<bool> CublasEngine::multiply(Stream &stream, MemoryPool &memory,
                                    const Product &product) {
  SEQPAR_LET(plan, findPlan(product));
  if (!plan->choice)
    return false;
  if (product.bias)
    SEQPAR_TRY(set(plan->operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                   product.bias->data));
  Scratch scratch(memory);
  size_t workspaceBytes = plan->choice->workspaceSize;
  void *workspace = nullptr;
  if (workspaceBytes != 0) {
    SEQPAR_LET(block, scratch.allocate(DType::U8,
                                       {static_cast<int64_t>(workspaceBytes)}));
    workspace = block.data;
  }
  float one = 1, ofOld = product.writing == Writing::Add ? 1 : 0;
  cublasStatus_t code = cublasLtMatmul(
      handle.get(), plan->operation.get(), &one, product.rhs.data,
      plan->rhs.get(), product.lhs.data, plan->lhs.get(), &ofOld,
      product.output.data, plan->output.get(), product.output.data,
      plan->output.get(), &plan->choice->algo, workspace, workspaceBytes,
      stream.get());
  // The heuristics see neither the pointers nor the factor of the old output.
  if (code == CUBLAS_STATUS_NOT_SUPPORTED)
    return false;
  SEQPAR_TRY(::check(code));
  return true;
}
