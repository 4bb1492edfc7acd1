//===- Engine.cpp - The device and communicator of a rank -----------------===//

#include "Engine.h"

#include "cpu/CpuDevice.h"

#include <cstdlib>
#include <iostream>

using namespace seqpar::run;
using namespace seqpar::runtime;

static cuda::AttentionEngine getAttentionEngine(const std::string &name) {
  if (name == "auto")
    return cuda::AttentionEngine::Automatic;
  return name == "cudnn" ? cuda::AttentionEngine::Cudnn
                         : cuda::AttentionEngine::Own;
}

Status Engine::open(const std::string &deviceName) {
  if (deviceName == "cuda") {
    auto warn = [](const std::string &message) {
      std::cerr << concat("seqpar-run: warning: ", message, "\n");
    };
    SEQPAR_LET(backend, cuda::openBackend(
                            {.localRank = placement.localRank,
                             .engine = getAttentionEngine(options.attention),
                             .warn = warn}));
    gpu = std::move(backend);
  } else if (options.attention == "cudnn") {
    return failure("--attention=cudnn needs the device 'cuda'");
  } else {
    cpu = std::make_unique<CpuDevice>(placement.threads);
  }
  if (std::getenv("SEQPAR_POISON_MEMORY"))
    getDevice().poisonMemory();
  return success();
}

Status Engine::connect() {
  if (!gpu || host.getNumRanks() == 1)
    return success();
  SEQPAR_LET(communicator,
             cuda::connectOver(*gpu, host,
                               {.timeout = Seconds(options.getSetupTimeout()),
                                .isStopping = placement.isStopping}));
  nccl = std::move(communicator);
  return success();
}
