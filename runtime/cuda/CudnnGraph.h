//===- CudnnGraph.h - One attention, as cuDNN compiles it -------*- C++ -*-===//
//
// This hides NVIDIA's front end, which is slow to compile. It includes little
// of ours, so that a change elsewhere seldom has that compiled again.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CUDA_CUDNNGRAPH_H
#define SEQPAR_RUNTIME_CUDA_CUDNNGRAPH_H

#include "core/base/Status.h"

#include <array>
#include <cudnn_graph.h>
#include <memory>
#include <optional>

// NOLINTBEGIN(readability-identifier-naming): the front end's names.
namespace cudnn_frontend {
class KernelCache;
namespace graph {
class Graph;
} // namespace graph
} // namespace cudnn_frontend
// NOLINTEND(readability-identifier-naming)

namespace seqpar::runtime::cuda {

/// What graphs must have in common to share kernels.
struct CudnnKind {
  auto operator<=>(const CudnnKind &) const = default;

  /// Otherwise the operands are in f16.
  bool isBFloat;
  int64_t keyChannels, valueChannels;
  /// Whether the problem's bounds hide any key.
  bool hasLeftBound, hasRightBound;
  /// Whether that right bound is 0, which gives another graph.
  bool isCausal;
  /// For a bias, which of its batch, heads and queries are broadcast.
  std::optional<std::array<bool, 3>> biasBroadcast;
  /// Each sample has its numbers of queries and keys in device memory.
  bool hasLengths;
  bool hasLogSumExp;
};

/// In cuDNN's order, which is [batch, heads, rows, channels].
struct CudnnLayout {
  bool operator==(const CudnnLayout &) const = default;

  std::array<int64_t, 4> sizes, strides;
};

/// All that a graph is built from.
struct CudnnProblem {
  bool operator==(const CudnnProblem &) const = default;

  CudnnKind kind;
  CudnnLayout query, key, value, output;
  CudnnLayout bias = {};
  /// Query i sees the keys after i - leftBound, up to i + rightBound.
  int64_t leftBound = 0, rightBound = 0;
};

/// Addresses on the device. Those that the kind has no use for are null.
struct CudnnOperands {
  void *query, *key, *value, *output, *bias;
  /// [batch] in i32.
  void *queryLengths, *keyLengths;
  /// [batch, heads, queries] in f32.
  void *logSumExp;
  void *workspace;
  float scale;
};

/// Saves each graph of a kind but the first from compiling its kernel. It is
/// null until a graph is built with it.
using CudnnKernelCache = std::shared_ptr<cudnn_frontend::KernelCache>;

/// The GPU to build for.
struct CudnnTarget {
  /// As in "sm_90".
  int architecture;
  cudnnHandle_t handle = nullptr;
  /// Without a handle, cuDNN's description of a GPU, in JSON.
  std::string_view description = {};
};

class CudnnGraph {
public:
  static Result<CudnnGraph> build(const CudnnProblem &problem,
                                  const CudnnTarget &target,
                                  CudnnKernelCache &cache);

  int64_t getWorkspaceBytes() const { return workspaceBytes; }

  /// The engine's number and its settings, such as the sizes of its tiles.
  Result<std::string> getEngineName() const;

  /// Enqueues the attention on the stream of `handle`.
  Status run(cudnnHandle_t handle, CudnnOperands operands) const;

private:
  std::shared_ptr<cudnn_frontend::graph::Graph> graph;
  int64_t workspaceBytes = 0;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_CUDNNGRAPH_H
