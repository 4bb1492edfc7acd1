//===- Cublas.cpp - A double of libcublasLt -------------------------------===//
//
// Its heuristics choose the most demanding algorithm that they are allowed: one
// that needs all the alignment that was promised, and a workspace for any deep
// product. The fault "cublas-refuses" leaves them without any algorithm,
// "cublas-refuses-bias" without one for a bias, and "cublas-refuses-late" has
// the product itself refuse.
//
//===----------------------------------------------------------------------===//

#include "Floats.h"
#include "Machine.h"

#include <array>
#include <cstring>
#include <cublasLt.h>

using namespace doubles;

namespace {
/// A batch of matrices in column-major order.
struct Layout {
  bool operator==(const Layout &) const = default;
  int64_t locate(int64_t which, int64_t row, int64_t column) const {
    return which * batchStride + row + column * leading;
  }

  DType type;
  int64_t rows, columns, leading;
  int32_t batch = 1;
  int64_t batchStride = 0;
};

struct Operation {
  cublasOperation_t ofA = CUBLAS_OP_N, ofB = CUBLAS_OP_N;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void *bias = nullptr;
};

/// Of A, B, C and D.
using Alignments = std::array<uint32_t, 4>;

struct Preference {
  uint64_t workspaceBytes = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  Alignments alignments{256, 256, 256, 256};
};

struct Algorithm {
  Alignments alignments;
  uint64_t workspaceBytes;
  /// Of the descriptors that it was chosen for.
  size_t fingerprint;
};

/// D = A * B + C + bias, whose C and D share a layout.
struct Problem {
  Problem(cublasLtMatmulDesc_t descriptor, cublasLtMatrixLayout_t aLayout,
          cublasLtMatrixLayout_t bLayout, cublasLtMatrixLayout_t cLayout,
          cublasLtMatrixLayout_t dLayout);

  size_t getFingerprint() const;

  Operation operation;
  Layout a, b, d;
  int64_t depth;
};
} // namespace

template <typename State, typename Handle>
static State &unwrap(Handle *handle) {
  require(handle != nullptr, "a descriptor of cuBLASLt is null");
  return *reinterpret_cast<State *>(handle);
}

template <typename State, typename Handle>
static cublasStatus_t create(Handle **handle, State state) {
  *handle = reinterpret_cast<Handle *>(new State(state));
  return CUBLAS_STATUS_SUCCESS;
}

