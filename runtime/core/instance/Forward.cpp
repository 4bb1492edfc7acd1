//===- Forward.cpp - The state of one call of an entry --------------------===//

#include "core/instance/Forward.h"

using namespace seqpar;
using namespace seqpar::runtime;

Result<void *> Forward::getResident(const Tensor &tensor) {
  std::pair key(tensor.data, tensor.getNumBytes());
  auto known = context.residents.find(key);
  if (known == context.residents.end()) {
    SEQPAR_LET(copy, getDevice().upload(tensor.getBytes()));
    known = context.residents.emplace(key, std::move(copy)).first;
  }
  return known->second.get();
}

Result<const Tensor *> Forward::getParameter(std::string_view name,
                                             int64_t index,
                                             const TensorType &type) {
  auto family = context.parameters.find(name);
  if (family == context.parameters.end())
    family = context.parameters.try_emplace(std::string(name)).first;
  auto known = family->second.find(index);
  if (known != family->second.end() && !type.check(known->second).failed())
    return &known->second;
  SEQPAR_LET(tensor, context.weights.get(
                         substitute(std::string(name), {&index, 1}), type));
  if (!context.weights.isOnDevice()) {
    SEQPAR_LET(resident, getResident(tensor));
    tensor.data = static_cast<std::byte *>(resident);
  }
  return &(family->second[index] = tensor);
}

Result<std::vector<int64_t>>
Forward::gatherWords(const Group &group, std::span<const int64_t> words) {
  ++context.traffic.lengths;
  context.traffic.bytesSent +=
      (group.size() - 1) * std::ssize(std::as_bytes(words));
  Trace::Scope waiting(getTrace(), Activity::Wait, "other ranks");
  Result<std::vector<int64_t>> gathered =
      context.communicator.allGather(group, words, context.options.timeout);
  SEQPAR_TRY(gathered.status().within("in the group ", group.name));
  return gathered;
}

Status Forward::exchange(const Group &group,
                         std::span<const Transfer> transfers) {
  for (int64_t place = 0; place < group.size(); ++place)
    if (place != group.place)
      context.traffic.bytesSent += std::ssize(transfers[place].send);
  Trace::Scope waiting(getTrace(), Activity::Wait, "other ranks");
  Status status =
      context.communicator.exchange(group, transfers, context.options.timeout);
  if (status.failed())
    getDevice().getMemory().abandon();
  return status.within("in the group ", group.name);
}

Status Forward::shiftDuring(
    const Group &group, const Transfer &hop,
    const std::function<Status(const std::function<void()> &)> &work) {
  ++context.traffic.shift;
  context.traffic.bytesSent += std::ssize(hop.send);
  Communicator &ranks = context.communicator;
  // Unless the hop ends, by failure or by exception, its buffers stay in use.
  auto abandon = [](MemoryPool *memory) { memory->abandon(); };
  std::unique_ptr<MemoryPool, decltype(abandon)> inFlight(
      &getDevice().getMemory());
  SEQPAR_TRY(ranks.startShift(group, hop, context.options.timeout)
                 .within("in the group ", group.name));
  SEQPAR_TRY(work([&] { ranks.advanceShift(); }));
  Trace::Scope waiting(getTrace(), Activity::Wait, "the next block of keys");
  SEQPAR_TRY(ranks.finishShift().within("in the group ", group.name));
  std::ignore = inFlight.release();
  return success();
}

Result<std::string> Forward::combineFailures(const Group &group,
                                             const Status &status) {
  return runtime::combineFailures(context.communicator, group, status,
                                  context.options.timeout);
}

size_t Forward::getFirstPlanSize() const {
  size_t mostArguments = 0;
  if (context.options.checkInputs)
    for (const EntryInfo &info : getManifest().entries)
      mostArguments = std::max(mostArguments, info.arguments.size());
  return getManifest().firstPlanItems + mostArguments;
}

SeqparLengths Forward::keep(std::vector<int64_t> lengths) {
  return keptLengths.insert(std::move(lengths)).first->data();
}

int64_t *Forward::createLengths(const Group &group) {
  return createdLengths.emplace_back(group.size()).data();
}

void Forward::recordFailure(Status status) {
  std::scoped_lock lock(failureMutex);
  if (!firstFailure.failed())
    firstFailure = std::move(status);
}
