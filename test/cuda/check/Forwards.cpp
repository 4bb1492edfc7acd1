//===- Forwards.cpp - Forwards on tensors of PyTorch, for ctypes ----------===//

#include "Ranks.h"
#include "core/program/ABISupport.h"
#include "core/program/Context.h"
#include "seqpar-runtime/Model.h"

using namespace seqpar::runtime;

namespace {
/// One rank, for as long as the process lives. A failure ends that.
struct Model {
  std::shared_ptr<cuda::Backend> backend;
  std::unique_ptr<Communicator> ranks;
  std::unique_ptr<Instance> instance;
  std::unique_ptr<Context> context;
  Parameters parameters;
  HeldTensors results;
};
} // namespace

static std::unordered_map<std::string, Tensor>
getViews(const SeqparNamedTensor *tensors, size_t count) {
  std::unordered_map<std::string, Tensor> views;
  for (const SeqparNamedTensor &named : std::span(tensors, count))
    views.emplace(named.name, orExit(getView(&named.tensor)));
  return views;
}

extern "C" void *loadModel(const char *artifact,
                           const SeqparNamedTensor *weights, size_t count) {
  auto *model = new Model();
  model->backend = openGpu();
  model->ranks = orExit(model->backend->connect(
      {.id = orExit(model->backend->createId()), .timeout = Seconds(60)}));
  model->instance =
      std::make_unique<Instance>(*model->ranks, model->backend->getDevice());
  model->context = orExit(
      Context::create(*model->instance, loadArtifact(artifact), {Seconds(60)}));
  model->parameters = Parameters(Checkpoint(getViews(weights, count)));
  return model;
}

/// Returns the data of the first result, which lasts until the next call.
extern "C" void *callModel(void *handle, const SeqparNamedTensor *arguments,
                           size_t count) {
  auto &model = *static_cast<Model *>(handle);
  auto views = getViews(arguments, count);
  std::vector<Tensor> ordered;
  for (const Port &port : model.context->getManifest().entries[0].arguments)
    ordered.push_back(views.at(port.name));
  model.results = {};
  model.results = orExit(model.context->call(0, ordered, model.parameters));
  return model.results.tensors.front().data;
}
