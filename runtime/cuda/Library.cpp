//===- Library.cpp - The entry point of the back end ----------------------===//

#include "cuda/CudaDevice.h"
#include "cuda/NcclCommunicator.h"
#include "cuda/NcclWatchdog.h"

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

namespace {
class CudaBackend final : public Backend {
public:
  explicit CudaBackend(std::unique_ptr<CudaDevice> device)
      : device(std::move(device)) {}

  Device &getDevice() override { return *device; }
  Result<std::string> describe() override {
    cudaDeviceProp properties{};
    SEQPAR_TRY(
        check(cudaGetDeviceProperties(&properties, device->getOrdinal())));
    return concat(properties.name, " with ", properties.multiProcessorCount,
                  " SMs, cuBLASLt ", cublasLtGetVersion(), " and cuDNN ",
                  cudnnGetVersion());
  }
  Status setStream(void *stream) override {
    return device->setStream(static_cast<cudaStream_t>(stream));
  }
  Status setAttentionEngine(AttentionEngine engine) override {
    return device->setAttentionEngine(engine);
  }
  Result<AttentionCounts> takeAttentionCounts() override {
    return device->takeAttentionCounts();
  }
  Result<NcclId> createId() override { return createNcclId(); }
  Result<std::unique_ptr<Communicator>>
  connect(const NcclOptions &options) override {
    return createNcclCommunicator(*device, options);
  }

private:
  std::unique_ptr<CudaDevice> device;
};
} // namespace

/// Returns the GPU that the caller's stream and communicator are on, if those
/// say.
static Result<std::optional<int>> findGivenGpu(const DeviceOptions &options) {
  std::optional<int> ofStream, ofCommunicator;
  // Each GPU has default streams of its own, under the same handles.
  if (auto *stream = static_cast<cudaStream_t>(options.stream);
      stream && stream != cudaStreamLegacy && stream != cudaStreamPerThread)
    SEQPAR_TRY(check(cudaStreamGetDevice(stream, &ofStream.emplace())));
  if (auto *communicator = static_cast<ncclComm_t>(options.communicator))
    SEQPAR_TRY(
        check(ncclCommCuDevice(communicator, &ofCommunicator.emplace())));
  if (ofStream && ofCommunicator && ofStream != ofCommunicator)
    return failure("the stream is on GPU ", *ofStream,
                   ", but the NCCL communicator is on GPU ", *ofCommunicator);
  return ofStream ? ofStream : ofCommunicator;
}

static Result<std::unique_ptr<Backend>> open(DeviceOptions options) {
  SEQPAR_LET(given, findGivenGpu(options));
  options.localRank = given.value_or(options.localRank);
  SEQPAR_LET(device, CudaDevice::open(options));
  return std::unique_ptr<Backend>(
      std::make_unique<CudaBackend>(std::move(device)));
}

extern "C" [[gnu::visibility("default")]] void
seqparOpenCuda(const DeviceOptions &options,
               Result<std::unique_ptr<Backend>> &backend) {
  backend = open(options);
}
