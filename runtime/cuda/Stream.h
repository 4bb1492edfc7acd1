//===- Stream.h - Streams, events and errors of CUDA ------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_STREAM_H
#define SEQPAR_RUNTIME_CUDA_STREAM_H

#include "core/hal/Device.h"

#include <chrono>
#include <cuda_runtime_api.h>

namespace seqpar::runtime::cuda {

/// Also clears CUDA's last error, which PyTorch would take for its own.
Status check(cudaError_t code);

/// Makes `gpu` that of the calling thread, until the result is dropped.
Result<Activation> selectGpu(int gpu);

/// Owns a handle of one of NVIDIA's libraries. Nothing can be done about a
/// failure to release it.
template <auto Release>
struct Releaser {
  void operator()(auto *handle) const { std::ignore = Release(handle); }
};
template <typename Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using Event = Owned<cudaEvent_t, cudaEventDestroy>;
Result<Event> createEvent();

/// Host memory that the device can copy without the host.
using Pinned = Owned<void *, cudaFreeHost>;
Result<Pinned> allocatePinned(size_t bytes);

class Stream {
public:
  /// An urgent stream's blocks run before those of others.
  static Result<Stream> create(bool isUrgent = false);
  static Result<Stream> borrow(cudaStream_t handle);

  cudaStream_t get() const { return handle; }

  /// Has later work of this stream wait for the work of `other` so far.
  Status follow(Stream &other) { return follow(other.handle); }
  Status follow(cudaStream_t other);

  /// Puts later work on `other`, which stays the caller's, after that so far.
  Status moveTo(cudaStream_t other);

  /// Waits for the work so far, unless `interrupt` fails first. CUDA's own wait
  /// cannot be interrupted.
  Status wait(const std::function<Status()> &interrupt = success);

  /// Neither this nor freeing the memory, on `freedOn`, waits for the device,
  /// unless that has no memory pools.
  Result<Memory> allocate(size_t bytes, cudaStream_t freedOn);

  Status copy(const void *source, void *target, size_t bytes,
              cudaMemcpyKind kind) {
    return bytes == 0
               ? success()
               : check(cudaMemcpyAsync(target, source, bytes, kind, handle));
  }

private:
  cudaStream_t handle = nullptr;
  Owned<cudaStream_t, cudaStreamDestroy> owner;
  Event marker;
  bool hasMemoryPools = false;
};

/// Lets others run, the more the longer `start` is past.
void pauseSince(std::chrono::steady_clock::time_point start);

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_STREAM_H
