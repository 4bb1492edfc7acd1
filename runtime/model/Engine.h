//===- Engine.h - The back ends of one rank ---------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_MODEL_ENGINE_H
#define SEQPAR_RUNTIME_MODEL_ENGINE_H

#include "core/program/Context.h"
#include "cuda/Backend.h"

namespace seqpar::runtime {

constexpr int maxThreads = 1024;

struct EngineOptions {
  /// For the CPU.
  int threads = 1;
  cuda::DeviceOptions gpu = {};
  /// Its time-out bounds each step of setting up, on any device.
  cuda::NcclOptions nccl;
};

/// The device and the communicator that a program asks for. They serve one
/// context, which must not outlive them.
class Engine {
public:
  /// `host` carries all messages of the CPU, and for a GPU the set-up of NCCL.
  Engine(Communicator &host, EngineOptions options)
      : host(host), options(std::move(options)) {}

  /// All ranks call this together, and fail together.
  Result<std::unique_ptr<Context>> load(Result<Program> program,
                                        Result<Checkpoint> weights,
                                        const ContextOptions &contextOptions);

  /// These need a load that has succeeded.
  Device &getDevice() { return gpu ? gpu->getDevice() : *cpu; }
  Communicator &getCommunicator() { return nccl ? *nccl : host; }

private:
  Status open(const std::string &deviceName);
  Status connect();
  /// Returns one status on all ranks, which has the failures of each.
  Status agree(const Status &own);

  Communicator &host;
  EngineOptions options;
  std::unique_ptr<Device> cpu;
  std::unique_ptr<cuda::Backend> gpu;
  std::unique_ptr<Communicator> nccl;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_MODEL_ENGINE_H