template <typename State, typename Handle>
static cublasStatus_t destroy(Handle *handle) {
  delete &unwrap<State>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename Value>
static cublasStatus_t assign(Value &attribute, const void *value,
                             size_t bytes) {
  require(bytes == sizeof(Value), "an attribute has the wrong size");
  std::memcpy(static_cast<void *>(&attribute), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

static bool isAligned(const void *data, size_t bytes) {
  return reinterpret_cast<uintptr_t>(data) % bytes == 0;
}

Problem::Problem(cublasLtMatmulDesc_t descriptor,
                 cublasLtMatrixLayout_t aLayout, cublasLtMatrixLayout_t bLayout,
                 cublasLtMatrixLayout_t cLayout, cublasLtMatrixLayout_t dLayout)
    : operation(unwrap<Operation>(descriptor)), a(unwrap<Layout>(aLayout)),
      b(unwrap<Layout>(bLayout)), d(unwrap<Layout>(dLayout)) {
  require(unwrap<Layout>(cLayout) == d, "the double lacks a C unlike its D");
  auto getShape = [](const Layout &it, cublasOperation_t how) {
    return how == CUBLAS_OP_N ? std::pair(it.rows, it.columns)
                              : std::pair(it.columns, it.rows);
  };
  auto [rows, aDepth] = getShape(a, operation.ofA);
  auto [bDepth, columns] = getShape(b, operation.ofB);
  depth = aDepth;
  require(aDepth == bDepth && rows == d.rows && columns == d.columns &&
              a.batch == d.batch && b.batch == d.batch,
          "the shapes of a product do not fit");
  require(d.batch <= 65535, "some kernels cannot take such a batch");
  require(a.type == b.type && (d.type == a.type || d.type == DType::F32),
          "cuBLASLt has no product of these types");
  require(operation.epilogue == (operation.bias ? CUBLASLT_EPILOGUE_BIAS
                                                : CUBLASLT_EPILOGUE_DEFAULT),
          "a bias and its epilogue do not come together");
  require(isAligned(operation.bias, 16),
          "some kernels fault on a bias that is not aligned to 16 bytes");
}

size_t Problem::getFingerprint() const {
  std::string text =
      seqpar::runtime::concat(operation.ofA, operation.ofB, operation.epilogue);
  for (const Layout &it : {a, b, d})
    text +=
        seqpar::runtime::concat(getName(it.type), it.rows, ' ', it.columns, ' ',
                                it.leading, ' ', it.batch, ' ', it.batchStride);
  return std::hash<std::string>()(text);
}

// NOLINTBEGIN(readability-*-naming, readability-*-parameter-name): CUDA's
// names.

struct cublasLtContext {};

const char *cublasLtGetStatusString(cublasStatus_t) {
  return "an error of the double";
}

size_t cublasLtGetVersion() { return 130000; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  return create(handle, cublasLtContext());
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return destroy<cublasLtContext>(handle);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout,
                                          cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  require(rows > 0 && columns > 0, "a product is empty");
  require(std::cmp_greater_equal(leading, rows),
          "a leading dimension is too small");
  require(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF,
          "the double lacks this type");
  return create(layout, Layout{type == CUDA_R_32F   ? DType::F32
                               : type == CUDA_R_16F ? DType::F16
                                                    : DType::BF16,
                               static_cast<int64_t>(rows),
                               static_cast<int64_t>(columns), leading});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t
cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                 cublasLtMatrixLayoutAttribute_t name,
                                 const void *value, size_t bytes) {
  auto &layout = unwrap<Layout>(handle);
  if (name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)
    return assign(layout.batch, value, bytes);
  require(name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
          "the double lacks this attribute");
  return assign(layout.batchStride, value, bytes);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
  require(computeType == CUBLAS_COMPUTE_32F && scaleType == CUDA_R_32F,
          "cuBLASLt may lose precision");
  return create(operation, Operation());
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<Operation>(operation);
}

cublasStatus_t
cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                               cublasLtMatmulDescAttributes_t name,
                               const void *value, size_t bytes) {
  auto &operation = unwrap<Operation>(handle);
  switch (name) {
  case CUBLASLT_MATMUL_DESC_TRANSA:
    return assign(operation.ofA, value, bytes);
  case CUBLASLT_MATMUL_DESC_TRANSB:
    return assign(operation.ofB, value, bytes);
  case CUBLASLT_MATMUL_DESC_EPILOGUE:
    return assign(operation.epilogue, value, bytes);
  case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
    return assign(operation.bias, value, bytes);
  default:
    refuse("the double lacks this attribute");
  }
}

cublasStatus_t
cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  return create(preference, Preference());
}

cublasStatus_t
cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t
cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                     cublasLtMatmulPreferenceAttributes_t name,
                                     const void *value, size_t bytes) {
  auto &preference = unwrap<Preference>(handle);
  if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(preference.workspaceBytes, value, bytes);
  if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return assign(preference.reductions, value, bytes);
  size_t matrix = name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  require(matrix < preference.alignments.size(),
          "the double lacks this attribute");
  return assign(preference.alignments[matrix], value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
    cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
    cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
    cublasLtMatmulPreference_t wishes, int wanted,
    cublasLtMatmulHeuristicResult_t *results, int *count) {
  auto lock = lockMachine();
  unwrap<cublasLtContext>(handle);
  Problem problem(operation, a, b, c, d);
  const auto &preference = unwrap<Preference>(wishes);
  require(wanted > 0, "no algorithm was asked for");
  require(
      problem.d.type == DType::F32 ||
          !(preference.reductions & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE),
      "cuBLASLt may round partial sums");
  log(nullptr, "gemm-plan");
  *count = 0;
  if (isPlanted("cublas-refuses"))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (problem.operation.bias && isPlanted("cublas-refuses-bias"))
    return CUBLAS_STATUS_SUCCESS;

  constexpr uint64_t partialSumBytes = 4096;
  Algorithm algorithm{
      preference.alignments,
      problem.depth < 32 ? 0
                         : std::min(partialSumBytes, preference.workspaceBytes),
      problem.getFingerprint()};
  *results = {};
  static_assert(sizeof algorithm <= sizeof results->algo);
  std::memcpy(&results->algo, &algorithm, sizeof algorithm);
  results->workspaceSize = algorithm.workspaceBytes;
  *count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-*-naming, readability-*-parameter-name)

static void requireMatrices(const void *data, const Layout &layout,
                            size_t alignment) {
  require(isAligned(data, std::max(alignment, getFloatBytes(layout.type))),
          "a matrix is less aligned than the heuristics were told");
  require(layout.batchStride >= 0, "a stride is negative");
  requireOnDevice(data, (layout.locate(layout.batch - 1, layout.rows - 1,
                                       layout.columns - 1) +
                         1) *
                            getFloatBytes(layout.type));
}

/// Whether it is no case for the tensor cores, whose kernels add a bias before
/// they round. Others may leave it to a second kernel.
static bool addsBiasLate(const Problem &problem, const void *a, const void *b,
                         const void *d) {
  auto isFit = [](const void *data, const Layout &it) {
    return isAligned(data, 16) &&
           (it.rows | it.leading | it.batchStride) % 8 == 0;
  };
  return problem.d.columns == 1 || !isFit(a, problem.a) ||
         !isFit(b, problem.b) || !isFit(d, problem.d);
}

/// Returns the operation on one matrix of a batch, with the depth innermost.
static std::vector<double> readFactor(const void *data, const Layout &layout,
                                      int64_t which, bool isDepthAlongRows) {
  std::vector<double> values(layout.rows * layout.columns);
  for (int64_t column = 0; column < layout.columns; ++column)
    for (int64_t row = 0; row < layout.rows; ++row)
      values[isDepthAlongRows ? column * layout.rows + row
                              : row * layout.columns + column] =
          readFloat(data, layout.locate(which, row, column), layout.type);
  return values;
}

static void multiply(const Problem &problem, float ofProduct, const void *aData,
                     const void *bData, float ofOld, const void *cData,
                     void *dData) {
  const auto &[operation, a, b, d, depth] = problem;
  bool roundsTwice = addsBiasLate(problem, aData, bData, dData);
  for (int64_t which = 0; which < d.batch; ++which) {
    auto left = readFactor(aData, a, which, operation.ofA != CUBLAS_OP_N);
    auto right = readFactor(bData, b, which, operation.ofB == CUBLAS_OP_N);
    for (int64_t i = 0; i < d.rows * d.columns; ++i) {
      int64_t row = i % d.rows, column = i / d.rows;
      int64_t at = d.locate(which, row, column);
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += left[row * depth + k] * right[column * depth + k];
      sum = ofProduct * sum +
            (ofOld == 0 ? 0 : ofOld * readFloat(cData, at, d.type));
      writeFloat(dData, at, d.type, sum);
      if (operation.bias)
        writeFloat(dData, at, d.type,
                   (roundsTwice ? readFloat(dData, at, d.type) : sum) +
                       readFloat(operation.bias, row, d.type));
    }
  }
}

// NOLINTBEGIN(readability-*-naming, readability-*-parameter-name)

cublasStatus_t
cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
               const void *alpha, const void *aData, cublasLtMatrixLayout_t a,
               const void *bData, cublasLtMatrixLayout_t b, const void *beta,
               const void *cData, cublasLtMatrixLayout_t c, void *dData,
               cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t *chosen,
               void *workspace, size_t workspaceBytes, cudaStream_t stream) {
  auto lock = lockMachine();
  unwrap<cublasLtContext>(handle);
  Problem problem(operation, a, b, c, d);
  require(chosen != nullptr, "cuBLASLt may round partial sums");
  Algorithm algorithm{};
  std::memcpy(&algorithm, chosen, sizeof algorithm);
  require(algorithm.fingerprint == problem.getFingerprint(),
          "an algorithm was chosen for another product");
  require(locate(alpha, 4) != Space::Device && locate(beta, 4) != Space::Device,
          "a device pointer was given as a host one");
  requireMatrices(aData, problem.a, algorithm.alignments[0]);
  requireMatrices(bData, problem.b, algorithm.alignments[1]);
  requireMatrices(cData, problem.d, algorithm.alignments[2]);
  requireMatrices(dData, problem.d, algorithm.alignments[3]);
  if (problem.operation.bias)
    requireOnDevice(problem.operation.bias,
                    problem.d.rows * getFloatBytes(problem.d.type));
  require(workspaceBytes >= algorithm.workspaceBytes &&
              isAligned(workspace, 256),
          "a workspace is too small, or not aligned to 256 bytes");
  if (workspaceBytes != 0)
    requireOnDevice(workspace, workspaceBytes);
  if (isPlanted("cublas-refuses-late"))
    return CUBLAS_STATUS_NOT_SUPPORTED;

  log(stream, "gemm");
  enqueueTask(stream, [=, ofProduct = *static_cast<const float *>(alpha),
                       ofOld = *static_cast<const float *>(beta)] {
    std::fill_n(static_cast<char *>(workspace), workspaceBytes, -1);
    multiply(problem, ofProduct, aData, bData, ofOld, cData, dData);
  });
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-*-naming, readability-*-parameter-name)
