//===- Rank.cpp - The device and communicator of a process ----------------===//

#include "Rank.h"

using namespace seqpar::python;
using namespace seqpar::runtime;

Status Rank::load(Result<Program> program, Checkpoint weights) {
  SEQPAR_LET(loaded,
             engine.load(std::move(program), std::move(weights), {timeout}));
  context = std::move(loaded);
  return success();
}

Status Rank::finish(const Status &status) {
  Status ended =
      status.failed() ? status : engine.getCommunicator().shareFaults(timeout);
  if (!ended.failed())
    ended = getDevice().synchronize();
  if (ended.failed())
    engine.getCommunicator().abort(ended.message());
  return ended;
}
