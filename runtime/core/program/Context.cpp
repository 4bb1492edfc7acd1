//===- Context.cpp - A program, loaded on one rank ------------------------===//

#include "core/program/Context.h"

#include "core/collectives/Plan.h"
#include "core/instance/Forward.h"

#include <algorithm>

// So that the library runs on machines without xxHash.
#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace seqpar::runtime;

static Status compareAcrossRanks(const Manifest &manifest,
                                 Communicator &communicator,
                                 ContextOptions options) {
  Group world = getWorld(communicator);
  std::string identity = concat(
      "program ", manifest.fingerprint, " with mesh ", manifest.mesh.str(),
      " for ", manifest.device, manifest.isHoisted ? "" : " without hoisting",
      options.checkInputs ? " with checks of inputs" : "");
  Result<std::vector<std::string>> identities =
      gatherText(communicator, world, identity, options.timeout);
  SEQPAR_TRY(identities.status().within("while comparing programs"));
  if (std::ranges::count(*identities, identity) != world.size())
    return failure("the ranks loaded different programs: ",
                   describeByRank(world.ranks, *identities));
  return success();
}

Result<std::unique_ptr<Context>>
Context::create(Program program, Checkpoint weights, Communicator &communicator,
                Device &device, ContextOptions options) {
  const Manifest &manifest = program.manifest;
  SEQPAR_TRY(compareAcrossRanks(manifest, communicator, options));
  if (manifest.mesh.getNumRanks() != communicator.getNumRanks())
    return failure("the mesh '", manifest.mesh.str(), "' has size ",
                   manifest.mesh.getNumRanks(),
                   ", but the number of launched ranks is ",
                   communicator.getNumRanks());
  if (manifest.device != device.getName())
    return failure("the program is for the device ", manifest.device, ", not ",
                   device.getName());
  if (options.checkInputs && !manifest.isHoisted)
    return failure("inputs are checked by the plan, and this program was "
                   "compiled without hoisting");
  SEQPAR_TRY(device.activate());
  SEQPAR_TRY(device.loadKernels(program));
  for (SeqparGroup axes : manifest.groups)
    SEQPAR_TRY(communicator.prepare(
        manifest.mesh.getGroup(axes, communicator.getRank()), options.timeout));
  return std::unique_ptr<Context>(new Context(
      std::move(program), std::move(weights), communicator, device, options));
}

const Group &Context::getGroup(SeqparGroup axes) {
  auto found = groups.find(axes);
  if (found != groups.end())
    return found->second;
  Group group = getManifest().mesh.getGroup(axes, communicator.getRank());
  return groups.emplace(axes, std::move(group)).first->second;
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
                       XXH3_64bits(contents.get(), tensors[i].getNumBytes())});
  }
  return success();
}

static Status runEntry(SeqparEntry code, Forward &forward,
                       const std::vector<Tensor> &arguments) {
  std::vector<SeqparTensor> views;
  views.reserve(arguments.size());
  for (const Tensor &tensor : arguments)
    views.push_back(toABI(tensor));
  if (code(wrap(forward), views.data()) == SeqparSuccess)
    return success();
  return forward.getFailure();
}

Result<std::vector<Tensor>>
Context::call(size_t entry, const Result<std::vector<Tensor>> &arguments) {
  traffic = {};
  Trace::Scope whole(options.trace, Activity::Forward);
  SEQPAR_TRY(poison.within("an earlier forward failed beyond recovery"));
  SEQPAR_TRY(device.activate());
  // A caller may feed the last results back in, also after a refusal.
  if (!arguments.failed()) {
    absl::InlinedVector<const void *, 16> inUse;
    for (const Tensor &tensor : *arguments)
      inUse.push_back(tensor.data);
    device.getMemory().recycle(inUse);
  }

  const EntryInfo &info = getManifest().entries.at(entry);
  Status status = checkArguments(info, arguments);
  std::vector<Digest> digests;
  if (!status.failed() && options.checkInputs && info.beginsWithPlan)
    status = digestArguments(device, info, *arguments, digests);
  Forward forward(*this, entry, std::move(digests));
  if (!status.failed())
    status = runEntry(program.entries[entry], forward, *arguments);
  else if (info.beginsWithPlan)
    status = refuseFirstPlan(forward, status);
  else if (!info.communicates || communicator.getNumRanks() == 1)
    forward.markRecoverable();

  if (!status.failed() && info.communicates)
    status = communicator.shareFaults(options.timeout);
  if (!status.failed()) {
    Trace::Scope waiting(options.trace, Activity::Wait, "the device");
    status = device.synchronize();
  }
  if (!status.failed())
    return forward.takeResults();
  if (!forward.isRecoverable()) {
    poison = status;
    communicator.abort(status.message());
  }
  return status;
}
