//===- NcclWatchdog.cpp - Deadlines and errors of NCCL --------------------===//

#include "cuda/NcclWatchdog.h"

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
    : device(device), isStopping(isStopping),
      thread([this](const std::stop_token &stop) {
        std::unique_lock lock(mutex);
        Status status = this->device.activate();
        while (!status.failed() && !stop.stop_requested()) {
          wakeUp.wait_for(lock, stop, 10ms, [] { return false; });
          status = inspect();
        }
        if (status.failed())
          std::ignore = abortLocked(status);
      }) {}

NcclWatchdog::~NcclWatchdog() {
  thread.request_stop();
  thread.join();
  // Peers may still read what this rank has sent, so ending in order comes
  // first.
  constexpr Seconds patience(10);
  bool isIdle = !inspect().failed() && operations.empty();
  while (isIdle && !communicators.empty()) {
    ncclComm_t &comm = communicators.back();
    if (submit(&comm, patience, "the end", [&] {
          return ncclCommFinalize(comm);
        }).failed())
      return;
    std::ignore = ncclCommDestroy(comm);
    communicators.pop_back();
  }
  if (!communicators.empty())
    std::ignore =
        abortLocked(failure("the communicator was closed while in use"));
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

Status NcclWatchdog::inspect() {
  SEQPAR_TRY(device.getInterruption());
  for (; !operations.empty(); operations.pop_front()) {
    cudaError_t code = cudaEventQuery(operations.front().ended.get());
    if (code == cudaErrorNotReady)
      break;
    SEQPAR_TRY(check(code));
    spareEvents.push_back(std::move(operations.front().begun));
    spareEvents.push_back(std::move(operations.front().ended));
  }
  if (operations.empty())
    return success();

  Operation &oldest = operations.front();
  if (!isSubmitting)
    for (ncclComm_t comm : communicators)
      SEQPAR_TRY(check(getState(comm)).within("in ", oldest.what));
  if (!oldest.start && cudaEventQuery(oldest.begun.get()) == cudaSuccess)
    oldest.start = Clock::now();
  return oldest.start
             ? checkDeadline(*oldest.start, oldest.timeout, oldest.what)
             : success();
}

Status NcclWatchdog::abortLocked(const Status &reason) {
  // First, so that no one takes the aborted work for done.
  device.interrupt(reason);
  // An abort frees memory, which waits for the kernels of all communicators.
  // In a group, all of those have been told to quit by then.
  std::ignore = ncclGroupStart();
  for (ncclComm_t &comm : std::views::reverse(communicators))
    if (comm)
      std::ignore = ncclCommAbort(std::exchange(comm, nullptr));
  std::ignore = ncclGroupEnd();
  operations.clear();
  return device.getInterruption();
}

Status NcclWatchdog::abort(const Status &reason) {
  std::scoped_lock lock(mutex);
  return abortLocked(reason);
}

Status NcclWatchdog::submit(const ncclComm_t *comm, Seconds timeout,
                            const std::string &what,
                            const std::function<ncclResult_t()> &calls) {
  std::unique_lock lock(mutex);
  SEQPAR_TRY(device.getInterruption());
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
    lock.lock();
    SEQPAR_TRY(device.getInterruption());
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
