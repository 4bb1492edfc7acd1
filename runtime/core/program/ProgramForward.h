//===- ProgramForward.h - A forward that runs compiled code -----*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_PROGRAM_PROGRAMFORWARD_H
#define SEQPAR_RUNTIME_CORE_PROGRAM_PROGRAMFORWARD_H

#include "core/instance/Forward.h"
#include "core/program/Parameters.h"

#include <mutex>

namespace seqpar::runtime {

/// Stands for the contents of a replicated argument in the first plan.
struct Digest {
  std::string label;
  SeqparGroup group;
  uint64_t value;
};

/// What is behind a `SeqparForward`.
class ProgramForward : public Forward {
public:
  using Forward::Forward;

  /// Keeps the first failure. Any thread may call this.
  void recordFailure(Status status) {
    std::scoped_lock lock(failureMutex);
    if (!firstFailure.failed())
      firstFailure = std::move(status);
  }
  const Status &getFailure() const { return firstFailure; }

  Parameters *parameters = nullptr;
  Residents *constants = nullptr;
  /// Null if the program has none.
  Kernels *kernels = nullptr;
  std::vector<Digest> digests;
  HeldTensors results;

private:
  std::mutex failureMutex;
  Status firstFailure;
};

inline SeqparForward *wrap(ProgramForward &forward) {
  return reinterpret_cast<SeqparForward *>(&forward);
}

inline ProgramForward &unwrap(SeqparForward *forward) {
  return *reinterpret_cast<ProgramForward *>(forward);
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_PROGRAM_PROGRAMFORWARD_H
