//===- Forwards.h - One rank's part in a run --------------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_FORWARDS_H
#define SEQPAR_TOOLS_SEQPAR_RUN_FORWARDS_H

#include "Options.h"
#include "model/Engine.h"

namespace seqpar::run {

/// What a rank knows of where it runs.
struct Placement {
  int localRank = 0;
  int threads = 1;
  const std::atomic<bool> *isStopping = nullptr;
};

enum class Outcome : uint8_t {
  Success,
  Failure,
  /// A failure that has left messages in flight, so MPI cannot be shut down.
  Abandoned,
  /// A failure that some ranks do not know of, so they must be ended.
  Alone
};

/// Loads the weights, runs the forwards of `options`, and prints any errors.
/// The runner's own messages go through `control`, which still works after the
/// program has failed on `work`.
Outcome runForwards(const Options &options,
                    runtime::Result<runtime::Program> program,
                    runtime::Communicator &work, runtime::Communicator &control,
                    const Placement &placement);

void printError(const std::string &message);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_FORWARDS_H
