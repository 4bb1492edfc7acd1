//===- Backend.cpp - Loading the CUDA back end ----------------------------===//

#include "cuda/Backend.h"

#include <dlfcn.h>
#include <filesystem>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

Result<std::unique_ptr<Backend>>
cuda::openBackend(const DeviceOptions &options) {
  Dl_info runtime{};
  dladdr(dlsym(RTLD_DEFAULT, "seqparPlan"), &runtime);
  std::filesystem::path path = runtime.dli_fname ? runtime.dli_fname : "";
  path.replace_filename("libSeqparRuntimeCuda.so");
  if (std::error_code error; path.has_parent_path() && !exists(path, error))
    return failure(
        "the device 'cuda' is not available: seqpar was built without CUDA");
  // Never closed, since CUDA's libraries leave threads and exit handlers.
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  auto open = reinterpret_cast<OpenFn>(
      library ? dlsym(library, "seqparOpenCuda") : nullptr);
  if (!open)
    return failure("the device 'cuda' is not available: ", dlerror(),
                   "; it needs cuBLASLt, cuDNN and NCCL for CUDA 13, which a "
                   "PyTorch for CUDA 13 brings");
  Result<std::unique_ptr<Backend>> backend = success();
  open(options, backend);
  return backend;
}

Result<std::unique_ptr<Communicator>>
cuda::connectOver(Backend &backend, Communicator &host, NcclOptions options) {
  options.rank = host.getRank();
  options.numRanks = host.getNumRanks();
  Result<NcclId> own = options.rank == 0 ? backend.createId() : NcclId{};
  Group world = getWorld(host);
  SEQPAR_LET(problem,
             combineFailures(host, world, own.status(), options.timeout));
  if (!problem.empty())
    return failure(problem);
  SEQPAR_LET(all, host.allGather(world, *own, options.timeout));
  std::copy_n(all.begin(), options.id.size(), options.id.begin());
  return backend.connect(options);
}

Result<AttentionEngine> cuda::readAttentionEngine(std::string_view name) {
  const auto *found = std::ranges::find(attentionEngineNames, name);
  if (found == attentionEngineNames.end())
    return failure("the attention engine is '", name, "', not one of ",
                   join(attentionEngineNames));
  return static_cast<AttentionEngine>(found - attentionEngineNames.begin());
}
