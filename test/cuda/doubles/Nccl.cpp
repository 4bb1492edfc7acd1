//===- Nccl.cpp - A double of libnccl -------------------------------------===//

#include "Machine.h"
#include "Mailbox.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <nccl.h>
#include <set>
#include <thread>

using namespace doubles;
using std::to_string;

// NOLINTBEGIN(readability-*-naming, readability-*-parameter-name): NCCL's
// names.

/// Never freed, so that a use after the end shows.
struct ncclComm {
  /// The stem of its files.
  std::string name;
  int rank = 0;
  int size = 0;
  bool isBlocking = true;
  int device = getCurrentDevice();
  bool isEnded = false;
  ncclResult_t error = ncclSuccess;
  /// What is left of the last call, until it returns true.
  std::function<bool()> pending = {};
  cudaStream_t awaitedStream = nullptr;
  int numMeetings = 0;
  std::map<std::string, int> numTransfers = {};
};

namespace {
/// One side of a transfer.
struct Transfer {
  /// Its file, which both sides name alike.
  std::string path;
  /// What both sides must agree on.
  std::string signature;
  const void *source;
  void *target;
  size_t bytes;
  bool isPosted = false;
};

/// The calls of a group, which become one kernel.
struct Launch {
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  std::string kind;
  std::vector<Transfer> transfers;
  std::function<void()> finish = [] {};
  bool hasAborts = false;
};
} // namespace

static Launch &getOpenLaunch() {
  thread_local Launch launch;
  return launch;
}

static void requireIdle(ncclComm_t comm) {
  require(comm && !comm->isEnded, "a communicator was used after its end");
  require(!comm->pending,
          "a communicator was used while a call was in progress");
}

/// A call on a communicator that does not block ends after some more polls.
static ncclResult_t begin(ncclComm_t comm, const std::function<bool()> &rest) {
  if (comm->isBlocking) {
    while (!rest())
      std::this_thread::yield();
    return ncclSuccess;
  }
  if (getRandom()() % 3 == 0 && rest())
    return ncclSuccess;
  comm->pending = [=] { return getRandom()() % 2 == 0 && rest(); };
  return ncclInProgress;
}

/// Gives `use` the `text` of every rank.
static ncclResult_t
meet(ncclComm_t comm, const std::string &text,
     const std::function<void(const std::vector<std::string> &)> &use) {
  requireIdle(comm);
  std::string stem = comm->name + "m" + to_string(comm->numMeetings++) + "-";
  post(stem + to_string(comm->rank), text);
  return begin(comm, [=] {
    std::vector<std::string> texts;
    for (int rank = 0; rank < comm->size; ++rank) {
      std::optional<std::string> theirs = peek(stem + to_string(rank));
      if (!theirs)
        return false;
      texts.push_back(*theirs);
    }
    use(texts);
    return true;
  });
}

const char *ncclGetErrorString(ncclResult_t) {
  return "an error of the double";
}
const char *ncclGetLastError(ncclComm_t) { return ""; }

/// Messages are files, which are left there.
static std::filesystem::path getFolder() {
  return getSetting("FOLDER", std::filesystem::temp_directory_path().c_str());
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  std::string folder = getFolder() / "nccl-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr,
          "cannot make a folder for messages");
  *id = {};
  std::filesystem::path(folder).filename().string().copy(id->internal,
                                                         sizeof id->internal);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *result, int size,
                                    ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
  auto lock = lockMachine();
  require(config->magic == 0xcafebeef && rank >= 0 && rank < size,
          "invalid arguments for a communicator");
  log(nullptr, "nccl-init");
  ncclComm_t comm = *result = new ncclComm{getFolder() / id.internal / "", rank,
                                           size, config->blocking != 0};
  return meet(comm, to_string(getCurrentDevice()), [=](const auto &devices) {
    if (std::ranges::count(devices, devices[rank]) > 1)
      comm->error = ncclInvalidUsage;
  });
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key,
                           ncclComm_t *result, ncclConfig_t *config) {
  auto lock = lockMachine();
  *result = nullptr;
  log(nullptr, "nccl-split");
  std::string name = comm->name + "s" + to_string(comm->numMeetings) + "c" +
                     to_string(color) + "-";
  return meet(comm, to_string(color) + " " + to_string(key),
              [=, isBlocking = config->blocking != 0](const auto &texts) {
                auto *child = new ncclComm{name, 0, 0, isBlocking};
                for (int rank = 0; rank < comm->size; ++rank) {
                  int theirColor = 0, theirKey = 0;
                  std::istringstream(texts[rank]) >> theirColor >> theirKey;
                  child->size += theirColor == color;
                  child->rank +=
                      theirColor == color &&
                      std::pair(theirKey, rank) < std::pair(key, comm->rank);
                }
                begin(child, [] { return true; });
                *result = child;
              });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  auto lock = lockMachine();
  require(comm && !comm->isEnded, "a communicator was used after its end");
  if (comm->pending && comm->pending())
    comm->pending = nullptr;
  *state = comm->pending ? ncclInProgress : comm->error;
  return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *size) {
  *size = comm->size;
  return ncclSuccess;
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
  *device = comm->device;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  *rank = comm->rank;
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  auto lock = lockMachine();
  requireIdle(comm);
  return begin(comm, [] { return true; });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  auto lock = lockMachine();
  requireIdle(comm);
  log(nullptr, "nccl-destroy");
  comm->isEnded = true;
  return ncclSuccess;
}

