//===- Forwards.cpp - One rank's part in a run ----------------------------===//

#include "Forwards.h"

#include "Progress.h"
#include "Report.h"
#include "TraceFile.h"
#include "replay/Arguments.h"
#include "replay/Compare.h"

#include <algorithm>
#include <iostream>

using namespace seqpar;
using namespace seqpar::run;
using namespace seqpar::runtime;

void run::printError(const std::string &message) {
  std::cerr << concat("seqpar-run: error: ", message, "\n");
}

static EngineOptions configure(const Options &options,
                               const Placement &placement) {
  return {placement.threads,
          {.localRank = placement.localRank,
           .engine = *cuda::readAttentionEngine(options.attention)},
          {.timeout = Seconds(options.getSetupTimeout()),
           .isStopping = placement.isStopping}};
}

namespace {
class Runner {
public:
  Runner(const Options &options, Communicator &work, Communicator &control,
         const Placement &placement)
      : options(options), control(control),
        engine(work, configure(options, placement)), rank(control.getRank()),
        progress(rank == 0 ? options.terminal : "") {}

  Outcome run(Result<Program> program);

private:
  Status load(Result<Program> program);
  Status runForward(size_t number, CallRecord &record);
  Status handleResults(size_t number, const std::vector<Tensor> &tensors);

  Status saveTrace(Trace::Clock::time_point origin);

  /// Returns one status on all ranks, which has the failures of each.
  Status agree(const Status &own);
  void report(const Status &failure) const;

  const EntryInfo &getEntry() const {
    return context->getManifest().entries[entry];
  }

  const Options &options;
  Communicator &control;
  Engine engine;
  int rank;
  Progress progress;
  Trace trace;
  std::unique_ptr<Context> context;
  Parameters parameters;
  size_t entry = 0;
  /// Whether any rank is past recovery.
  bool isAbandoned = false;
  /// Whether some rank did not answer, so that nothing more can be agreed.
  bool isAlone = false;
};
} // namespace

Status Runner::agree(const Status &own) {
  if (isAlone)
    return own;
  isAbandoned |= engine.isPoisoned();
  // A rank that cannot go on does not wait long for one that is stuck or busy.
  constexpr double graceSeconds = 3;
  Seconds timeout(isAbandoned ? std::min(options.timeout, graceSeconds)
                              : options.timeout);
  Group world = getWorld(control);
  int64_t flag = isAbandoned;
  Result<std::vector<int64_t>> flags =
      control.allGather(world, {&flag, 1}, timeout);
  Result<std::string> failures =
      flags.failed() ? flags.status()
                     : combineFailures(control, world, own, timeout);
  if (failures.failed()) {
    isAlone = isAbandoned = true;
    return own.failed() ? own : failures.status();
  }
  isAbandoned = std::ranges::count(*flags, 0) != world.size();
  return failures->empty() ? success() : failure(*failures);
}

/// Ranks that we started share one terminal, so the first speaks for all.
void Runner::report(const Status &failure) const {
  if (rank == 0)
    printError(failure.message());
  else if (isAlone || options.preparedArtifact.empty())
    printError(failure.within("on rank ", rank).message());
}

Status Runner::load(Result<Program> program) {
  progress.show("seqpar-run: loading");
  Result<size_t> found = program.failed()
                             ? program.status()
                             : program->manifest.findEntry(options.entry);
  Result<Checkpoint> weights = options.weights.empty()
                                   ? Checkpoint()
                                   : Checkpoint::open(options.weights);
  if (found.failed() || weights.failed())
    program = found.failed() ? found.status() : weights.status();
  Status opened = engine.open(getDeviceName(program));
  Result<std::unique_ptr<Context>> loaded =
      opened.failed()
          ? opened
          : Context::create(engine.getInstance(), std::move(program),
                            {Seconds(options.timeout), options.checkInputs,
                             options.trace.empty() ? nullptr : &trace});
  if (!loaded.failed()) {
    context = std::move(*loaded);
    parameters = Parameters(std::move(*weights));
    entry = *found;
  }
  Status status = agree(loaded.status());
  progress.hide();
  return status;
}

