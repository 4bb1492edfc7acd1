//===- PlainCalls.h - Plans and attention without a program -----*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_PROGRAM_PLAINCALLS_H
#define SEQPAR_RUNTIME_CORE_PROGRAM_PLAINCALLS_H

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

  /// `own` must have passed `checkOperands`.
  Status attend(const Shards &plan, const Attention &own);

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
