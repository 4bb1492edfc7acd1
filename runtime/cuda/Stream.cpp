//===- Stream.cpp - Streams, events and errors of CUDA --------------------===//

#include "cuda/Stream.h"

#include <thread>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

Status cuda::check(cudaError_t code) {
  if (code == cudaSuccess)
    return success();
  std::ignore = cudaGetLastError();
  return failure("CUDA failed: ", cudaGetErrorString(code));
}

/// Whether the calling thread has used any GPU.
static Result<bool> hasContext() {
  using GetCurrent = int (*)(void **context);
  static const Result<GetCurrent> getCurrent = []() -> Result<GetCurrent> {
    void *function = nullptr;
    cudaDriverEntryPointQueryResult found{};
    SEQPAR_TRY(check(cudaGetDriverEntryPointByVersion(
        "cuCtxGetCurrent", &function, CUDART_VERSION, cudaEnableDefault,
        &found)));
    if (!function)
      return failure("the NVIDIA driver lacks cuCtxGetCurrent");
    return reinterpret_cast<GetCurrent>(function);
  }();
  SEQPAR_TRY(getCurrent.status());
  void *context = nullptr;
  return (*getCurrent)(&context) == 0 && context != nullptr;
}

Result<Activation> cuda::selectGpu(int gpu) {
  // Going back to a GPU that the thread never chose would make a context there,
  // which takes hundreds of MB of GPU 0 for each rank.
  SEQPAR_LET(hadGpu, hasContext());
  int before = gpu;
  if (hadGpu)
    SEQPAR_TRY(check(cudaGetDevice(&before)));
  SEQPAR_TRY(check(cudaSetDevice(gpu)));
  return Activation(nullptr, [before, gpu](void *) {
    if (before != gpu)
      std::ignore = cudaSetDevice(before);
    // Queries and releases leave errors that no one has checked.
    std::ignore = cudaGetLastError();
  });
}

Result<Event> cuda::createEvent() {
  cudaEvent_t event = nullptr;
  SEQPAR_TRY(check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming)));
  return Event(event);
}

Result<Pinned> cuda::allocatePinned(size_t bytes) {
  void *memory = nullptr;
  SEQPAR_TRY(check(cudaMallocHost(&memory, bytes)));
  return Pinned(memory);
}

void cuda::pauseSince(std::chrono::steady_clock::time_point start) {
  using namespace std::chrono_literals;
  if (std::chrono::steady_clock::now() - start > 20ms)
    std::this_thread::sleep_for(50us);
  else
    std::this_thread::yield();
}

Result<Stream> Stream::borrow(cudaStream_t handle) {
  SEQPAR_LET(marker, createEvent());
  int device = 0;
  int hasMemoryPools = 0;
  SEQPAR_TRY(check(cudaGetDevice(&device)));
  SEQPAR_TRY(check(cudaDeviceGetAttribute(
      &hasMemoryPools, cudaDevAttrMemoryPoolsSupported, device)));
  Stream stream;
  stream.hasMemoryPools = hasMemoryPools != 0;
  stream.handle = handle;
  stream.marker = std::move(marker);
  return stream;
}

Result<Stream> Stream::create(bool isUrgent) {
  int least = 0;
  int greatest = 0;
  SEQPAR_TRY(check(cudaDeviceGetStreamPriorityRange(&least, &greatest)));
  cudaStream_t handle = nullptr;
  SEQPAR_TRY(check(cudaStreamCreateWithPriority(&handle, cudaStreamNonBlocking,
                                                isUrgent ? greatest : least)));
  decltype(owner) owned(handle);
  SEQPAR_LET(stream, borrow(handle));
  stream.owner = std::move(owned);
  return std::move(stream);
}

Status Stream::follow(cudaStream_t other) {
  // A wait is for the record before it, so one event serves every time.
  SEQPAR_TRY(check(cudaEventRecord(marker.get(), other)));
  return check(cudaStreamWaitEvent(handle, marker.get(), cudaEventWaitDefault));
}

Status Stream::moveTo(cudaStream_t other) {
  return other == handle ? success() : follow(std::exchange(handle, other));
}

Status Stream::wait(const std::function<Status()> &interrupt) {
  for (auto start = std::chrono::steady_clock::now();; pauseSince(start)) {
    cudaError_t code = cudaStreamQuery(handle);
    // Work also ends when it is aborted, so this comes after the query.
    SEQPAR_TRY(interrupt());
    if (code != cudaErrorNotReady)
      return check(code);
  }
}

Result<Memory> Stream::allocate(size_t bytes, cudaStream_t freedOn) {
  void *data = nullptr;
  // Buffer ownership in compiled code tells even empty buffers apart.
  size_t size = std::max<size_t>(bytes, 1);
  cudaError_t code = hasMemoryPools ? cudaMallocAsync(&data, size, handle)
                                    : cudaMalloc(&data, size);
  if (Status status = check(code); status.failed())
    return code == cudaErrorMemoryAllocation
               ? failure("out of GPU memory for ", bytes, " bytes")
               : status;
  if (!hasMemoryPools)
    return Memory(static_cast<std::byte *>(data), Releaser<cudaFree>());
  return Memory(static_cast<std::byte *>(data), [freedOn](void *block) {
    std::ignore = cudaFreeAsync(block, freedOn);
  });
}
