//===- Engine.h - The back ends of one rank ---------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_MODEL_ENGINE_H
#define SEQPAR_RUNTIME_MODEL_ENGINE_H

#include "core/program/Context.h"
#include "cuda/Backend.h"

namespace seqpar::runtime {

class CpuDevice;

constexpr int maxThreads = 1024;

struct EngineOptions {
  /// For the CPU.
  int threads = 1;
  cuda::DeviceOptions gpu = {};
  /// Its time-out bounds each step of setting up, on any device.
  cuda::NcclOptions nccl;
  /// In place of the device's own.
  std::optional<Allocator> allocator = {};
};

/// A runtime instance, with the device and the communicator behind it.
class Engine {
public:
  /// `host` carries all messages of the CPU. For a GPU it carries the set-up of
  /// NCCL, and the news of a failure.
  Engine(Communicator &host, EngineOptions options);
  ~Engine();

  /// All ranks call this together, once, and fail together. A rank that does
  /// not know its `device` passes the failure.
  Status open(const Result<std::string> &device);

  /// Whether a failure has left the ranks out of step.
  bool isPoisoned() const {
    return hasAborted || (instance && instance->isPoisoned());
  }

  // These need an `open` that has succeeded.

  Instance &getInstance() { return *instance; }
  /// Each of these does nothing on the other device.
  void setThreads(int threads);
  Status setStream(void *stream);
  /// Fails if the device does not have `engine`.
  Status setAttentionEngine(cuda::AttentionEngine engine);

private:
  Device &getDevice();
  Status openDevice(const std::string &name);
  Status connect();
  Status warnOfMixedGpus();

  Communicator &host;
  EngineOptions options;
  std::unique_ptr<CpuDevice> cpu;
  std::unique_ptr<cuda::Backend> gpu;
  std::unique_ptr<Communicator> nccl;
  std::unique_ptr<Instance> instance;
  bool hasAborted = false;
};

/// The device of `program`, for `Engine::open`.
inline Result<std::string> getDeviceName(const Result<Program> &program) {
  SEQPAR_TRY(program.status());
  return program->manifest.device;
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_MODEL_ENGINE_H