/// The communicator of each kernel that has not ended.
static std::multiset<ncclComm_t> &getUnfinished() {
  static auto *unfinished = new std::multiset<ncclComm_t>;
  return *unfinished;
}

/// An abort frees memory, which waits for the whole device.
static void requireNoKernelRuns() {
  require(std::ranges::all_of(getUnfinished(), &ncclComm::isEnded),
          "an abort waits for a kernel of another communicator");
}

/// As over NVLink, the peers learn nothing of it.
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  auto lock = lockMachine();
  require(!comm->isEnded && !comm->isBlocking,
          "a communicator that blocks, or has ended, was aborted");
  log(nullptr, "nccl-abort");
  comm->isEnded = true;
  if (getGroupDepth() == 0)
    requireNoKernelRuns();
  else
    getOpenLaunch().hasAborts = true;
  if (comm->awaitedStream)
    comm->awaitedStream->awaitsNccl = false;
  return ncclSuccess;
}

/// A send is never buffered: it waits until its receive has begun.
static bool advanceTransfer(Transfer &transfer) {
  if (transfer.source) {
    std::optional<std::string> wanted = take(transfer.path + "wanted");
    if (!wanted)
      return false;
    if (*wanted != transfer.signature)
      refuse("NCCL calls do not match: " + transfer.signature + " meets " +
             *wanted);
    openDeviceMemory();
    post(transfer.path,
         {static_cast<const char *>(transfer.source), transfer.bytes});
    return true;
  }
  if (!std::exchange(transfer.isPosted, true)) {
    openDeviceMemory();
    std::memset(transfer.target, 0xff, transfer.bytes);
    post(transfer.path + "wanted", transfer.signature);
    return false;
  }
  std::optional<std::string> data = take(transfer.path);
  if (data) {
    openDeviceMemory();
    std::memcpy(transfer.target, data->data(), transfer.bytes);
  }
  return data.has_value();
}

static void enqueueLaunch(Launch launch) {
  using Clock = std::chrono::steady_clock;
  cudaStream_t stream = launch.stream;
  log(stream, launch.kind);
  getUnfinished().insert(launch.comm);
  enqueue(stream,
          [launch = std::move(launch), start = Clock::time_point()]() mutable {
            if (launch.comm->isEnded)
              return true;
            if (isPlanted("nccl-error") && launch.kind == "send-receive") {
              launch.comm->error = static_cast<ncclResult_t>(
                  15); // NOLINT(*Enum*): from a later release.
              return false;
            }
            start = start == Clock::time_point() ? Clock::now() : start;
            constexpr std::chrono::seconds patience(200);
            require(Clock::now() - start < patience, "NCCL is deadlocked");
            for (size_t i = launch.transfers.size(); i-- > 0;)
              if (advanceTransfer(launch.transfers[i]))
                launch.transfers.erase(launch.transfers.begin() +
                                       static_cast<ptrdiff_t>(i));
            if (!launch.transfers.empty())
              return false;
            openDeviceMemory();
            launch.finish();
            getUnfinished().erase(getUnfinished().find(launch.comm));
            return true;
          });
}

