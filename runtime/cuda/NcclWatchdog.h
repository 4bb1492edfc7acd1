//===- NcclWatchdog.h - Deadlines and errors of NCCL ------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_NCCLWATCHDOG_H
#define SEQPAR_RUNTIME_CUDA_NCCLWATCHDOG_H

#include "cuda/CudaDevice.h"

#include <condition_variable>
#include <deque>
#include <nccl.h>
#include <thread>

namespace seqpar::runtime::cuda {

Status check(ncclResult_t code);

/// Owns NCCL communicators, and aborts them all at the first error or missed
/// deadline. NCCL has no time-out, and behind an operation that never ends the
/// calling thread blocks in CUDA once its queue is full. So a thread watches.
/// Any CUDA call may block too, so that thread leaves them to a second one.
class NcclWatchdog {
public:
  NcclWatchdog(CudaDevice &device, const std::atomic<bool> *isStopping);
  NcclWatchdog(const NcclWatchdog &) = delete;
  NcclWatchdog &operator=(const NcclWatchdog &) = delete;
  ~NcclWatchdog();

  /// Returns a place for a communicator to be created in. NCCL may write it
  /// after the call that creates it has returned.
  ncclComm_t *addCommunicator();

  /// Makes NCCL calls on `*comm`, and waits until NCCL has taken them in.
  Status submit(const ncclComm_t *comm, Seconds timeout,
                const std::string &what,
                const std::function<ncclResult_t()> &calls);

  /// Runs `enqueue`. What that puts on `stream` must end within `timeout` of
  /// the time when the work before it ends.
  Status watch(Stream &stream, Seconds timeout, std::string what,
               const std::function<Status()> &enqueue);

  /// Returns the first reason, which may be an earlier one.
  Status abort(const Status &reason);

  /// Ends all communicators in order, which waits for the other ranks.
  Status close(Seconds timeout);

private:
  using Clock = std::chrono::steady_clock;

  struct Operation {
    Event begun;
    Event ended;
    Seconds timeout;
    std::string what;
    std::optional<Clock::time_point> start;
  };

  Result<Event> takeEvent();
  void stopThreads();
  /// Has NCCL send all that is left, if no operation is still running.
  Status flush(Seconds timeout);

  // These need the lock.
  /// Notes which operations have begun or ended. It unlocks for each query.
  Status observe(std::unique_lock<std::mutex> &lock);
  Status inspect();
  Status checkDeadline(Clock::time_point start, Seconds timeout,
                       const std::string &what) const;
  void abortCommunicators();
  Status abortLocked(const Status &reason);

  CudaDevice &device;
  const std::atomic<bool> *isStopping;
  std::mutex mutex;
  std::deque<ncclComm_t> communicators;
  /// Until NCCL has taken its calls in, their errors belong to the submitter.
  bool isSubmitting = false;
  /// Only `observe` removes any.
  std::deque<Operation> operations;
  /// When the query began that `observe` is in.
  std::optional<Clock::time_point> queryStart;
  /// The observing thread must not destroy events: that can wait for a lock of
  /// the driver, which a thread blocked in a full queue holds.
  std::vector<Event> spareEvents;
  std::condition_variable_any wakeUp;
  std::jthread observer;
  std::jthread watcher;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_NCCLWATCHDOG_H
