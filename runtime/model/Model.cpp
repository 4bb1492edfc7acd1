//===- Model.cpp - Running artifacts from a program -----------------------===//

#include "seqpar-runtime/Model.h"

#include "model/CallbackCommunicator.h"
#include "model/Engine.h"
#include "model/NamedTensors.h"

#include <algorithm>
#include <cmath>
#include <cstring>

using namespace seqpar::runtime;

struct SeqparModel {
  Status load(const char *artifact, const SeqparLoadOptions &options);
  Result<size_t> findEntry(const char *name) const;
  Status call(const char *name, std::span<const SeqparNamedTensor> arguments);

  Status lastStatus;
  std::unique_ptr<Communicator> host;
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Context> context;
  /// For each entry.
  std::vector<std::vector<SeqparNamedTensor>> signatures;
  std::vector<Tensor> results;
  std::vector<SeqparNamedTensor> namedResults;
};

/// Fills in the defaults, also of fields that an older caller does not have.
static Result<SeqparLoadOptions> readOptions(const SeqparLoadOptions *given) {
  constexpr size_t firstSize =
      offsetof(SeqparLoadOptions, ncclCommunicator) + sizeof(void *);
  SeqparLoadOptions options{};
  if (given && (given->size < firstSize || given->size > sizeof options))
    return failure("the options have the size ", given->size,
                   ", and this runtime's have ", sizeof options);
  if (given)
    std::memcpy(&options, given, given->size);
  if (options.timeout < 0 || std::isnan(options.timeout))
    return failure("the time-out must not be ", options.timeout);
  if (options.threads < 0 || options.threads > maxThreads)
    return failure("the threads must be from 0 to ", maxThreads);
  if (options.localRank < 0)
    return failure("the local rank must not be negative");
  if (options.timeout == 0)
    options.timeout = defaultTimeout.count();
  options.threads = std::max(options.threads, 1);
  return options;
}

Status SeqparModel::load(const char *artifact,
                         const SeqparLoadOptions &options) {
  if (engine)
    return failure("a model can be loaded only once; create another");
  if (options.communicator) {
    SEQPAR_LET(created, CallbackCommunicator::create(*options.communicator));
    host = std::move(created);
  } else {
    host = std::make_unique<SoloCommunicator>();
  }
  Seconds timeout(options.timeout);
  engine = std::make_unique<Engine>(
      *host,
      EngineOptions{
          options.threads,
          {.localRank = options.localRank, .stream = options.cudaStream},
          {.communicator = options.ncclCommunicator, .timeout = timeout}});
  SEQPAR_LET(loaded,
             engine->load(artifact ? loadArtifact(artifact)
                                   : failure("the artifact's path is null"),
                          options.weights ? Checkpoint::open(options.weights)
                                          : Checkpoint(),
                          {timeout, options.checkInputs != 0}));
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

Status SeqparModel::call(const char *name,
                         std::span<const SeqparNamedTensor> arguments) {
  Result<size_t> entry = findEntry(name);
  if (!context)
    return entry.status();
  const std::vector<EntryInfo> &entries = context->getManifest().entries;
  if (entry.failed()) {
    // The other ranks may be waiting in their first plan.
    auto planned = std::ranges::find(entries, true, &EntryInfo::beginsWithPlan);
    return planned == entries.end()
               ? entry.status()
               : context->call(planned - entries.begin(), entry.status())
                     .status();
  }
  const EntryInfo &info = entries[*entry];
  SEQPAR_LET(
      tensors,
      context->call(*entry,
                    matchArguments(info.arguments, arguments,
                                   context->getManifest().device == "cpu")));
  results = std::move(tensors);
  namedResults = nameTensors(info.results, results);
  return success();
}

template <typename Body>
static SeqparStatus record(SeqparModel *model, Body body) noexcept {
  if (!model)
    return SeqparFailure;
  model->lastStatus = catchExceptions(body);
  return model->lastStatus.failed() ? SeqparFailure : SeqparSuccess;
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
    SEQPAR_LET(completed, readOptions(options));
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

SeqparStatus seqparModelCall(SeqparModel *model, const char *entry,
                             const SeqparNamedTensor *arguments,
                             size_t numArguments,
                             const SeqparNamedTensor **results,
                             size_t *numResults) {
  handOver({}, results, numResults);
  return record(model, [&] {
    SEQPAR_TRY(model->call(entry, {arguments, arguments ? numArguments : 0}));
    handOver(model->namedResults, results, numResults);
    return success();
  });
}

int32_t seqparModelIsReady(const SeqparModel *model) {
  return model && model->context && !model->context->isPoisoned();
}