Status Runner::handleResults(size_t number,
                             const std::vector<Tensor> &tensors) {
  auto isOurs = [&](const std::vector<std::string> &files) {
    return number < files.size() && isHandledBy(files[number], rank);
  };
  if (!isOurs(options.outputs) && !isOurs(options.expected))
    return success();
  SEQPAR_LET(onHost, downloadAll(engine.getInstance().getDevice(), tensors));
  std::vector<NamedTensor> results;
  results.reserve(tensors.size());
  for (const Port &port : getEntry().results)
    results.push_back({port.name, onHost.tensors[results.size()]});
  if (isOurs(options.outputs))
    SEQPAR_TRY(
        writeSafetensors(forRank(options.outputs[number], rank), results));
  if (isOurs(options.expected))
    return compareWithFile(results, forRank(options.expected[number], rank),
                           options.tolerance);
  return success();
}

Status Runner::runForward(size_t number, CallRecord &record) {
  Result<SafetensorsFile> input =
      SafetensorsFile::open(forRank(options.inputs[number], rank));
  Result<HeldTensors> held =
      input.failed()
          ? input.status()
          : loadArguments(engine.getInstance().getDevice(), getEntry(), *input);
  auto arguments = held.failed() ? held.status() : Result(held->tensors);
  Result<HeldTensors> results = HeldTensors();
  for (int i = 0; i < options.repeat && !results.failed(); ++i) {
    progress.show(concat(
        "seqpar-run: forward ", number + 1, " of ", options.inputs.size(),
        options.repeat == 1 ? ""
                            : concat(", run ", i + 1, " of ", options.repeat)));
    auto start = std::chrono::steady_clock::now();
    // So that the pool has their memory again.
    results = HeldTensors();
    results = context->call(entry, arguments, parameters);
    record.seconds.push_back(
        Seconds(std::chrono::steady_clock::now() - start).count());
  }
  progress.hide();
  record.traffic = context->getTraffic();
  SEQPAR_TRY(agree(results.status()));
  return agree(handleResults(number, results->tensors));
}

/// Without "{rank}" in the name, the first rank writes the events of all that
/// answer.
Status Runner::saveTrace(Trace::Clock::time_point origin) {
  std::vector<std::string> events{formatEvents(trace, rank, origin)};
  if (!isAlone && !isHandledBy(options.trace, /*rank=*/1)) {
    SEQPAR_LET(all, gatherText(control, getWorld(control), events.front(),
                               Seconds(options.getSetupTimeout())));
    events = std::move(all);
  }
  return isHandledBy(options.trace, rank)
             ? writeTrace(forRank(options.trace, rank), events)
             : success();
}

Outcome Runner::run(Result<Program> program) {
  Status loaded = load(std::move(program));
  // The ranks have just heard from each other, which lines up their clocks.
  Trace::Clock::time_point origin = Trace::Clock::now();
  bool hasFailed = loaded.failed();
  if (hasFailed)
    report(loaded);

  std::vector<CallRecord> calls;
  for (size_t number = 0; number < options.inputs.size(); ++number) {
    if (loaded.failed() || isAbandoned || (hasFailed && !options.keepGoing))
      break;
    CallRecord &record = calls.emplace_back();
    record.status = runForward(number, record);
    if (!record.status.failed())
      continue;
    hasFailed = true;
    report(options.inputs.size() == 1
               ? record.status
               : record.status.within("forward ", number + 1));
  }

  Status written;
  if (!options.report.empty() && isHandledBy(options.report, rank))
    written = writeReport(forRank(options.report, rank), calls);
  for (const Status &status : {written, options.trace.empty() || loaded.failed()
                                            ? success()
                                            : saveTrace(origin)}) {
    hasFailed |= status.failed();
    if (status.failed())
      printError(status.message());
  }
  if (!isAbandoned && context) {
    Status closed = engine.getInstance().close(Seconds(options.timeout));
    hasFailed |= closed.failed();
    if (closed.failed())
      printError(closed.message());
  }
  if (!isAbandoned)
    return hasFailed ? Outcome::Failure : Outcome::Success;
  // The launcher ends all ranks once the first leaves, so they must have
  // had their say.
  std::ignore = agree(success());
  return isAlone ? Outcome::Alone : Outcome::Abandoned;
}

Outcome run::runForwards(const Options &options, Result<Program> program,
                         Communicator &work, Communicator &control,
                         const Placement &placement) {
  return Runner(options, work, control, placement).run(std::move(program));
}
