//===- Rank.h - The device and communicator of a process --------*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_RANK_H
#define SEQPAR_PYTHON_NATIVE_RANK_H

#include "model/Engine.h"

namespace seqpar::python {

/// Serves one context.
class Rank {
public:
  /// `host` carries all messages of the CPU, and for a `gpu` the set-up of
  /// NCCL.
  Rank(std::unique_ptr<runtime::Communicator> host, std::optional<int> gpu,
       int threads, runtime::Seconds timeout)
      : host(std::move(host)), gpu(gpu), timeout(timeout),
        engine(
            *this->host,
            {threads, {.localRank = gpu.value_or(0)}, {.timeout = timeout}}) {}

  /// All ranks call this together, and fail together.
  runtime::Status load(runtime::Result<runtime::Program> program,
                       runtime::Checkpoint weights);

  runtime::Context &getContext() { return *context; }
  runtime::Device &getDevice() { return engine.getDevice(); }
  std::optional<int> getGpu() const { return gpu; }

  /// Ends work that was not a call of the context, and has had `status` so far.
  runtime::Status finish(const runtime::Status &status);

private:
  std::unique_ptr<runtime::Communicator> host;
  std::optional<int> gpu;
  runtime::Seconds timeout;
  runtime::Engine engine;
  std::unique_ptr<runtime::Context> context;
};

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_RANK_H
