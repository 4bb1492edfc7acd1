//===- Context.cpp - A program in a runtime instance ----------------------===//
//
// No rank may stay away from a meeting that its peers wait in. So a rank that
// has no program, or whose arguments are wrong, does not just return its error.
// It goes to the meeting with it, in place of the first plan that the compiled
// code would have held, and all ranks fail together. An entry without a plan
// gets a meeting of its own where the ranks could be in different programs.
//
//===----------------------------------------------------------------------===//

#include "core/program/Context.h"

#include "core/collectives/Plan.h"

#include <algorithm>

using namespace seqpar::runtime;

Context::Context(Instance &instance, Program loaded, ContextOptions given)
    : instance(instance), program(std::move(loaded)),
      options(std::move(given)) {
  const Manifest &manifest = getManifest();
  identity = concat("program ", manifest.fingerprint, " with mesh ",
                    manifest.mesh.str(), " for ", manifest.device,
                    manifest.isHoisted ? "" : " without hoisting",
                    options.checkInputs ? " with checks of inputs" : "");
  if (options.model.empty())
    options.model = concat("model ", instance.countUsers() + 1);
}

/// The part of loading that needs no other rank.
Status Context::load(Forward &forward) {
  const Manifest &manifest = getManifest();
  Device &device = instance.getDevice();
  SEQPAR_TRY(forward.checkSize(manifest.mesh));
  if (manifest.device != device.getName())
    return failure("the program is for the device ", manifest.device, ", not ",
                   device.getName());
  if (options.checkInputs && !manifest.isHoisted)
    return failure("inputs are checked by the plan, and this program was "
                   "compiled without hoisting");
  SEQPAR_LET(loaded,
             device.loadKernels(manifest.gpuArchitectures, program.kernels));
  kernels = std::move(loaded);
  groups = &instance.getGroups(manifest.mesh);
  return success();
}

static size_t countFirstPlanItems(const Manifest &manifest, bool checkInputs) {
  size_t mostDigests = 0;
  if (checkInputs)
    for (const EntryInfo &info : manifest.entries)
      mostDigests = std::max(mostDigests, info.arguments.size());
  return manifest.firstPlanItems + mostDigests;
}

Result<std::unique_ptr<Context>> Context::create(Instance &instance,
                                                 Result<Program> program,
                                                 ContextOptions given) {
  std::unique_ptr<Context> context(
      new Context(instance, program.failed() ? Program() : std::move(*program),
                  std::move(given)));
  const ContextOptions &options = context->options;
  const Manifest &manifest = context->getManifest();
  Forward forward(instance, {"loaded", options.model, context->identity},
                  {options.timeout});
  SEQPAR_TRY(forward.run([&] {
    SEQPAR_TRY(forward.meet({}, program.status()).status());
    SEQPAR_TRY(forward.agree(context->load(forward)));
    return forward.addUser(
        manifest.mesh, manifest.groups,
        countPlanWords(countFirstPlanItems(manifest, options.checkInputs)));
  }));
  return context;
}

static Status checkArguments(const EntryInfo &entry,
                             const Result<std::vector<Tensor>> &arguments) {
  SEQPAR_TRY(arguments.status());
  if (arguments->size() != entry.arguments.size())
    return failure("'", entry.name, "' takes ", entry.arguments.size(),
                   " arguments, but was given ", arguments->size());
  for (size_t i = 0; i < arguments->size(); ++i) {
    const std::string &name = entry.arguments[i].name;
    if (Status fit = entry.arguments[i].type.check((*arguments)[i]);
        fit.failed())
      return failure("argument '", name, "' ", fit.message());
    if (!(*arguments)[i].isContiguous())
      return failure("argument '", name, "' is not contiguous");
  }
  return success();
}

static Status digestArguments(Device &device, const EntryInfo &entry,
                              const std::vector<Tensor> &tensors,
                              std::vector<Digest> &digests) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Port &port = entry.arguments[i];
    if (port.replication == 0)
      continue;
    SEQPAR_LET(contents, device.download(tensors[i].getBytes()));
    digests.push_back({concat("the contents of '", port.name, "'"),
                       port.replication,
                       digestBytes(relocate(tensors[i], contents).getBytes())});
  }
  return success();
}

bool Context::beginsByMeeting(const EntryInfo &entry) const {
  // With a single user, all ranks are known to be in the same program.
  bool mayMeetOthers = entry.communicates && instance.countUsers() > 1;
  return entry.beginsWithPlan ||
         (instance.getNumRanks() > 1 && (options.alwaysMeets || mayMeetOthers));
}

Status Context::run(ProgramForward &forward, size_t entry,
                    const Result<std::vector<Tensor>> &arguments) {
  forward.resetMemory();
  const EntryInfo &info = getManifest().entries.at(entry);
  Status own = checkArguments(info, arguments);
  if (!own.failed() && options.checkInputs && info.beginsWithPlan)
    own =
        digestArguments(forward.getDevice(), info, *arguments, forward.digests);
  bool holdsTheMeeting = info.beginsWithPlan && !own.failed();
  if (beginsByMeeting(info) && !holdsTheMeeting)
    SEQPAR_TRY(forward.meet({}, own).status());
  if (own.failed()) {
    if (!info.communicates || instance.getNumRanks() == 1)
      forward.markRecoverable();
    return own;
  }

  std::vector<SeqparTensor> views;
  views.reserve(arguments->size());
  for (const Tensor &tensor : *arguments)
    views.push_back(toABI(tensor));
  if (program.entries[entry](wrap(forward), views.data()) != SeqparSuccess)
    return forward.getFailure();
  return forward.finish(info.communicates);
}

Result<HeldTensors> Context::call(size_t entry,
                                  const Result<std::vector<Tensor>> &arguments,
                                  Parameters &parameters,
                                  std::string_view note) {
  Trace::Scope whole(options.trace, Activity::Forward);
  ProgramForward forward(instance, *groups,
                         {"called", options.model, identity + std::string(note),
                          "'" + getManifest().entries.at(entry).name + "'"},
                         {options.timeout, options.trace});
  forward.parameters = &parameters;
  forward.constants = &constants;
  forward.kernels = kernels.get();
  Status status = forward.run([&] { return run(forward, entry, arguments); });
  traffic = forward.getTraffic();
  SEQPAR_TRY(status);
  return std::move(forward.results);
}
