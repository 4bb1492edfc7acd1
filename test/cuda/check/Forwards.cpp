//===- Forwards.cpp - Forwards on tensors of PyTorch, for ctypes ----------===//

#include "Ranks.h"
#include "core/program/ABISupport.h"
#include "seqpar-runtime/Model.h"

using namespace seqpar::runtime;

namespace {
/// One rank, for as long as the process lives. A failure ends that.
struct Model {
  std::shared_ptr<cuda::Backend> backend;
  std::unique_ptr<Communicator> ranks;
  std::unique_ptr<Context> context;
  std::vector<Tensor> results;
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
  model->context = orExit(Context::create(
      orExit(loadArtifact(artifact)), Checkpoint(getViews(weights, count)),
      *model->ranks, model->backend->getDevice(), {Seconds(60)}));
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
  model.results = orExit(model.context->call(0, ordered));
  return model.results.front().data;
}
