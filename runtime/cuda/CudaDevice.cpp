//===- CudaDevice.cpp - Memory, waits, copies and reductions --------------===//

#include "cuda/CudaDevice.h"

#include "core/base/Strides.h"
#include "cuda/kernels/Parameters.h"

#include <bit>
#include <cstring>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

CudaDevice::CudaDevice(DeviceOptions options, int ordinal)
    : options(std::move(options)), ordinal(ordinal),
      memory({[this](size_t bytes) {
        Result<Memory> block = compute.allocate(bytes, compute.get());
        return block.failed() ? nullptr : *block;
      }}) {}

static Result<int> countGpus() {
  int driver = 0;
  SEQPAR_TRY(check(cudaDriverGetVersion(&driver)));
  if (driver == 0)
    return failure("no GPU was found (there is no NVIDIA driver)");
  int count = 0;
  cudaError_t code = cudaGetDeviceCount(&count);
  if (code == cudaErrorInsufficientDriver)
    return failure("the NVIDIA driver is for CUDA ", driver / 1000, ".",
                   driver % 1000 / 10,
                   ", and seqpar needs one for CUDA 13: version 580 or later");
  if (code != cudaSuccess || count == 0)
    return failure(
        "no GPU was found (",
        cudaGetErrorString(code == cudaSuccess ? cudaErrorNoDevice : code),
        ")");
  return count;
}

Result<std::unique_ptr<CudaDevice>>
CudaDevice::open(const DeviceOptions &options) {
  Result<int> counted = countGpus();
  if (counted.failed())
    return counted.status().within("the device 'cuda' is not available");
  int count = *counted;
  // A scheduler may show each rank only its own GPU. NCCL notices if it did
  // not.
  if (count > 1 && options.localRank >= count)
    return failure(
        "each rank needs a GPU of its own, and this machine has only ", count);
  std::unique_ptr<CudaDevice> device(
      new CudaDevice(options, count == 1 ? 0 : options.localRank));
  SEQPAR_TRY(device->initialize().within("GPU ", device->ordinal));
  return device;
}

Status CudaDevice::initialize() {
  SEQPAR_LET(selection, selectGpu(ordinal));
  for (auto digit :
       {cudaDevAttrComputeCapabilityMajor, cudaDevAttrComputeCapabilityMinor}) {
    int value = 0;
    SEQPAR_TRY(check(cudaDeviceGetAttribute(&value, digit, ordinal)));
    architecture = architecture * 10 + value;
  }
  if (architecture < 80)
    return failure("it is sm_", architecture,
                   ", and seqpar needs sm_80 or later");

  SEQPAR_LET(main,
             options.stream
                 ? Stream::borrow(static_cast<cudaStream_t>(options.stream))
                 : Stream::create());
  compute = std::move(main);
  SEQPAR_LET(side, Stream::create());
  uploads = std::move(side);
  SEQPAR_LET(kernels, KernelLibrary::loadOwn());
  ownKernels = std::move(kernels);
  SEQPAR_LET(mirror, allocatePinned(sizeof(Faults)));
  faultsOnHost = std::move(mirror);
  SEQPAR_LET(flags, compute.allocate(sizeof(Faults), compute.get()));
  faults = std::move(flags);
  SEQPAR_TRY(
      check(cudaMemsetAsync(faults.get(), 0, sizeof(Faults), compute.get())));
  return setAttentionEngine(options.engine);
}

Result<Activation> CudaDevice::activate() {
  SEQPAR_LET(selection, selectGpu(ordinal));
  if (!options.stream)
    SEQPAR_TRY(compute.follow(cudaStreamLegacy));
  return selection;
}

Status CudaDevice::setStream(cudaStream_t stream) {
  if (stream == options.stream)
    return success();
  SEQPAR_LET(selection, selectGpu(ordinal));
  options.stream = stream;
  return compute.moveTo(stream);
}

namespace {
class ProgramKernels final : public Kernels {
public:
  ProgramKernels(KernelLibrary library, Stream &stream)
      : library(std::move(library)), stream(stream) {}

  Status launch(const char *kernel, int64_t blocks, int64_t threads,
                void **arguments) override {
    return library.launch(stream, kernel, {blocks, threads}, arguments);
  }

private:
  KernelLibrary library;
  Stream &stream;
};
} // namespace

Result<std::unique_ptr<Kernels>>
CudaDevice::loadKernels(std::span<const std::string> architectures,
                        std::span<const void *const> images) {
  // Each image also has PTX, which the driver compiles for later GPUs.
  for (size_t i = architectures.size(); i-- > 0;) {
    const std::string &name = architectures[i];
    if (std::strtol(name.c_str() + name.find('_') + 1, nullptr, 10) >
        architecture)
      continue;
    SEQPAR_LET(library, KernelLibrary::load(images[i]));
    return std::unique_ptr<Kernels>(
        std::make_unique<ProgramKernels>(std::move(library), compute));
  }
  if (architectures.empty())
    return std::unique_ptr<Kernels>();
  return failure("the program has kernels for ", join(architectures),
                 ", and this GPU is sm_", architecture);
}

void CudaDevice::poisonMemory() {
  memory.keepSizesExact();
  memory.setPoison([this](void *block, size_t bytes) {
    std::ignore = cudaMemsetAsync(block, 0xff, bytes, compute.get());
  });
}

void CudaDevice::settle() {
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  std::ignore = compute.wait([&] {
    return std::chrono::steady_clock::now() < deadline ? success()
                                                       : failure("timed out");
  });
}

