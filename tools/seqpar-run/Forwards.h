//===- Forwards.h - One rank's part in a run --------------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_FORWARDS_H
#define SEQPAR_TOOLS_SEQPAR_RUN_FORWARDS_H

#include "Engine.h"

namespace seqpar::run {

enum class Outcome : uint8_t {
  Success,
  Failure,
  /// A failure that has left messages in flight, so MPI cannot be shut down.
  Abandoned,
  /// A failure that some ranks do not know of, so they must be ended.
  Alone
};

/// Loads `artifact`, runs the forwards of `options`, and prints any errors.
/// The runner's own messages go through `control`, which still works after the
/// program has failed on `work`.
Outcome runForwards(const Options &options, const std::string &artifact,
                    runtime::Communicator &work, runtime::Communicator &control,
                    const Placement &placement);

void printError(const std::string &message);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_FORWARDS_H