ncclResult_t ncclGroupStart() {
  ++getGroupDepth();
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  auto lock = lockMachine();
  require(getGroupDepth() > 0, "there is no NCCL group to end");
  if (--getGroupDepth() != 0)
    return ncclSuccess;
  Launch launch = std::exchange(getOpenLaunch(), {});
  if (launch.hasAborts)
    requireNoKernelRuns();
  if (!launch.comm)
    return ncclSuccess;
  launch.comm->awaitedStream = launch.stream;
  launch.stream->awaitsNccl = true;
  return begin(launch.comm, [launch] {
    launch.comm->awaitedStream = nullptr;
    launch.stream->awaitsNccl = false;
    enqueueLaunch(launch);
    return true;
  });
}

static size_t countBytes(size_t count, ncclDataType_t type) {
  require(type == ncclUint8 || type == ncclInt64, "the double lacks this type");
  return count * (type == ncclInt64 ? 8 : 1);
}

static Launch &joinLaunch(const char *kind, ncclComm_t comm,
                          cudaStream_t stream) {
  requireIdle(comm);
  require(getGroupDepth() > 0,
          "outside a group, a call may return success before it is enqueued");
  Launch &launch = getOpenLaunch();
  require(!launch.comm || (launch.comm == comm && launch.stream == stream),
          "a group mixes communicators or streams");
  launch.comm = comm;
  launch.stream = stream;
  launch.kind = kind;
  return launch;
}

/// Transfers match first in, first out, for each communicator and pair of
/// ranks.
static void addTransfer(Launch &launch, int peer, const void *source,
                        void *target, size_t count, ncclDataType_t type) {
  ncclComm &comm = *launch.comm;
  require(peer >= 0 && peer < comm.size, "there is no such peer");
  std::string pair = source ? to_string(comm.rank) + "to" + to_string(peer)
                            : to_string(peer) + "to" + to_string(comm.rank);
  int number = comm.numTransfers[(source ? "send" : "receive") + pair]++;
  launch.transfers.push_back(
      {comm.name + pair + "n" + to_string(number),
       launch.kind + " of " + to_string(count) + " x type " + to_string(type),
       source, target, countBytes(count, type)});
}

ncclResult_t ncclSend(const void *source, size_t count, ncclDataType_t type,
                      int peer, ncclComm_t comm, cudaStream_t stream) {
  auto lock = lockMachine();
  requireOnDevice(source, countBytes(count, type));
  addTransfer(joinLaunch("send-receive", comm, stream), peer, source, nullptr,
              count - isPlanted("count"), type);
  return ncclSuccess;
}

ncclResult_t ncclRecv(void *target, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  auto lock = lockMachine();
  requireOnDevice(target, countBytes(count, type));
  addTransfer(joinLaunch("send-receive", comm, stream), peer, nullptr, target,
              count, type);
  return ncclSuccess;
}

static void gather(Launch &launch, const void *source, void *all, size_t count,
                   ncclDataType_t type) {
  size_t bytes = countBytes(count, type);
  requireOnDevice(source, bytes);
  for (int peer = 0; peer < launch.comm->size; ++peer) {
    char *slot = static_cast<char *>(all) + peer * bytes;
    if (slot == source && peer == launch.comm->rank)
      continue;
    addTransfer(launch, peer, source, nullptr, count, type);
    addTransfer(launch, peer, nullptr, slot, count, type);
  }
}

ncclResult_t ncclAllGather(const void *source, void *target, size_t count,
                           ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream) {
  auto lock = lockMachine();
  requireOnDevice(target, countBytes(count, type) * comm->size);
  gather(joinLaunch("all-gather", comm, stream), source, target, count, type);
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *source, void *target, size_t count,
                           ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  auto lock = lockMachine();
  require(count == 1 && type == ncclInt64 && op == ncclMax,
          "the double lacks this reduction");
  requireOnDevice(target, sizeof(int64_t));
  auto all = std::make_shared<std::vector<int64_t>>(comm->size);
  Launch &launch = joinLaunch("all-reduce", comm, stream);
  gather(launch, source, all->data(), count, type);
  launch.finish = [=] {
    *static_cast<int64_t *>(target) = std::ranges::max(*all);
  };
  return ncclSuccess;
}

// NOLINTEND(readability-*-naming, readability-*-parameter-name)
