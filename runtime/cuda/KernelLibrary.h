//===- KernelLibrary.h - The kernels of one fat binary ----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_KERNELLIBRARY_H
#define SEQPAR_RUNTIME_CUDA_KERNELLIBRARY_H

#include "cuda/Stream.h"

#include <map>

namespace seqpar::runtime::cuda {

struct Grid {
  /// Enough blocks for threads that share `count` elements.
  static Grid forElements(int64_t count);

  int64_t blocks;
  int64_t threads;
  size_t sharedBytes = 0;
};

/// How many runs of `queriesEach` queries all heads and samples have.
inline int64_t countTasks(const Attention &attention, int64_t queriesEach) {
  const Shape &sizes = attention.query.sizes;
  return sizes[Attention::Batch] * sizes[Attention::Heads] *
         ((sizes[Attention::Rows] + queriesEach - 1) / queriesEach);
}

class KernelLibrary {
public:
  /// `image` must outlive the result.
  static Result<KernelLibrary> load(const void *image);
  /// The kernels of `kernels/`.
  static Result<KernelLibrary> loadOwn();

  Status launch(Stream &stream, std::string_view name, Grid grid,
                void **arguments);

  template <typename Parameters>
  Status launchWith(Stream &stream, std::string_view name, Grid grid,
                    Parameters parameters) {
    void *argument = &parameters;
    return launch(stream, name, grid, &argument);
  }

private:
  struct Kernel {
    cudaKernel_t handle;
    /// The dynamic shared memory that it may use.
    size_t sharedLimit;
  };

  Owned<cudaLibrary_t, cudaLibraryUnload> library;
  std::map<std::string, Kernel, std::less<>> kernels;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_KERNELLIBRARY_H
