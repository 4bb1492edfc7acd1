//===- Machine.h - The state behind all of the doubles ----------*- C++ -*-===//
//
// The doubles stand in for libcudart, libcublasLt, libcudnn and libnccl, one
// process for each rank, and are stricter than those. Work runs as late as it
// may, with streams in a seeded random order. Fresh memory holds NaN, and lies
// between guards. No kernel is given host memory.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_TEST_CUDA_DOUBLES_MACHINE_H
#define SEQPAR_TEST_CUDA_DOUBLES_MACHINE_H

#include <cuda_runtime_api.h>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <utility>

/// Work on a stream. It returns false while it waits for something else.
using Work = std::function<bool()>;

// NOLINTBEGIN(readability-identifier-naming): CUDA's headers name these.
struct CUstream_st {
  int number = 0;
  int device = 0;
  std::deque<Work> queue;
  /// Whether anything was enqueued since the host last waited.
  bool hasNews = false;
  /// NCCL has returned, but not yet enqueued its work here.
  bool awaitsNccl = false;
};
// NOLINTEND(readability-identifier-naming)

namespace doubles {

/// Ends the process, for a use that the real library forbids or does not
/// define.
[[noreturn]] void refuse(const std::string &reason);

inline void require(bool condition, const char *rule) {
  if (!condition)
    refuse(rule);
}

/// Returns the value of the variable `SEQPAR_DOUBLES_<name>`, or `fallback`.
std::string getSetting(const char *name, const char *fallback = "");

/// Whether the setting `FAULT` plants this fault.
bool isPlanted(const std::string &fault);

/// Guards the streams, the memory and the communicators.
std::unique_lock<std::recursive_mutex> lockMachine();

std::minstd_rand &getRandom();

/// That of the calling thread.
int &getCurrentDevice();

/// The depth of `ncclGroupStart` on the calling thread.
int &getGroupDepth();

/// Adds a line to the file `<LOG>.<device>`, if `LOG` is set. Without a stream,
/// the event is the host's.
void log(cudaStream_t stream, const std::string &event);

cudaStream_t createStream();

/// Returns the stream behind a handle, which may be `cudaStreamLegacy`. No
/// other stream waits for that one unless it is told to.
cudaStream_t resolve(cudaStream_t handle);

/// Whether a thread waits for room in a queue. In CUDA it then holds a lock
/// that other calls need.
bool isAnyQueueFull();

/// Blocks, as CUDA does, while the stream's queue is full.
void enqueue(cudaStream_t stream, Work work);
/// For work that never waits, and touches device memory.
void enqueueTask(cudaStream_t stream, std::function<void()> task);

/// Runs work until `stream` is empty or stuck, and returns whether it is empty.
/// This is the only time that any work runs.
bool advance(cudaStream_t stream);

void finishAllStreams();

enum class Space : uint8_t { Pageable, Pinned, Device };

/// Without a stream, these take effect at once.
void *allocate(Space space, size_t bytes, cudaStream_t stream);
void release(void *data, cudaStream_t stream);

/// Refuses a range that leaves its allocation.
Space locate(const void *data, size_t bytes);

inline void requireOnDevice(const void *data, size_t bytes) {
  require(locate(data, bytes) == Space::Device,
          "a host pointer was given as a device one");
}

/// For each word of a kernel's parameters. The text of a message may be on the
/// host, since a kernel only reports its address.
void requireNoHostAddress(int64_t word);

/// Work calls this before it touches device memory. At any other time, such a
/// touch is a segmentation fault.
void openDeviceMemory();
void closeDeviceMemory();

} // namespace doubles

#endif // SEQPAR_TEST_CUDA_DOUBLES_MACHINE_H
