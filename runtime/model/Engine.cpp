//===- Engine.cpp - The back ends of one rank -----------------------------===//

#include "model/Engine.h"

#include "cpu/CpuDevice.h"

#include <cstdlib>
#include <iostream>

using namespace seqpar::runtime;

Status Engine::open(const std::string &deviceName) {
  if (deviceName == "cuda") {
    options.gpu.warn = [](const std::string &message) {
      std::cerr << concat("seqpar: warning: ", message, "\n");
    };
    SEQPAR_LET(backend, cuda::openBackend(options.gpu));
    gpu = std::move(backend);
  } else if (options.gpu.engine == cuda::AttentionEngine::Cudnn) {
    return failure("attention on cuDNN needs the device 'cuda'");
  } else {
    cpu = std::make_unique<CpuDevice>(options.threads);
  }
  if (std::getenv("SEQPAR_POISON_MEMORY"))
    getDevice().poisonMemory();
  return success();
}

Status Engine::connect() {
  if (!gpu || (host.getNumRanks() == 1 && !options.nccl.communicator))
    return success();
  SEQPAR_LET(connected, options.nccl.communicator
                            ? gpu->connect(options.nccl)
                            : cuda::connectOver(*gpu, host, options.nccl));
  nccl = std::move(connected);
  return success();
}

Status Engine::agree(const Status &own) {
  Result<std::string> failures =
      combineFailures(host, getWorld(host), own, options.nccl.timeout);
  if (failures.failed())
    return own.failed() ? own : failures.status();
  return failures->empty() ? success() : failure(*failures);
}

Result<std::unique_ptr<Context>>
Engine::load(Result<Program> program, Result<Checkpoint> weights,
             const ContextOptions &contextOptions) {
  // A rank that fails alone says so before the others wait for it in NCCL.
  SEQPAR_TRY(agree(program.failed()   ? program.status()
                   : weights.failed() ? weights.status()
                                      : open(program->manifest.device)));
  SEQPAR_TRY(agree(connect()));
  Result<std::unique_ptr<Context>> context =
      Context::create(std::move(*program), std::move(*weights),
                      getCommunicator(), getDevice(), contextOptions);
  SEQPAR_TRY(agree(context.status()));
  return context;
}
