//===- Model.cpp - Running artifacts from a program -----------------------===//

#include "seqpar-runtime/Model.h"

#include "model/Instance.h"
#include "model/NamedTensors.h"

#include <algorithm>

using namespace seqpar::runtime;

using NamedTensors = std::span<const SeqparNamedTensor>;

struct SeqparModel {
  SeqparModel() = default;
  SeqparModel(const SeqparModel &) = delete;
  SeqparModel &operator=(const SeqparModel &) = delete;
  ~SeqparModel();

  Status load(const char *artifact, const SeqparLoadOptions &options);
  Result<size_t> findEntry(const char *name) const;
  Status call(const char *name, NamedTensors arguments,
              std::optional<NamedTensors> weights);
  void dropResultsBut(NamedTensors arguments, NamedTensors weights);

  Status lastStatus;
  std::shared_ptr<SharedEngine> shared;
  std::unique_ptr<Context> context;
  Parameters parameters;
  /// For each entry.
  std::vector<std::vector<SeqparNamedTensor>> signatures;
  /// The last results, or those of them that a later call has taken.
  HeldTensors held;
  /// What `namedResults` points into.
  std::vector<Tensor> resultViews;
  std::vector<SeqparNamedTensor> namedResults;
};

SeqparModel::~SeqparModel() {
  if (!context)
    return;
  std::scoped_lock lock(shared->turn);
  Result<Activation> activation =
      shared->engine->getInstance().getDevice().activate();
  held = {};
  parameters = {};
  context.reset();
}

static Result<std::shared_ptr<SharedEngine>>
chooseEngine(const SeqparLoadOptions &options) {
  if (!options.instance)
    return SharedEngine::create({.size = 0,
                                 .device = nullptr,
                                 .communicator = options.communicator,
                                 .timeout = options.timeout,
                                 .threads = options.threads,
                                 .localRank = options.localRank,
                                 .cudaStream = options.cudaStream,
                                 .ncclCommunicator = options.ncclCommunicator,
                                 .allocator = nullptr,
                                 .attention = nullptr});
  if (!options.instance->shared)
    return failure("the instance is not open");
  if (options.communicator || options.threads != 0 || options.localRank != 0 ||
      options.cudaStream || options.ncclCommunicator)
    return failure("a model on an instance has that one's communicators, "
                   "threads, GPU and stream");
  return options.instance->shared;
}

Status SeqparModel::load(const char *artifact,
                         const SeqparLoadOptions &options) {
  SEQPAR_LET(chosen, chooseEngine(options));
  SEQPAR_LET(timeout, readTimeout(options.timeout, chosen->timeout));
  if (shared)
    return failure("a model can be loaded only once; create another");
  shared = std::move(chosen);

  Result<Program> program = artifact ? loadArtifact(artifact)
                                     : failure("the artifact's path is null");
  Result<Checkpoint> weights =
      options.weights ? Checkpoint::open(options.weights) : Checkpoint();
  if (weights.failed() && !program.failed())
    program = weights.status();
  std::scoped_lock lock(shared->turn);
  if (!options.instance)
    SEQPAR_TRY(shared->engine->open(getDeviceName(program)));
  SEQPAR_LET(loaded,
             Context::create(shared->engine->getInstance(), std::move(program),
                             {timeout, options.checkInputs != 0}));
  parameters = Parameters(std::move(*weights));
  for (const EntryInfo &entry : loaded->getManifest().entries)
    signatures.push_back(describePorts(entry.arguments));
  context = std::move(loaded);
  return success();
}

Result<size_t> SeqparModel::findEntry(const char *name) const {
  if (!context)
    return failure("the model is not loaded");
  return context->getManifest().findEntry(name ? name : "");
}

/// A caller may feed the last results back in, also after a refusal.
void SeqparModel::dropResultsBut(NamedTensors arguments, NamedTensors weights) {
  HeldTensors kept;
  for (size_t i = 0; i < held.tensors.size(); ++i) {
    std::span<std::byte> bytes = held.tensors[i].getBytes();
    auto isInside = [&](const SeqparNamedTensor &given) {
      return reinterpret_cast<uintptr_t>(given.tensor.data) -
                 reinterpret_cast<uintptr_t>(bytes.data()) <=
             bytes.size();
    };
    if (std::ranges::none_of(arguments, isInside) &&
        std::ranges::none_of(weights, isInside))
      continue;
    kept.tensors.push_back(held.tensors[i]);
    kept.memory.push_back(held.memory[i]);
  }
  held = std::move(kept);
}

