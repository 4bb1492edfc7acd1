//===- Cudnn.h - cuDNN's fused attention ------------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_CUDNN_H
#define SEQPAR_RUNTIME_CUDA_CUDNN_H

#include "cuda/Stream.h"

#include <cudnn_graph.h>
#include <list>

namespace seqpar::runtime::cuda {

/// Returns why cuDNN must not get `attention`, or null. It accepts some of
/// these cases and then computes something else, and it crashes on others.
const char *findCudnnObstacle(const Attention &attention);

using Descriptor =
    Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor>;

/// A compiled attention for one dtype, and one set of sizes and strides.
class CudnnPlan {
public:
  /// Builds for the GPU of `handle`, or without one for `deviceProperties`.
  static Result<CudnnPlan>
  build(const Attention &attention, cudnnHandle_t handle,
        cudnnBackendDescriptor_t deviceProperties = nullptr);

  int64_t getWorkspaceBytes() const { return workspaceBytes; }
  cudnnBackendDescriptor_t get() const { return parts.back().get(); }

  Status run(cudnnHandle_t handle, const Attention &attention,
             void *workspace) const;

private:
  /// The plan is last, after all that it was made from.
  std::vector<Descriptor> parts;
  int64_t workspaceBytes = 0;
};

class CudnnEngine {
public:
  static constexpr size_t maxPlans = 64;

  /// Returns why there is no plan, or nothing once the attention is enqueued.
  /// It has no obstacle.
  Result<std::string> run(Stream &stream, MemoryPool &memory,
                          const Attention &attention);

private:
  Status open(Stream &stream);

  Owned<cudnnHandle_t, cudnnDestroy> handle;
  /// By shape, the last used first.
  std::list<std::pair<Shape, Result<CudnnPlan>>> plans;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_CUDNN_H
