//===- KernelLibrary.cpp - The kernels of one fat binary ------------------===//

#include "cuda/KernelLibrary.h"

#include "cuda/kernels/Parameters.h"

#include <algorithm>
#include <limits>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

/// The build makes this from the fat binary of `kernels/`.
extern "C" const unsigned long long seqparOwnKernels[]; // NOLINT(*-c-arrays)

Grid Grid::forElements(int64_t count) {
  constexpr int64_t maxBlocks = 1 << 16;
  return {std::min((count + flatThreads - 1) / flatThreads, maxBlocks),
          flatThreads};
}

Result<KernelLibrary> KernelLibrary::load(const void *image) {
  cudaLibrary_t handle = nullptr;
  SEQPAR_TRY(check(cudaLibraryLoadData(&handle, image, nullptr, nullptr, 0,
                                       nullptr, nullptr, 0)));
  KernelLibrary loaded;
  loaded.library.reset(handle);

  // CUDA would load each kernel at its first launch, and may then wait for the
  // device in the middle of a forward.
  unsigned count = 0;
  SEQPAR_TRY(check(cudaLibraryGetKernelCount(&count, handle)));
  std::vector<cudaKernel_t> all(count);
  if (count != 0)
    SEQPAR_TRY(check(cudaLibraryEnumerateKernels(all.data(), count, handle)));
  for (cudaKernel_t kernel : all) {
    cudaFuncAttributes attributes;
    SEQPAR_TRY(check(cudaFuncGetAttributes(&attributes, kernel)));
  }
  return loaded;
}

Result<KernelLibrary> KernelLibrary::loadOwn() {
  return load(seqparOwnKernels);
}

Status KernelLibrary::launch(Stream &stream, std::string_view name, Grid grid,
                             void **arguments) {
  if (grid.blocks == 0)
    return success();
  if (grid.blocks > std::numeric_limits<int32_t>::max())
    return failure("the kernel ", name, " would need ", grid.blocks, " blocks");
  auto known = kernels.find(name);
  if (known == kernels.end()) {
    constexpr size_t defaultSharedLimit = 48 << 10;
    Kernel kernel{nullptr, defaultSharedLimit};
    SEQPAR_TRY(check(cudaLibraryGetKernel(&kernel.handle, library.get(),
                                          std::string(name).c_str()))
                   .within("the kernel ", name));
    known = kernels.emplace(name, kernel).first;
  }
  Kernel &kernel = known->second;
  if (grid.sharedBytes > kernel.sharedLimit) {
    SEQPAR_TRY(check(cudaFuncSetAttribute(
        kernel.handle, cudaFuncAttributeMaxDynamicSharedMemorySize,
        static_cast<int>(grid.sharedBytes))));
    kernel.sharedLimit = grid.sharedBytes;
  }
  return check(cudaLaunchKernel(kernel.handle, dim3(grid.blocks),
                                dim3(grid.threads), arguments, grid.sharedBytes,
                                stream.get()));
}
