//===- NcclWatchdog.cpp - Deadlines and errors of NCCL --------------------===//
//
// Each operation stands between two events on its stream. The observer polls
// those of the oldest, and starts its clock when the first is reached, so that
// time in the queue does not count. The watcher reads that clock and NCCL's
// errors, and also times the observer's query, in case CUDA does not answer. To
// give up, it interrupts the device and then aborts all communicators, which
// ends their kernels.
//
//===----------------------------------------------------------------------===//

#include "cuda/NcclWatchdog.h"

#include <algorithm>
#include <ranges>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;
using namespace std::chrono_literals;

Status cuda::check(ncclResult_t code) {
  if (code == ncclSuccess || code == ncclInProgress)
    return success();
  std::string detail = ncclGetLastError(nullptr);
  return failure("NCCL failed with code ", static_cast<int>(code), ": ",
                 ncclGetErrorString(code), detail.empty() ? "" : ": ", detail);
}

static ncclResult_t getState(ncclComm_t comm) {
  ncclResult_t state = ncclSuccess;
  ncclResult_t code = ncclCommGetAsyncError(comm, &state);
  return code == ncclSuccess ? state : code;
}

NcclWatchdog::NcclWatchdog(CudaDevice &device,
                           const std::atomic<bool> *isStopping)
    : device(device), isStopping(isStopping) {
  auto pause = [this](std::unique_lock<std::mutex> &lock,
                      const std::stop_token &stop) {
    wakeUp.wait_for(lock, stop, 10ms, [] { return false; });
    return !stop.stop_requested();
  };
  observer = std::jthread([this, pause](const std::stop_token &stop) {
    Result<Activation> selection = selectGpu(this->device.getOrdinal());
    std::unique_lock lock(mutex);
    Status status = selection.status();
    while (!status.failed() && pause(lock, stop))
      status = observe(lock);
    this->device.getInterruption().raise(status);
  });
  watcher = std::jthread([this, pause](const std::stop_token &stop) {
    std::unique_lock lock(mutex);
    Status status;
    while (!status.failed() && pause(lock, stop))
      status = inspect();
    if (status.failed())
      std::ignore = abortLocked(status);
  });
}

void NcclWatchdog::stopThreads() {
  observer = {};
  watcher = {};
}

Status NcclWatchdog::flush(Seconds timeout) {
  stopThreads();
  {
    std::unique_lock lock(mutex);
    SEQPAR_TRY(device.getInterruption().get());
    SEQPAR_TRY(observe(lock));
    if (!operations.empty())
      return failure("the communicator was closed while in use");
  }
  for (ncclComm_t &comm : std::views::reverse(communicators))
    SEQPAR_TRY(submit(&comm, timeout, "NCCL to send what is left",
                      [&] { return ncclCommFinalize(comm); }));
  return success();
}

Status NcclWatchdog::close(Seconds timeout) {
  if (Status flushed = flush(timeout); flushed.failed())
    return abort(flushed);
  for (; !communicators.empty(); communicators.pop_back())
    std::ignore = ncclCommDestroy(communicators.back());
  return success();
}

/// `ncclCommDestroy` would wait for the node's other ranks, which may drop
/// their communicators at any other time.
NcclWatchdog::~NcclWatchdog() {
  Result<Activation> selection = selectGpu(device.getOrdinal());
  // Peers may still read what this rank has sent.
  constexpr Seconds patience(1);
  std::ignore = catchExceptions([&] { return flush(patience); });
  abortCommunicators();
}

ncclComm_t *NcclWatchdog::addCommunicator() {
  std::scoped_lock lock(mutex);
  isSubmitting = true;
  return &communicators.emplace_back(nullptr);
}

Status NcclWatchdog::checkDeadline(Clock::time_point start, Seconds timeout,
                                   const std::string &what) const {
  if (isStopping && *isStopping)
    return failure("was told to stop while waiting for ", what);
  if (Clock::now() - start > timeout)
    return failure("timed out after ", timeout.count(), " s waiting for ",
                   what);
  return success();
}

