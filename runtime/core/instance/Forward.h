//===- Forward.h - The state of one call of an entry ------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_INSTANCE_FORWARD_H
#define SEQPAR_RUNTIME_CORE_INSTANCE_FORWARD_H

#include "core/program/Context.h"

#include <deque>
#include <mutex>
#include <set>

namespace seqpar::runtime {

/// Stands for the contents of a replicated argument in the first plan.
struct Digest {
  std::string label;
  SeqparGroup group;
  uint64_t value;
};

/// Lengths live here and not in the context: a rank that remembered them could
/// skip a collective that another rank enters.
class Forward {
public:
  Forward(Context &context, size_t entry, std::vector<Digest> digests = {})
      : context(context), entry(entry), digests(std::move(digests)) {}

  size_t getEntry() const { return entry; }
  const Manifest &getManifest() const { return context.getManifest(); }
  const Group &getGroup(SeqparGroup axes) { return context.getGroup(axes); }
  Mesh::Position locate(SeqparGroup axes) const {
    return getManifest().mesh.locate(axes, context.communicator.getRank());
  }
  Device &getDevice() { return context.device; }
  Trace *getTrace() { return context.options.trace; }
  /// Returns the weight on the device. `index` replaces a "{}" in `name`.
  Result<const Tensor *> getParameter(std::string_view name, int64_t index,
                                      const TensorType &type);
  /// Returns where the device has a weight or a constant, which is uploaded
  /// once.
  Result<void *> getResident(const Tensor &tensor);
  Traffic &getTraffic() { return context.traffic; }

  const std::vector<Digest> &getDigests() const { return digests; }
  /// The number of items that the first plan of any entry is padded to.
  size_t getFirstPlanSize() const;

  /// The communicator's calls, with the context's time-out, counted.
  Result<std::vector<int64_t>> gatherWords(const Group &group,
                                           std::span<const int64_t> words);
  Status exchange(const Group &group, std::span<const Transfer> transfers);
  /// Makes a hop around `group` while `work` runs. That gets a function to pass
  /// on to `Device::attend`.
  Status
  shiftDuring(const Group &group, const Transfer &hop,
              const std::function<Status(const std::function<void()> &)> &work);

  /// Spreads the reasons for a failure that all of `group` knows of.
  Result<std::string> combineFailures(const Group &group, const Status &status);

  /// Keeps `lengths` until the forward ends. Equal lists are kept once, so a
  /// long loop does not pile them up.
  SeqparLengths keep(std::vector<int64_t> lengths);
  int64_t *createLengths(const Group &group);

  void addResult(Tensor result) { results.push_back(std::move(result)); }
  std::vector<Tensor> takeResults() { return std::move(results); }

  /// Keeps the first failure. Any thread may call this.
  void recordFailure(Status status);
  const Status &getFailure() const { return firstFailure; }

  /// Notes that the ranks stay in step, although this forward fails.
  void markRecoverable() { recoverable = true; }
  bool isRecoverable() const { return recoverable; }

private:
  Context &context;
  size_t entry;
  std::vector<Digest> digests;
  std::set<std::vector<int64_t>> keptLengths;
  std::deque<std::vector<int64_t>> createdLengths;
  std::vector<Tensor> results;
  std::mutex failureMutex;
  Status firstFailure;
  bool recoverable = false;
};

inline SeqparForward *wrap(Forward &forward) {
  return reinterpret_cast<SeqparForward *>(&forward);
}

inline Forward &unwrap(SeqparForward *forward) {
  return *reinterpret_cast<Forward *>(forward);
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_INSTANCE_FORWARD_H
