//===- Cudnn.cpp - What cuDNN takes, and its graphs -----------------------===//
//
// An attention is first searched for obstacles, by its shapes and strides.
// Without any, it is restated as a problem in cuDNN's terms. cuDNN counts
// positions from the start of its operands, so a causal mask and a window
// become a band, moved by the distance between the first query and the first
// key. A graph is built for each problem, and the graphs of one kind share a
// kernel cache, so that a new length does not compile a new kernel.
//
//===----------------------------------------------------------------------===//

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

namespace {
/// A window and a causal mask, as in `CudnnProblem`. In a ring, they often hide
/// none of a step's keys.
struct Band {
  explicit Band(const Attention &attention) {
    Window reach = attention.masks.getReach();
    int64_t shift = attention.firstQuery - attention.firstKey;
    if (int64_t bound = reach.before - shift + 1;
        bound < attention.query.sizes[Attention::Rows])
      left = bound;
    if (int64_t bound = reach.after + shift;
        bound + 1 < attention.key.sizes[Attention::Rows])
      right = bound;
  }

  std::optional<int64_t> left, right;
};
} // namespace

Tensor cuda::getOwnBias(const Attention &attention) {
  Tensor bias = *attention.masks.bias;
  std::swap(bias.sizes[1], bias.sizes[2]);
  std::swap(bias.strides[1], bias.strides[2]);
  for (auto [dim, first] : {std::pair(Attention::Rows, attention.firstQuery),
                            {Attention::Heads, attention.firstHead}})
    if (bias.sizes[dim] != 1)
      bias = bias.slice(dim, first, attention.query.sizes[dim]);
  bias =
      bias.slice(3, attention.firstKey, attention.key.sizes[Attention::Rows]);
  for (size_t dim = 0; dim < 3; ++dim)
    if (bias.strides[dim] == 0)
      bias.sizes[dim] = 1;
  return bias;
}

static bool isRingStep(const Attention &attention) {
  return attention.earlier || attention.logSumExp;
}

static const char *findStrideObstacle(const Tensor &operand) {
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

static const char *findObstacle(const Tensor &operand) {
  if (operand.getNumElements() == 0)
    return "an operand is empty";
  if (!hasAlignedRows(operand) || operand.sizes.back() > 256)
    return "its rows are not dense multiples of 16 bytes, of up to 256 "
           "elements";
  return findStrideObstacle(operand);
}

static const char *findMaskObstacle(const Attention &attention) {
  if (attention.masks.documents)
    return "it has documents";
  if (attention.masks.blocks)
    return "it has a block mask";
  Band band(attention);
  if (band.left.value_or(1) < 1 || band.right.value_or(0) < 0)
    return "its first query does not see its first key";
  // The front end adds the left bound to the index of a key in f32.
  int64_t keys = attention.key.sizes[Attention::Rows];
  if (band.left &&
      (attention.query.sizes[Attention::Rows] > keys || keys > 1 << 23))
    return "it has a window, and more queries than keys or over 2^23 keys";
  if (!attention.masks.bias)
    return nullptr;
  Tensor bias = getOwnBias(attention);
  if (bias.dtype != attention.query.dtype)
    return "its bias is of another type than its operands";
  // A row may end anywhere.
  if (!hasAlignedRows(bias.slice(3, 0, 0)))
    return "the rows of its bias are not dense, or not aligned to 16 bytes";
  return findStrideObstacle(bias);
}

const char *cuda::findCudnnObstacle(const Attention &attention) {
  if (attention.query.dtype == DType::F32)
    return "it is in f32";
  if (attention.output.dtype == DType::F32 && !isRingStep(attention))
    return "its result is in f32";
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
  return findMaskObstacle(attention);
}

static CudnnLayout getLayout(const Tensor &tensor) {
  CudnnLayout layout{};
  auto &[sizes, strides] = layout;
  std::ranges::copy(tensor.sizes, sizes.begin());
  std::ranges::copy(tensor.strides, strides.begin());
  // cuDNN also judges the strides of dimensions of size 1, which may be
  // anything.
  int64_t extent = (sizes.back() + 7) / 8 * 8;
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
  Band band(attention);
  CudnnProblem problem{
      .kind = {.isBFloat = dtype == DType::BF16,
               .keyChannels = attention.key.sizes[Attention::Channels],
               .valueChannels = attention.value.sizes[Attention::Channels],
               .hasLeftBound = band.left.has_value(),
               .hasRightBound = band.right.has_value(),
               .isCausal = band.right == 0,
               .biasBroadcast = {},
               .hasLengths = attention.masks.keys.has_value(),
               .hasLogSumExp = isRingStep(attention)},
      .query = getLayout(attention.query),
      .key = getLayout(attention.key),
      .value = getLayout(attention.value),
      .output = getLayout(attention.output),
      .leftBound = band.left.value_or(0),
      .rightBound = band.right.value_or(0)};
  CudnnKind &kind = problem.kind;
  if (attention.masks.bias) {
    problem.bias = getLayout(getOwnBias(attention));
    auto [batch, heads, queries, keys] = problem.bias.sizes;
    kind.biasBroadcast = {batch == 1, heads == 1, queries == 1};
  }
  // It gives away an empty row that cuDNN has filled with hidden values.
  kind.hasLogSumExp |= mayHaveEmptyRows(kind);
  if (kind.hasLogSumExp)
    problem.output =
        getLayout(Tensor::contiguous(nullptr, dtype, attention.output.sizes));
  return problem;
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
