//===- Cudnn.cpp - What cuDNN takes, and its graphs -----------------------===//

#include "cuda/Cudnn.h"

#include "core/base/Strides.h"

#include <algorithm>
#include <limits>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

static Status check(cudnnStatus_t code) {
  if (code == CUDNN_STATUS_SUCCESS)
    return success();
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  return failure("cuDNN failed: ", cudnnGetErrorString(code), " ",
                 detail.data());
}

/// In a ring, the blocks that lie before the queries are wholly visible.
static bool hidesLaterKeys(const Attention &attention) {
  int64_t lastKey =
      attention.firstKey + attention.key.sizes[Attention::Rows] - 1;
  return attention.masks.isCausal && lastKey > attention.firstQuery;
}

static bool isRingStep(const Attention &attention) {
  return attention.earlier || attention.logSumExp;
}

static const char *findObstacle(const Tensor &operand) {
  if (operand.getNumElements() == 0)
    return "an operand is empty";
  if (!hasAlignedRows(operand) || operand.sizes.back() > 256)
    return "its rows are not dense multiples of 16 bytes, of up to 256 "
           "elements";
  int64_t span = 0;
  for (size_t dim = 0; dim < operand.sizes.size(); ++dim) {
    if (operand.sizes[dim] != 1 && operand.strides[dim] <= 0)
      return "a stride is not positive";
    span += (operand.sizes[dim] - 1) * operand.strides[dim];
  }
  if (span > std::numeric_limits<int32_t>::max())
    return "an operand spans more than 2^31 elements";
  return nullptr;
}

const char *cuda::findCudnnObstacle(const Attention &attention) {
  if (attention.query.dtype == DType::F32)
    return "it is in f32";
  if (attention.output.dtype == DType::F32 && !isRingStep(attention))
    return "its result is in f32";
  if (attention.masks.documents)
    return "it has documents";
  if (attention.masks.hasWindow() || attention.masks.hasTables())
    return "it has a window, a bias or a block mask";
  if (hidesLaterKeys(attention) && attention.firstQuery != attention.firstKey)
    return "it is causal, and its queries and keys start at different rows";
  if (!(attention.scale > 0))
    return "its scale is not positive";
  for (const Tensor *operand :
       {&attention.query, &attention.key, &attention.value, &attention.output,
        attention.earlier ? &attention.earlier->output : nullptr})
    if (const char *obstacle = operand ? findObstacle(*operand) : nullptr)
      return obstacle;
  int64_t heads = attention.query.sizes[Attention::Heads];
  int64_t keyHeads = attention.key.sizes[Attention::Heads];
  if (std::max(heads, attention.query.sizes[Attention::Batch]) > 65535)
    return "its batch or its number of heads is above 65,535";
  // The check at first use does not reach the kernel that cuDNN has for this.
  if (attention.query.sizes[Attention::Rows] == 1)
    return "it has a single query";
  // PyTorch does not trust cuDNN with this either.
  if (attention.key.sizes[Attention::Rows] == 1)
    return "it has a single key";
  if (keyHeads != 1 && heads != keyHeads * attention.headsPerKey)
    return "this rank has only some of the query heads of a key head";
  return nullptr;
}

static CudnnLayout getLayout(const Tensor &tensor) {
  CudnnLayout layout{};
  auto &[sizes, strides] = layout;
  std::ranges::copy(tensor.sizes, sizes.begin());
  std::ranges::copy(tensor.strides, strides.begin());
  // cuDNN also judges the strides of dimensions of size 1, which may be
  // anything.
  int64_t extent = sizes.back();
  for (size_t dim = 3; dim-- > 0;) {
    if (sizes[dim] == 1)
      strides[dim] = extent;
    extent = std::max(extent, sizes[dim] * strides[dim]);
  }
  for (auto *shape : {&sizes, &strides})
    std::swap((*shape)[Attention::Rows], (*shape)[Attention::Heads]);
  return layout;
}

CudnnProblem cuda::getCudnnProblem(const Attention &attention) {
  DType dtype = attention.query.dtype;
  CudnnKind kind{.isBFloat = dtype == DType::BF16,
                 .keyChannels = attention.key.sizes[Attention::Channels],
                 .valueChannels = attention.value.sizes[Attention::Channels],
                 .isCausal = hidesLaterKeys(attention),
                 .hasLengths = attention.masks.keys.has_value(),
                 .hasLogSumExp = isRingStep(attention)};
  Tensor output = kind.hasLogSumExp ? Tensor::contiguous(nullptr, dtype,
                                                         attention.output.sizes)
                                    : attention.output;
  return {kind, getLayout(attention.query), getLayout(attention.key),
          getLayout(attention.value), getLayout(output)};
}

Status CudnnEngine::attach(Stream &stream, int architecture) {
  if (!owner) {
    constexpr size_t oldestVersion = 91301;
    if (cudnnGetVersion() < oldestVersion)
      return failure("its version is ", cudnnGetVersion(),
                     ", and attention needs ", oldestVersion);
    cudnnHandle_t handle = nullptr;
    SEQPAR_TRY(::check(cudnnCreate(&handle)));
    owner.reset(handle);
    target = {architecture, handle};
  }
  return ::check(cudnnSetStream(target.handle, stream.get()));
}

Result<CudnnGraph> CudnnEngine::getGraph(const CudnnProblem &problem) {
  auto known = std::ranges::find_if(
      graphs, [&](const auto &it) { return it.first == problem; });
  if (known != graphs.end())
    graphs.splice(graphs.begin(), graphs, known);
  else
    graphs.emplace_front(
        problem, CudnnGraph::build(problem, target, kernels[problem.kind]));
  if (graphs.size() > maxGraphs)
    graphs.pop_back();
  return graphs.front().second;
}