Status CudaDevice::synchronize() {
  SEQPAR_TRY(compute.copy(faults.get(), faultsOnHost.get(), sizeof(Faults),
                          cudaMemcpyDeviceToHost));
  SEQPAR_TRY(wait(compute));
  const auto &[own, isAnySet] = *static_cast<Faults *>(faultsOnHost.get());
  if (!own.isSet && !isAnySet)
    return success();
  SEQPAR_TRY(
      check(cudaMemsetAsync(faults.get(), 0, sizeof(Faults), compute.get())));
  if (!own.isSet)
    return failure("a kernel of another rank failed");
  Status fault(substitute(own.message, own.values));
  return own.site ? fault.within(own.site) : fault;
}

Result<Memory> CudaDevice::upload(std::span<std::byte> bytes) {
  SEQPAR_LET(selection, selectGpu(ordinal));
  SEQPAR_LET(copy, uploads.allocate(bytes.size(), compute.get()));
  Status copied = uploads.copy(bytes.data(), copy.get(), bytes.size(),
                               cudaMemcpyHostToDevice);
  // CUDA may read even pageable memory later, when the caller has freed it. No
  // other work is on this stream, so the wait is short.
  SEQPAR_TRY(wait(uploads));
  SEQPAR_TRY(copied);
  return std::move(copy);
}

Result<Memory> CudaDevice::download(std::span<std::byte> bytes) {
  SEQPAR_LET(selection, selectGpu(ordinal));
  // A copy to pageable memory blocks beyond interruption, so nothing may be
  // left before it.
  SEQPAR_TRY(synchronize());
  auto storage = std::make_shared<std::vector<std::byte>>(bytes.size() + 1);
  SEQPAR_TRY(compute.copy(bytes.data(), storage->data(), bytes.size(),
                          cudaMemcpyDeviceToHost));
  SEQPAR_TRY(compute.wait());
  return Memory(storage, storage->data());
}

Status CudaDevice::store(std::span<const std::byte> value, void *target) {
  StoreParameters parameters{static_cast<uint8_t *>(target), 0,
                             std::ssize(value)};
  std::memcpy(&parameters.bits, value.data(), value.size());
  return ownKernels.launchWith(compute, "storeBits", Grid::forElements(1),
                               parameters);
}

/// Counts `loops` in units as large as their alignment allows, and returns the
/// bytes of a unit.
static int32_t widenUnits(const Tensor &source, const Tensor &target,
                          std::span<CopyLoop> loops) {
  int64_t width = getByteWidth(source.dtype);
  if (loops[0].sourceStride != 1 || loops[0].targetStride != 1)
    return static_cast<int32_t>(width);
  constexpr uint64_t widest = 16;
  uint64_t bits = widest | reinterpret_cast<uintptr_t>(source.data) |
                  reinterpret_cast<uintptr_t>(target.data) |
                  loops[0].size * width;
  for (const CopyLoop &loop : loops.subspan(1))
    if (loop.size != 1)
      bits |= loop.sourceStride * width | loop.targetStride * width;
  int32_t unit = 1 << std::countr_zero(bits);
  loops[0].size = loops[0].size * width / unit;
  for (CopyLoop &loop : loops.subspan(1)) {
    loop.sourceStride = loop.sourceStride * width / unit;
    loop.targetStride = loop.targetStride * width / unit;
  }
  return unit;
}

Status CudaDevice::copy(const Tensor &source, const Tensor &target) {
  if (source.getNumElements() == 0)
    return success();
  bool converts = source.dtype != target.dtype;
  if (!converts && source.isContiguous() && target.isContiguous())
    return compute.copy(source.data, target.data, source.getNumBytes(),
                        cudaMemcpyDeviceToDevice);

  CopyLoops loops = getCopyLoops(source, target);
  if (loops.size() > CopyParameters::maxLoops) {
    int64_t dim = 0;
    while (source.sizes[dim] == 1)
      ++dim;
    for (int64_t i = 0; i < source.sizes[dim]; ++i)
      SEQPAR_TRY(copy(source.slice(dim, i, 1), target.slice(dim, i, 1)));
    return success();
  }

  CopyParameters parameters{};
  parameters.source = source.data;
  parameters.target = target.data;
  parameters.unitBytes = converts ? 0 : widenUnits(source, target, loops);
  parameters.from = source.dtype;
  parameters.to = target.dtype;
  parameters.count = 1;
  for (const CopyLoop &loop : loops) {
    int32_t i = parameters.numLoops++;
    parameters.sizes[i] = loop.size;
    parameters.sourceStrides[i] = loop.sourceStride;
    parameters.targetStrides[i] = loop.targetStride;
    parameters.count *= loop.size;
  }
  return ownKernels.launchWith(compute, "copyStrided",
                               Grid::forElements(parameters.count), parameters);
}

Status CudaDevice::reduce(Reduction reduction, const Tensor &parts,
                          const Tensor &output) {
  return ownKernels.launchWith(
      compute, "reduceRows", Grid::forElements(parts.sizes[1]),
      ReduceParameters{
          parts.data, output.data, parts.sizes[0], parts.sizes[1],
          static_cast<int32_t>(adaptToDType(reduction, parts.dtype)),
          parts.dtype});
}

Status CudaDevice::checkDocuments(const Tensor &documents, int64_t length) {
  int64_t count = documents.getNumElements();
  return ownKernels.launchWith(
      compute, "checkDocuments", Grid::forElements(count),
      DocumentsParameters{
          getFault(), reinterpret_cast<const int32_t *>(documents.data), count,
          length, getSite(), badFirstOffset, badNextOffset, badLastOffset});
}
