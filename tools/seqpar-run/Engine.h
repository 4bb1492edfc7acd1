//===- Engine.h - The device and communicator of a rank ---------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_ENGINE_H
#define SEQPAR_TOOLS_SEQPAR_RUN_ENGINE_H

#include "Options.h"
#include "cuda/Backend.h"

namespace seqpar::run {

/// What a rank knows of where it runs.
struct Placement {
  int localRank = 0;
  int threads = 1;
  const std::atomic<bool> *isStopping = nullptr;
};

/// The back end that a program's device asks for. The two steps are apart so
/// that all ranks can learn of a failure of the first before they meet in the
/// second.
class Engine {
public:
  Engine(const Options &options, const Placement &placement,
         runtime::Communicator &host)
      : options(options), placement(placement), host(host) {}

  Status open(const std::string &deviceName);
  /// All ranks call this together.
  Status connect();

  runtime::Device &getDevice() { return gpu ? gpu->getDevice() : *cpu; }
  runtime::Communicator &getCommunicator() { return nccl ? *nccl : host; }

private:
  const Options &options;
  Placement placement;
  runtime::Communicator &host;
  std::unique_ptr<runtime::Device> cpu;
  std::unique_ptr<runtime::cuda::Backend> gpu;
  std::unique_ptr<runtime::Communicator> nccl;
};

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_ENGINE_H
