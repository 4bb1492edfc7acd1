//===- CudnnGraph.cpp - One attention, as cuDNN compiles it ---------------===//

#include "cuda/CudnnGraph.h"

#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>

// Only engines that we never ask for call these, so the back end need not
// depend on NVRTC.
#pragma weak nvrtcCompileProgram
#pragma weak nvrtcCreateProgram
#pragma weak nvrtcDestroyProgram
#pragma weak nvrtcGetCUBIN
#pragma weak nvrtcGetCUBINSize
#pragma weak nvrtcGetProgramLog
#pragma weak nvrtcGetProgramLogSize

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

namespace fe = cudnn_frontend;
using fe::DataType_t;
using fe::graph::Graph;
using fe::graph::Tensor_attributes;

namespace {
/// What ties a tensor of the graph to its address.
enum Id : uint8_t {
  Query = 1,
  Key,
  Value,
  Output,
  Scale,
  Bias,
  QueryLengths,
  KeyLengths,
  LogSumExp
};
} // namespace

static Status check(fe::error_t error) {
  if (error.is_good())
    return success();
  // Some messages list each engine on a line of its own.
  std::string message = error.get_message();
  std::ranges::replace(message, '\n', ' ');
  return failure("cuDNN failed: ", message);
}

static Tensor_attributes &place(Tensor_attributes &tensor, Id id,
                                const CudnnLayout &layout) {
  return tensor.set_uid(id)
      .set_dim({layout.sizes.begin(), layout.sizes.end()})
      .set_stride({layout.strides.begin(), layout.strides.end()});
}

static void addAttention(Graph &graph, const CudnnProblem &problem) {
  // A tensor without a type has that of the graph's operands.
  auto addInput = [&](Id id, const CudnnLayout &layout,
                      DataType_t type = DataType_t::NOT_SET) {
    Tensor_attributes tensor;
    return graph.tensor(place(tensor, id, layout).set_data_type(type));
  };
  auto [batch, heads, queries, channels] = problem.query.sizes;
  constexpr std::array<int64_t, 4> ones{1, 1, 1, 1};

  fe::graph::SDPA_attributes options;
  // As an operand, the scale is no part of the plan.
  auto scale = addInput(Scale, {ones, ones}, DataType_t::FLOAT);
  scale->set_is_pass_by_value(true);
  options.set_attn_scale(scale);
  options.set_generate_stats(problem.kind.hasLogSumExp);
  options.set_diagonal_alignment(fe::DiagonalAlignment_t::TOP_LEFT);
  if (problem.kind.hasLeftBound)
    options.set_diagonal_band_left_bound(problem.leftBound);
  if (problem.kind.hasRightBound)
    options.set_diagonal_band_right_bound(problem.rightBound);
  if (problem.kind.biasBroadcast)
    options.set_bias(addInput(Bias, problem.bias));
  if (problem.kind.hasLengths) {
    CudnnLayout ofSamples{{batch, 1, 1, 1}, ones};
    options.set_padding_mask(true)
        .set_seq_len_q(addInput(QueryLengths, ofSamples, DataType_t::INT32))
        .set_seq_len_kv(addInput(KeyLengths, ofSamples, DataType_t::INT32));
  }

  auto [output, logSumExp] =
      graph.sdpa(addInput(Query, problem.query), addInput(Key, problem.key),
                 addInput(Value, problem.value), options);
  place(*output, Output, problem.output).set_output(true);
  if (problem.kind.hasLogSumExp)
    place(*logSumExp, LogSumExp,
          {{batch, heads, queries, 1}, {heads * queries, queries, 1, 1}})
        .set_data_type(DataType_t::FLOAT)
        .set_output(true);
}

static Status compile(Graph &graph, const CudnnProblem &problem,
                      const CudnnTarget &target) {
  graph
      .set_io_data_type(problem.kind.isBFloat ? DataType_t::BFLOAT16
                                              : DataType_t::HALF)
      .set_intermediate_data_type(DataType_t::FLOAT)
      .set_compute_data_type(DataType_t::FLOAT)
      .set_sm_version(target.architecture);
  addAttention(graph, problem);
  if (target.handle)
    return check(graph.build(target.handle, {fe::HeurMode_t::A}));
  auto device = std::make_shared<fe::DeviceProperties>();
  SEQPAR_TRY(check(device->deserialize(
      {target.description.begin(), target.description.end()})));
  graph.set_device_properties(device);
  return check(graph.build({fe::HeurMode_t::A}));
}

Result<CudnnGraph> CudnnGraph::build(const CudnnProblem &problem,
                                     const CudnnTarget &target,
                                     CudnnKernelCache &cache) {
  CudnnGraph built;
  SEQPAR_TRY(catchExceptions([&] {
    if (!cache)
      cache = std::make_shared<fe::KernelCache>();
    built.graph = std::make_shared<Graph>();
    // This comes first, since it decides which operations an attention becomes.
    built.graph->set_dynamic_shape_enabled(true).set_kernel_cache(cache);
    SEQPAR_TRY(compile(*built.graph, problem, target));
    return check(built.graph->get_workspace_size(built.workspaceBytes));
  }));
  return built;
}

Result<std::string> CudnnGraph::getEngineName() const {
  std::string name;
  SEQPAR_TRY(check(graph->get_plan_name(name)));
  return name;
}

Status CudnnGraph::run(cudnnHandle_t handle, CudnnOperands operands) const {
  std::unordered_map<int64_t, void *> addresses{
      {Query, operands.query},
      {Key, operands.key},
      {Value, operands.value},
      {Output, operands.output},
      {Scale, &operands.scale},
      {QueryLengths, operands.queryLengths},
      {KeyLengths, operands.keyLengths},
      {LogSumExp, operands.logSumExp},
      {Bias, operands.bias}};
  std::erase_if(addresses, [](const auto &it) { return !it.second; });
  return catchExceptions([&] {
    return check(graph->execute(handle, addresses, operands.workspace));
  });
}
