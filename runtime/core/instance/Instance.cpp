//===- Instance.cpp - What all programs of a rank share -------------------===//

#include "core/instance/Instance.h"

using namespace seqpar::runtime;

const Group &Groups::get(SeqparGroup axes) {
  auto found = groups.find(axes);
  if (found == groups.end())
    found = groups.emplace(axes, mesh.getGroup(axes, rank)).first;
  return found->second;
}

Instance::Instance(Communicator &host, Communicator &ranks, Device &device)
    : host(host), ranks(ranks), device(device) {
  device.getInterruption().setSource([&host] { return host.poll(); });
}

Groups &Instance::getGroups(const Mesh &mesh) {
  return meshes.try_emplace(mesh.str(), mesh, getRank()).first->second;
}

void Instance::poison(const Status &reason) {
  if (isPoisoned())
    return;
  poisoning = reason;
  Result<Activation> activation = device.activate();
  // First, since NCCL tells no one of an abort, and may take long over it.
  host.abort(reason.message());
  if (&ranks != &host)
    ranks.abort(reason.message());
  // The caller may reuse the memory that this forward was to read or write.
  device.settle();
  if (isInFlight && !ranks.isQuiet())
    device.getMemory().abandon();
  device.getMemory().clear();
  device.getInterruption().raise(reason);
}

Status Instance::close(Seconds timeout) {
  if (isPoisoned())
    return success();
  poisoning = failure("the runtime instance was closed");
  SEQPAR_LET(activation, device.activate());
  device.getMemory().clear();
  return ranks.close(timeout);
}
