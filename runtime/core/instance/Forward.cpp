//===- Forward.cpp - A scope of work on a runtime instance ----------------===//
//
// Ranks find out that they are out of step by meeting. Each plan begins with
// one word: the digest of what this rank is about to do, or a refusal if it
// cannot. If all have the same digest, that one all-gather is the whole cost.
// Otherwise all ranks see the same difference, and go on together to gather the
// texts that explain it.
//
// A verdict at the first meeting leaves every rank at the same place with no
// message under way, so the next forward can work. After a later failure that
// is not known, and the instance is poisoned.
//
//===----------------------------------------------------------------------===//

#include "core/instance/Forward.h"

#include <algorithm>

using namespace seqpar;
using namespace seqpar::runtime;

Forward::Forward(Instance &instance, Subject subject, ForwardOptions options)
    : Forward(instance,
              instance.getGroups({{{"ranks", instance.getNumRanks()}}}),
              std::move(subject), options) {}

Status Forward::run(absl::FunctionRef<Status()> body) {
  instance.hadOtherPrograms = false;
  SEQPAR_TRY(
      instance.poisoning.within("an earlier forward failed beyond recovery"));
  Device &device = getDevice();
  device.getInterruption().postpone();
  Result<Activation> activation = device.activate();
  Status status = catchExceptions([&] {
    SEQPAR_TRY(activation.status());
    SEQPAR_TRY(device.getInterruption().get());
    return body();
  });
  if (status.failed() && !recoverable)
    instance.poison(status);
  // It may lie in a program that is unloaded before the next forward.
  device.setSite(nullptr);
  device.getMemory().endForward();
  return status;
}

void Forward::resetMemory() {
  // Users that take turns each find their blocks again.
  constexpr size_t mostInTurn = 4;
  getDevice().getMemory().beginForward(
      std::clamp<size_t>(instance.numUsers, 1, mostInTurn));
}

Status Forward::finish(bool isCollective) {
  if (isCollective)
    SEQPAR_TRY(instance.ranks.shareFaults(options.timeout));
  Trace::Scope waiting(getTrace(), Activity::Wait, "the device");
  return getDevice().synchronize();
}

Result<Forward::Gathered> Forward::gatherPlan(const Group &group,
                                              std::span<const int64_t> words,
                                              size_t padded,
                                              const Status &own) {
  constexpr int64_t refusal = -1;
  std::vector<int64_t> message(1 + std::max(padded, words.size()));
  message.front() = own.failed() ? refusal : subject.getDigest();
  std::ranges::copy(words, message.begin() + 1);
  SEQPAR_LET(all, gatherWords(group, message));
  std::set<int64_t> digests;
  for (size_t at = 0; at < all.size(); at += message.size())
    digests.insert(all[at]);
  if (digests.size() == 1 && !own.failed())
    return Gathered{std::move(all), message.size()};

  if (digests.contains(refusal)) {
    SEQPAR_LET(reasons,
               combineFailures(instance.ranks, group, own, options.timeout));
    return giveVerdict(reasons);
  }
  SEQPAR_LET(subjects, gatherText(instance.ranks, group, subject.encode(),
                                  options.timeout));
  auto [part, difference] = Subject::explain(group.ranks, subjects);
  instance.hadOtherPrograms = part == Subject::Program && isAtFirstMeeting();
  return giveVerdict(difference);
}

Result<Forward::Gathered> Forward::meet(std::span<const int64_t> words,
                                        const Status &own) {
  hasMet = true;
  Result<Gathered> gathered =
      gatherPlan(getWorld(), words, instance.firstPlanWords, own);
  if (!own.failed() || recoverable)
    return gathered;
  return failure(own.message(), "\nthe other ranks could not be told: ",
                 gathered.status().message());
}

Result<Forward::Gathered>
Forward::gatherLaterPlan(const Group &group, std::span<const int64_t> words) {
  return gatherPlan(group, words, /*padded=*/0, success());
}

Status Forward::giveVerdict(const std::string &message) {
  if (isAtFirstMeeting())
    markRecoverable();
  return failure(message);
}

Status Forward::agree(const Status &own) {
  Result<std::string> reasons =
      combineFailures(instance.ranks, getWorld(), own, options.timeout);
  if (reasons.failed())
    return own.failed() ? own : reasons.status();
  if (reasons->empty())
    return success();
  markRecoverable();
  return failure(*reasons);
}

Result<std::vector<std::string>> Forward::gatherTexts(const std::string &text) {
  return gatherText(instance.ranks, getWorld(), text, options.timeout);
}

Status Forward::checkSize(const Mesh &mesh) const {
  if (mesh.getNumRanks() == instance.getNumRanks())
    return success();
  return failure("the mesh '", mesh.str(), "' has size ", mesh.getNumRanks(),
                 ", but the number of launched ranks is ",
                 instance.getNumRanks());
}

Status Forward::addUser(const Mesh &mesh, std::span<const SeqparGroup> axes,
                        size_t planWords) {
  for (SeqparGroup group : axes)
    SEQPAR_TRY(instance.ranks.prepare(instance.getGroups(mesh).get(group),
                                      options.timeout));
  instance.firstPlanWords = std::max(instance.firstPlanWords, planWords);
  ++instance.numUsers;
  return success();
}

Result<std::vector<int64_t>>
Forward::gatherWords(const Group &group, std::span<const int64_t> words) {
  ++numRounds;
  ++traffic.lengths;
  traffic.bytesSent += (group.size() - 1) * std::ssize(std::as_bytes(words));
  Trace::Scope waiting(getTrace(), Activity::Wait, "other ranks");
  Result<std::vector<int64_t>> gathered =
      instance.ranks.allGather(group, words, options.timeout);
  SEQPAR_TRY(gathered.status().within("in the group ", group.name));
  return gathered;
}

Status Forward::exchange(const Group &group,
                         std::span<const Transfer> transfers) {
  ++numRounds;
  for (int64_t place = 0; place < group.size(); ++place)
    if (place != group.place)
      traffic.bytesSent += std::ssize(transfers[place].send);
  Trace::Scope waiting(getTrace(), Activity::Wait, "other ranks");
  instance.isInFlight = true;
  SEQPAR_TRY(instance.ranks.exchange(group, transfers, options.timeout)
                 .within("in the group ", group.name));
  instance.isInFlight = false;
  return success();
}

Status Forward::shiftDuring(
    const Group &group, const Transfer &hop,
    const std::function<Status(const std::function<void()> &)> &work) {
  ++numRounds;
  ++traffic.shift;
  traffic.bytesSent += std::ssize(hop.send);
  Communicator &ranks = instance.ranks;
  instance.isInFlight = true;
  SEQPAR_TRY(ranks.startShift(group, hop, options.timeout)
                 .within("in the group ", group.name));
  SEQPAR_TRY(work([&] { ranks.advanceShift(); }));
  Trace::Scope waiting(getTrace(), Activity::Wait, "the next block of keys");
  SEQPAR_TRY(ranks.finishShift().within("in the group ", group.name));
  instance.isInFlight = false;
  return success();
}

SeqparLengths Forward::keep(std::vector<int64_t> lengths) {
  return keptLengths.insert(std::move(lengths)).first->data();
}

int64_t *Forward::createLengths(const Group &group) {
  return createdLengths.emplace_back(group.size()).data();
}