Status NcclWatchdog::observe(std::unique_lock<std::mutex> &lock) {
  auto isReached = [&](const Event &event) -> Result<bool> {
    queryStart = Clock::now();
    lock.unlock();
    cudaError_t code = cudaEventQuery(event.get());
    lock.lock();
    queryStart.reset();
    if (code != cudaErrorNotReady)
      SEQPAR_TRY(check(code));
    return code == cudaSuccess;
  };
  for (; !operations.empty(); operations.pop_front()) {
    Operation &oldest = operations.front();
    SEQPAR_LET(hasEnded, isReached(oldest.ended));
    if (!hasEnded) {
      SEQPAR_LET(hasBegun, isReached(oldest.begun));
      if (hasBegun && !oldest.start)
        oldest.start = Clock::now();
      break;
    }
    spareEvents.push_back(std::move(oldest.begun));
    spareEvents.push_back(std::move(oldest.ended));
  }
  return success();
}

Status NcclWatchdog::inspect() {
  SEQPAR_TRY(device.getInterruption().get());
  if (operations.empty())
    return success();
  const Operation &oldest = operations.front();
  if (!isSubmitting)
    for (ncclComm_t comm : communicators)
      SEQPAR_TRY(check(getState(comm)).within("in ", oldest.what));
  if (oldest.start)
    SEQPAR_TRY(checkDeadline(*oldest.start, oldest.timeout, oldest.what));
  if (!queryStart)
    return success();
  // While CUDA does not answer, any of them may be the one that is stuck.
  const Operation &first =
      *std::ranges::min_element(operations, {}, &Operation::timeout);
  return checkDeadline(*queryStart, first.timeout, first.what);
}

void NcclWatchdog::abortCommunicators() {
  // An abort frees memory, which waits for the kernels of all communicators.
  // In a group, all of those have been told to quit by then.
  std::ignore = ncclGroupStart();
  for (ncclComm_t &comm : std::views::reverse(communicators))
    if (comm)
      std::ignore = ncclCommAbort(std::exchange(comm, nullptr));
  std::ignore = ncclGroupEnd();
}

Status NcclWatchdog::abortLocked(const Status &reason) {
  // First, so that no one takes the aborted work for done.
  device.getInterruption().raise(reason);
  abortCommunicators();
  return device.getInterruption().get();
}

Status NcclWatchdog::abort(const Status &reason) {
  std::scoped_lock lock(mutex);
  return abortLocked(reason);
}

Status NcclWatchdog::submit(const ncclComm_t *comm, Seconds timeout,
                            const std::string &what,
                            const std::function<ncclResult_t()> &calls) {
  std::unique_lock lock(mutex);
  SEQPAR_TRY(device.getInterruption().get());
  isSubmitting = true;
  Status status = check(calls());
  // A call may return success before its work is on the stream, so always ask.
  for (Clock::time_point start = Clock::now(); !status.failed();) {
    ncclResult_t state = getState(*comm);
    if (state == ncclSuccess) {
      isSubmitting = false;
      return success();
    }
    status = state == ncclInProgress ? checkDeadline(start, timeout, what)
                                     : check(state);
    lock.unlock();
    pauseSince(start);
    std::ignore = device.getInterruption().poll();
    lock.lock();
    SEQPAR_TRY(device.getInterruption().get());
  }
  return abortLocked(status);
}

Result<Event> NcclWatchdog::takeEvent() {
  std::unique_lock lock(mutex);
  if (spareEvents.empty()) {
    lock.unlock();
    return createEvent();
  }
  Event event = std::move(spareEvents.back());
  spareEvents.pop_back();
  return event;
}

Status NcclWatchdog::watch(Stream &stream, Seconds timeout, std::string what,
                           const std::function<Status()> &enqueue) {
  SEQPAR_LET(begun, takeEvent());
  SEQPAR_LET(ended, takeEvent());
  SEQPAR_TRY(check(cudaEventRecord(begun.get(), stream.get())));
  SEQPAR_TRY(enqueue());
  SEQPAR_TRY(check(cudaEventRecord(ended.get(), stream.get())));
  std::scoped_lock lock(mutex);
  operations.push_back(
      {std::move(begun), std::move(ended), timeout, std::move(what), {}});
  return success();
}
