//===- Cudnn.cpp - cuDNN's fused attention --------------------------------===//

#include "cuda/Cudnn.h"

#include "core/Strides.h"

#include <algorithm>
#include <array>
#include <limits>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

// cuDNN takes descriptors, which are pointers, by their address.
// NOLINTBEGIN(bugprone-multi-level-implicit-pointer-conversion)

static Status check(cudnnStatus_t code) {
  if (code == CUDNN_STATUS_SUCCESS)
    return success();
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  return failure("cuDNN failed: ", cudnnGetErrorString(code), " ",
                 detail.data());
}

static std::array<const Tensor *, 4> getOperands(const Attention &attention) {
  return {&attention.query, &attention.key, &attention.value,
          &attention.output};
}

const char *cuda::findCudnnObstacle(const Attention &attention) {
  const Masks &masks = attention.masks;
  if (attention.query.dtype == DType::F32)
    return "it is in f32";
  if (masks.isCausal || masks.documents || masks.keys)
    return "it has a mask";
  if (attention.earlier || attention.logSumExp ||
      attention.output.dtype == DType::F32)
    return "it is a step of a ring, whose result must stay in f32";
  if (!(attention.scale > 0))
    return "its scale is not positive";
  for (const Tensor *tensor : getOperands(attention)) {
    if (tensor->getNumElements() == 0)
      return "an operand is empty";
    if (!hasAlignedRows(*tensor) || tensor->sizes.back() > 256)
      return "its rows are not dense multiples of 16 bytes, of up to 256 "
             "elements";
    int64_t span = 0;
    for (size_t dim = 0; dim < tensor->sizes.size(); ++dim) {
      if (tensor->sizes[dim] != 1 && tensor->strides[dim] <= 0)
        return "a stride is not positive";
      span += (tensor->sizes[dim] - 1) * tensor->strides[dim];
    }
    if (span > std::numeric_limits<int32_t>::max())
      return "an operand spans more than 2^31 elements";
  }
  int64_t heads = attention.query.sizes[Attention::Heads];
  int64_t keyHeads = attention.key.sizes[Attention::Heads];
  if (std::max(heads, attention.query.sizes[Attention::Batch]) > 65535)
    return "its batch or its number of heads is above 65,535";
  // The check at first use does not reach the kernel that cuDNN has for this.
  if (attention.query.sizes[Attention::Rows] == 1)
    return "it has a single query";
  if (keyHeads != 1 && heads != keyHeads * attention.headsPerKey)
    return "this rank has only some of the query heads of a key head";
  return nullptr;
}

namespace {
struct Attribute {
  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  const void *values;
  int64_t count = 1;
};

/// Makes descriptors, and keeps them until the plan dies.
class GraphBuilder {
public:
  Result<cudnnBackendDescriptor_t> create(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t descriptor = nullptr;
    SEQPAR_TRY(::check(cudnnBackendCreateDescriptor(type, &descriptor)));
    return parts.emplace_back(descriptor).get();
  }

  Result<cudnnBackendDescriptor_t>
  make(cudnnBackendDescriptorType_t type,
       const std::vector<Attribute> &attributes) {
    SEQPAR_LET(descriptor, create(type));
    for (auto [name, kind, values, count] : attributes)
      if (values)
        SEQPAR_TRY(::check(
            cudnnBackendSetAttribute(descriptor, name, kind, count, values)));
    SEQPAR_TRY(::check(cudnnBackendFinalize(descriptor)));
    return descriptor;
  }

  Result<cudnnBackendDescriptor_t> describe(const Tensor &tensor, int64_t id,
                                            bool isByValue = false);
  Result<cudnnBackendDescriptor_t> describe(const Attention &attention);

  std::vector<Descriptor> parts;
};
} // namespace

/// The operands have the ids before this, in their order.
static constexpr int64_t scaleId = 5;

Result<cudnnBackendDescriptor_t>
GraphBuilder::describe(const Tensor &tensor, int64_t id, bool isByValue) {
  Shape sizes = tensor.sizes;
  Shape strides = tensor.strides;
  // cuDNN also judges the strides of dimensions of size 1, which may be
  // anything.
  int64_t extent = sizes.back();
  for (size_t dim = 3; dim-- > 0;) {
    if (sizes[dim] == 1)
      strides[dim] = extent;
    extent = std::max(extent, sizes[dim] * strides[dim]);
  }
  for (Shape *shape : {&sizes, &strides})
    std::swap((*shape)[Attention::Rows], (*shape)[Attention::Heads]);
  cudnnDataType_t type = tensor.dtype == DType::F32   ? CUDNN_DATA_FLOAT
                         : tensor.dtype == DType::F16 ? CUDNN_DATA_HALF
                                                      : CUDNN_DATA_BFLOAT16;
  int64_t alignment = isByValue ? sizeof(float) : 16;
  return make(
      CUDNN_BACKEND_TENSOR_DESCRIPTOR,
      {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type},
       {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes.data(), 4},
       {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides.data(), 4},
       {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &id},
       {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment},
       {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, &isByValue}});
}

