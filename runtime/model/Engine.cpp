//===- Engine.cpp - The back ends of one rank -----------------------------===//

#include "model/Engine.h"

#include "cpu/CpuDevice.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

using namespace seqpar::runtime;

static void warn(const std::string &message) {
  std::cerr << concat("seqpar: warning: ", message, "\n");
}

Engine::Engine(Communicator &host, EngineOptions options)
    : host(host), options(std::move(options)) {}

Engine::~Engine() {
  if (!gpu)
    return;
  Result<Activation> activation = getDevice().activate();
  instance.reset();
  nccl.reset();
  gpu.reset();
}

Device &Engine::getDevice() { return gpu ? gpu->getDevice() : *cpu; }

void Engine::setThreads(int threads) {
  if (cpu)
    cpu->setThreads(threads);
}

Status Engine::setStream(void *stream) {
  return gpu ? gpu->setStream(stream) : success();
}

Status Engine::setAttentionEngine(cuda::AttentionEngine engine) {
  if (gpu)
    return gpu->setAttentionEngine(engine);
  if (engine == cuda::AttentionEngine::Cudnn)
    return failure("attention on cuDNN needs the device 'cuda'");
  if (engine == cuda::AttentionEngine::Hopper)
    return failure("attention on Hopper needs the device 'cuda'");
  return success();
}

Status Engine::openDevice(const std::string &name) {
  if (name == "cuda") {
    options.gpu.warn = warn;
    options.gpu.communicator = options.nccl.communicator;
    SEQPAR_LET(backend, cuda::openBackend(options.gpu));
    gpu = std::move(backend);
  } else if (name != "cpu") {
    return failure("the device is '", name, "', not cpu or cuda");
  } else {
    SEQPAR_TRY(setAttentionEngine(options.gpu.engine));
    cpu = std::make_unique<CpuDevice>(options.threads);
  }
  if (options.allocator)
    getDevice().getMemory().setAllocator(*options.allocator);
  if (std::getenv("SEQPAR_POISON_MEMORY"))
    getDevice().poisonMemory();
  return success();
}

/// Returns who has which `text`, or nothing if all have the same.
static Result<std::string>
findDifference(Communicator &ranks, const std::string &text, Seconds timeout) {
  Group world = getWorld(ranks);
  SEQPAR_LET(texts, gatherText(ranks, world, text, timeout));
  return std::ranges::count(texts, text) == world.size()
             ? ""
             : describeByRank(world.ranks, texts);
}

Status Engine::warnOfMixedGpus() {
  // The caller's NCCL communicator may be all that reaches the other ranks.
  Communicator &ranks = host.getNumRanks() == 1 && nccl ? *nccl : host;
  SEQPAR_LET(own, gpu->describe());
  SEQPAR_LET(difference, findDifference(ranks, own, options.nccl.timeout));
  if (!difference.empty() && ranks.getRank() == 0)
    warn("the ranks may round differently, so a branch on a computed float "
         "can part them: " +
         difference);
  return success();
}

Status Engine::connect() {
  SEQPAR_LET(activation, getDevice().activate());
  getDevice().getInterruption().setSource([this] { return host.poll(); });
  if (host.getNumRanks() > 1 || options.nccl.communicator) {
    SEQPAR_LET(connected, options.nccl.communicator
                              ? gpu->connect(options.nccl)
                              : cuda::connectOver(*gpu, host, options.nccl));
    nccl = std::move(connected);
  }
  return warnOfMixedGpus();
}

Status Engine::open(const Result<std::string> &device) {
  // A rank that fails alone says so before the others wait for it in NCCL.
  Status own = device.failed() ? device.status() : openDevice(*device);
  Seconds timeout = options.nccl.timeout;
  auto giveUp = [&](const Status &reason) {
    hasAborted = true;
    host.abort(reason.message());
    return reason;
  };
  Result<std::string> reasons =
      combineFailures(host, getWorld(host), own, timeout);
  if (reasons.failed())
    return giveUp(own.failed() ? own : reasons.status());
  if (!reasons->empty())
    return failure(*reasons);
  Result<std::string> devices = findDifference(host, *device, timeout);
  if (devices.failed())
    return giveUp(devices.status());
  if (!devices->empty())
    return failure("the ranks loaded different programs, or opened different "
                   "devices: ",
                   *devices);
  if (Status connected = gpu ? connect() : success(); connected.failed())
    return giveUp(connected);
  instance = std::make_unique<Instance>(host, nccl ? *nccl : host, getDevice());
  return success();
}
