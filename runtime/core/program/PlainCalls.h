//===- PlainCalls.h - Plans and attention without a program -----*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_PROGRAM_PLAINCALLS_H
#define SEQPAR_RUNTIME_CORE_PROGRAM_PLAINCALLS_H

#include "core/collectives/Messages.h"
#include "core/collectives/ParallelAttention.h"

namespace seqpar::runtime {

/// A user of an instance whose caller runs the dense layers. A `plan`, any
/// number of attentions and a `finish` make up one forward of the caller's.
/// Other users may run in between.
class PlainCalls {
public:
  /// All ranks call this together, and fail together.
  static Result<PlainCalls> create(Instance &instance, int ring, int ulysses,
                                   Seconds timeout);

  struct Request {
    int64_t queries;
    int64_t keys;
    /// Values that must be the same on all ranks.
    std::map<std::string, int64_t> agreed = {};
  };

  /// One collective.
  Result<Shards> plan(const Request &request);

  /// One collective in place of a plan, for a caller who judges the `words` of
  /// each rank. It fails on all if they name different models.
  Result<std::vector<std::vector<int64_t>>>
  meet(const std::string &model, std::span<const int64_t> words);
  static constexpr size_t maxWords = 127;

  /// `own` must have passed `checkOperands`.
  Result<Traffic> attend(const Shards &plan, const Attention &own);

  /// As `trade`, with a bundle for each rank. The host does not wait.
  Status exchange(const Bundles &sends, const Bundles &receives);

  /// On a device that works behind the host, waits for it, and fails on all
  /// ranks if any had a fault or another `signature`. That stands for the
  /// attentions so far: their plans, and `describeShared` of each.
  Status finish(int64_t signature);

private:
  PlainCalls(Instance &instance, Groups &groups, Subject subject,
             Seconds timeout)
      : instance(&instance), groups(&groups), subject(std::move(subject)),
        timeout(timeout) {}

  Forward open() const { return {*instance, *groups, subject, {timeout}}; }

  Instance *instance;
  Groups *groups;
  Subject subject;
  Seconds timeout;
};

/// All of `own` that the ranks must have in common.
std::string describeShared(const Attention &own);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_PROGRAM_PLAINCALLS_H
