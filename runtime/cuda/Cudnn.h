//===- Cudnn.h - What cuDNN takes, and its graphs ---------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_CUDNN_H
#define SEQPAR_RUNTIME_CUDA_CUDNN_H

#include "cuda/CudnnGraph.h"
#include "cuda/Stream.h"

#include <list>
#include <map>

namespace seqpar::runtime::cuda {

/// Returns why cuDNN must not get `attention`, or null. It accepts some of
/// these cases and then computes something else, and it crashes on others.
const char *findCudnnObstacle(const Attention &attention);

/// The part of its bias that `attention` reads, with the order of an operand's
/// dimensions.
Tensor getOwnBias(const Attention &attention);

/// Whether cuDNN may be given a row in which it sees no key.
inline bool mayHaveEmptyRows(const CudnnKind &kind) {
  return kind.biasBroadcast || (kind.hasLeftBound && kind.hasLengths);
}

/// For an attention without an obstacle. If the kind has a log-sum-exp, cuDNN's
/// output is not that of `attention`, but a contiguous one of its sizes.
CudnnProblem getCudnnProblem(const Attention &attention);

/// Keeps a kernel cache for each kind of graph, and the latest graphs.
class CudnnEngine {
public:
  static constexpr size_t maxGraphs = 64;

  /// Has all that follows use `stream`, on a GPU such as sm_90.
  Status attach(Stream &stream, int architecture);

  /// Fails if cuDNN refuses the problem.
  Result<CudnnGraph> getGraph(const CudnnProblem &problem);

  cudnnHandle_t getHandle() const { return target.handle; }

private:
  Owned<cudnnHandle_t, cudnnDestroy> owner;
  CudnnTarget target{};
  /// Not one for all: cuDNN would use the kernel of another head size.
  std::map<CudnnKind, CudnnKernelCache> kernels;
  /// The last used first.
  std::list<std::pair<CudnnProblem, Result<CudnnGraph>>> graphs;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_CUDNN_H
