//===- Rank.cpp - The device and communicator of a process ----------------===//

#include "Rank.h"

#include "cpu/CpuDevice.h"

#include <cstdlib>
#include <iostream>

using namespace seqpar::python;
using namespace seqpar::runtime;

Status Rank::openDevice() {
  if (gpu) {
    auto warn = [](const std::string &message) {
      std::cerr << concat("seqpar: warning: ", message, "\n");
    };
    SEQPAR_LET(opened, cuda::openBackend({.localRank = *gpu, .warn = warn}));
    backend = std::move(opened);
  } else {
    cpu = std::make_unique<CpuDevice>(threads);
  }
  if (std::getenv("SEQPAR_POISON_MEMORY"))
    getDevice().poisonMemory();
  return success();
}

Status Rank::load(Result<Program> program, Checkpoint weights) {
  SEQPAR_LET(problem,
             combineFailures(*host, getWorld(*host),
                             program.failed() ? program.status() : openDevice(),
                             timeout));
  if (!problem.empty())
    return failure(problem);
  if (backend && host->getNumRanks() > 1) {
    SEQPAR_LET(connected,
               cuda::connectOver(*backend, *host, {.timeout = timeout}));
    nccl = std::move(connected);
  }
  SEQPAR_LET(created,
             Context::create(std::move(*program), std::move(weights),
                             getCommunicator(), getDevice(), {timeout}));
  context = std::move(created);
  return success();
}

Status Rank::finish(const Status &status) {
  Status ended =
      status.failed() ? status : getCommunicator().shareFaults(timeout);
  if (!ended.failed())
    ended = getDevice().synchronize();
  if (ended.failed())
    getCommunicator().abort(ended.message());
  return ended;
}