Result<cudnnBackendDescriptor_t>
GraphBuilder::describe(const Attention &attention) {
  SEQPAR_LET(query, describe(attention.query, 1));
  SEQPAR_LET(key, describe(attention.key, 2));
  SEQPAR_LET(value, describe(attention.value, 3));
  SEQPAR_LET(output, describe(attention.output, 4));
  SEQPAR_LET(scale,
             describe(Tensor::contiguous(nullptr, DType::F32, {1, 1, 1, 1}),
                      scaleId, /*isByValue=*/true));
  return make(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR,
              {{CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC,
                CUDNN_TYPE_BACKEND_DESCRIPTOR, &query},
               {CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC,
                CUDNN_TYPE_BACKEND_DESCRIPTOR, &key},
               {CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC,
                CUDNN_TYPE_BACKEND_DESCRIPTOR, &value},
               {CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC,
                CUDNN_TYPE_BACKEND_DESCRIPTOR, &output},
               {CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC,
                CUDNN_TYPE_BACKEND_DESCRIPTOR, &scale}});
}

Result<CudnnPlan> CudnnPlan::build(const Attention &attention,
                                   cudnnHandle_t handle,
                                   cudnnBackendDescriptor_t deviceProperties) {
  const void *givenHandle = handle ? &handle : nullptr;
  const void *givenDevice = deviceProperties ? &deviceProperties : nullptr;
  GraphBuilder builder;
  SEQPAR_LET(operation, builder.describe(attention));
  SEQPAR_LET(graph, builder.make(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                                 {{CUDNN_ATTR_OPERATIONGRAPH_OPS,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, &operation},
                                  {CUDNN_ATTR_OPERATIONGRAPH_HANDLE,
                                   CUDNN_TYPE_HANDLE, givenHandle}}));
  cudnnBackendHeurMode_t mode = CUDNN_HEUR_MODE_A;
  SEQPAR_LET(
      heuristics,
      builder.make(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                   {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH,
                     CUDNN_TYPE_BACKEND_DESCRIPTOR, &graph},
                    {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode},
                    {CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                     CUDNN_TYPE_BACKEND_DESCRIPTOR, givenDevice}}));

  std::array<cudnnBackendDescriptor_t, 4> choices{};
  for (cudnnBackendDescriptor_t &choice : choices) {
    SEQPAR_LET(empty, builder.create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR));
    choice = empty;
  }
  int64_t count = 0;
  SEQPAR_TRY(::check(cudnnBackendGetAttribute(
      heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
      choices.size(), &count, choices.data())));

  // The best engine comes first, but it may still refuse.
  Status status = failure("cuDNN has no engine for it");
  for (int64_t i = 0; i < std::min(count, std::ssize(choices)); ++i) {
    status = builder
                 .make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                       {{CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                         CUDNN_TYPE_BACKEND_DESCRIPTOR, &choices[i]},
                        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE,
                         givenHandle},
                        {CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP,
                         CUDNN_TYPE_BACKEND_DESCRIPTOR, givenDevice}})
                 .status();
    if (!status.failed())
      break;
  }
  SEQPAR_TRY(status);
  CudnnPlan plan;
  plan.parts = std::move(builder.parts);
  SEQPAR_TRY(::check(cudnnBackendGetAttribute(
      plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
      &count, &plan.workspaceBytes)));
  return plan;
}

Status CudnnPlan::run(cudnnHandle_t handle, const Attention &attention,
                      void *workspace) const {
  std::array<int64_t, 5> ids{1, 2, 3, 4, scaleId};
  std::array<const void *, 5> pointers{attention.query.data, attention.key.data,
                                       attention.value.data,
                                       attention.output.data, &attention.scale};
  GraphBuilder builder;
  SEQPAR_LET(pack, builder.make(
                       CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                       {{CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64,
                         ids.data(), ids.size()},
                        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                         CUDNN_TYPE_VOID_PTR, pointers.data(), pointers.size()},
                        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                         &workspace}}));
  return ::check(cudnnBackendExecute(handle, get(), pack));
}

Status CudnnEngine::open(Stream &stream) {
  constexpr size_t firstWithAttention = 91301;
  if (cudnnGetVersion() < firstWithAttention)
    return failure("its version is ", cudnnGetVersion(),
                   ", and attention needs ", firstWithAttention);
  cudnnHandle_t created = nullptr;
  SEQPAR_TRY(::check(cudnnCreate(&created)));
  decltype(handle) owned(created);
  SEQPAR_TRY(::check(cudnnSetStream(created, stream.get())));
  handle = std::move(owned);
  return success();
}

Result<std::string> CudnnEngine::run(Stream &stream, MemoryPool &memory,
                                     const Attention &attention) {
  if (!handle)
    if (Status opened = open(stream); opened.failed())
      return opened.message();
  Shape key{static_cast<int64_t>(attention.query.dtype)};
  for (const Tensor *tensor : getOperands(attention))
    for (const Shape *shape : {&tensor->sizes, &tensor->strides})
      key.insert(key.end(), shape->begin(), shape->end());
  auto known = std::ranges::find_if(
      plans, [&](const auto &it) { return it.first == key; });
  if (known != plans.end())
    plans.splice(plans.begin(), plans, known);
  else
    plans.emplace_front(key, CudnnPlan::build(attention, handle.get()));
  if (plans.size() > maxPlans)
    plans.pop_back();

  const Result<CudnnPlan> &plan = plans.front().second;
  if (plan.failed())
    return plan.status().message();
  Scratch scratch(memory);
  SEQPAR_LET(workspace,
             scratch.allocate(DType::U8, {plan->getWorkspaceBytes()}));
  SEQPAR_TRY(plan->run(handle.get(), attention, workspace.data));
  return std::string();
}

// NOLINTEND(bugprone-multi-level-implicit-pointer-conversion)