Status SeqparModel::call(const char *name, NamedTensors arguments,
                         std::optional<NamedTensors> weights) {
  Result<size_t> entry = findEntry(name);
  if (!context)
    return entry.status();
  std::scoped_lock lock(shared->turn);
  const Manifest &manifest = context->getManifest();
  const std::vector<EntryInfo> &entries = manifest.entries;
  if (entry.failed()) {
    // The other ranks may be waiting in their first plan.
    auto planned = std::ranges::find_if(entries, [&](const EntryInfo &info) {
      return context->beginsByMeeting(info);
    });
    return planned == entries.end() ? entry.status()
                                    : context
                                          ->call(planned - entries.begin(),
                                                 entry.status(), parameters)
                                          .status();
  }
  const EntryInfo &info = entries[*entry];
  bool isOnHost = manifest.device == "cpu";
  Result<std::vector<Tensor>> views =
      matchArguments(info.arguments, arguments, isOnHost);
  Result<Checkpoint> bound =
      readWeights(weights.value_or(NamedTensors()), isOnHost);
  if (bound.failed())
    views = bound.status();
  if (!views.failed())
    dropResultsBut(arguments, weights.value_or(NamedTensors()));
  Parameters given(bound.failed() ? Checkpoint() : std::move(*bound));
  SEQPAR_LET(results,
             context->call(*entry, views, weights ? given : parameters));
  held = std::move(results);
  resultViews = held.tensors;
  namedResults = nameTensors(info.results, resultViews);
  return success();
}

static void handOver(std::span<const SeqparNamedTensor> tensors,
                     const SeqparNamedTensor **first, size_t *count) {
  if (first)
    *first = tensors.data();
  if (count)
    *count = tensors.size();
}

SeqparModel *seqparModelCreate() { return new (std::nothrow) SeqparModel; }

void seqparModelDestroy(SeqparModel *model) { delete model; }

const char *seqparModelGetError(const SeqparModel *model) {
  return model ? model->lastStatus.message().c_str() : "the model is null";
}

SeqparStatus seqparModelLoad(SeqparModel *model, const char *artifact,
                             const SeqparLoadOptions *options) {
  return record(model, [&] {
    constexpr size_t oldestSize = offsetof(SeqparLoadOptions, instance);
    SEQPAR_LET(completed, readOptions(options, oldestSize));
    return model->load(artifact, completed);
  });
}

SeqparStatus seqparModelGetArguments(SeqparModel *model, const char *entry,
                                     const SeqparNamedTensor **arguments,
                                     size_t *count) {
  handOver({}, arguments, count);
  return record(model, [&] {
    SEQPAR_LET(index, model->findEntry(entry));
    handOver(model->signatures[index], arguments, count);
    return success();
  });
}

static SeqparStatus call(SeqparModel *model, const char *entry,
                         NamedTensors arguments,
                         std::optional<NamedTensors> weights,
                         const SeqparNamedTensor **results,
                         size_t *numResults) {
  handOver({}, results, numResults);
  return record(model, [&] {
    SEQPAR_TRY(model->call(entry, arguments, weights));
    handOver(model->namedResults, results, numResults);
    return success();
  });
}

static NamedTensors toSpan(const SeqparNamedTensor *tensors, size_t count) {
  return {tensors, tensors ? count : 0};
}

SeqparStatus seqparModelCall(SeqparModel *model, const char *entry,
                             const SeqparNamedTensor *arguments,
                             size_t numArguments,
                             const SeqparNamedTensor **results,
                             size_t *numResults) {
  return call(model, entry, toSpan(arguments, numArguments), std::nullopt,
              results, numResults);
}

SeqparStatus seqparModelCallWithWeights(
    SeqparModel *model, const char *entry, const SeqparNamedTensor *arguments,
    size_t numArguments, const SeqparNamedTensor *weights, size_t numWeights,
    const SeqparNamedTensor **results, size_t *numResults) {
  return call(model, entry, toSpan(arguments, numArguments),
              toSpan(weights, numWeights), results, numResults);
}

int32_t seqparModelIsReady(const SeqparModel *model) {
  if (!model || !model->context)
    return false;
  // Without the turn, so that it does not wait for another thread's forward.
  Instance &instance = model->shared->engine->getInstance();
  return !instance.getDevice().getInterruption().get().failed();
}
