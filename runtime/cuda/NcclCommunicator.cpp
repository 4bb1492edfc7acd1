//===- NcclCommunicator.cpp - Ranks that talk through NCCL ----------------===//
//
// Exchanges and hops are NCCL's sends and receives, which take uneven sizes.
// They run on a stream of their own. That waits for the device's work before a
// transfer, and the device waits for it where the data is needed: at once for
// an exchange, and only at `finishShift` for a hop, which so overlaps with an
// attention. The host waits for the GPU only in an all-gather of words, whose
// result it needs. NcclWatchdog.cpp keeps the deadlines.
//
//===----------------------------------------------------------------------===//

#include "cuda/NcclCommunicator.h"

#include "cuda/NcclWatchdog.h"

#include <bit>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

Result<NcclId> cuda::createNcclId() {
  ncclUniqueId id;
  SEQPAR_TRY(check(ncclGetUniqueId(&id)));
  return std::bit_cast<NcclId>(id);
}

namespace {
class NcclCommunicator final : public Communicator {
public:
  NcclCommunicator(CudaDevice &device, Stream stream,
                   const NcclOptions &options)
      : device(device), stream(std::move(stream)), rank(options.rank),
        numRanks(options.numRanks), watchdog(device, options.isStopping) {
    // A blocking call could not be aborted.
    config.blocking = 0;
  }

  Status connect(const NcclOptions &options);

  int getRank() const override { return rank; }
  int getNumRanks() const override { return numRanks; }
  Status prepare(const Group &group, Seconds timeout) override;
  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds timeout) override;
  Status exchange(const Group &group, std::span<const Transfer> transfers,
                  Seconds timeout) override;
  Status startShift(const Group &group, const Transfer &hop,
                    Seconds timeout) override;
  Status finishShift() override { return device.getStream().follow(stream); }
  Status shareFaults(Seconds timeout) override;
  void abort(const std::string &reason) override {
    std::ignore = watchdog.abort(failure(reason));
    // Memory is freed in the order of that stream.
    std::ignore = device.getStream().follow(stream);
  }
  bool isQuiet() const override { return true; }
  Status close(Seconds timeout) override { return watchdog.close(timeout); }

private:
  Result<ncclComm_t *> split(const ncclComm_t *parent, const Group &group,
                             Seconds timeout);
  Status reserveStaging(size_t bytes);
  std::string describe(const Group &group) const;

  /// Puts NCCL calls on the stream, as one group.
  Status enqueue(const Group &group, Seconds timeout,
                 const std::function<ncclResult_t(ncclComm_t)> &calls);
  ncclResult_t post(ncclComm_t comm, int64_t to, int64_t from,
                    const Transfer &transfer);

  CudaDevice &device;
  /// One for all groups, which gives their operations one order on the GPU.
  Stream stream;
  int rank;
  int numRanks;
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  /// By the ranks of each group.
  std::map<std::vector<int>, ncclComm_t *> communicators;
  size_t stagingBytes = 0;
  Memory stagingOnDevice;
  /// The last is in use. Freeing the others would wait for the device.
  std::vector<Pinned> stagingOnHost;
  NcclWatchdog watchdog;
};
} // namespace

std::string NcclCommunicator::describe(const Group &group) const {
  return concat("the group ", group.name, " in ",
                device.getSite() ? device.getSite() : "a collective");
}

Result<ncclComm_t *> NcclCommunicator::split(const ncclComm_t *parent,
                                             const Group &group,
                                             Seconds timeout) {
  std::string what = "all ranks to set up the group " + group.name;
  // After a failure this is not freed, since a parent that is the caller's is
  // not aborted and may still write it.
  auto *pending = new ncclComm_t(nullptr);
  SEQPAR_TRY(watchdog.submit(parent, timeout, what, [&] {
    return ncclCommSplit(*parent, group.ranks.front(),
                         static_cast<int>(group.place), pending, &config);
  }));
  ncclComm_t *child = watchdog.addCommunicator();
  *child = *std::unique_ptr<ncclComm_t>(pending);
  // The child exists once the parent is ready, but may not be ready itself.
  SEQPAR_TRY(watchdog.submit(child, timeout, what, [] { return ncclSuccess; }));
  return child;
}

Status NcclCommunicator::connect(const NcclOptions &options) {
  if (auto *given = static_cast<ncclComm_t>(options.communicator)) {
    SEQPAR_TRY(check(ncclCommUserRank(given, &rank)));
    SEQPAR_TRY(check(ncclCommCount(given, &numRanks)));
    SEQPAR_LET(copy, split(&given, getWorld(*this), options.timeout));
    communicators[getWorld(*this).ranks] = copy;
    return success();
  }
  ncclComm_t *world = communicators[getWorld(*this).ranks] =
      watchdog.addCommunicator();
  return watchdog.submit(world, options.timeout, "all ranks to join NCCL", [&] {
    return ncclCommInitRankConfig(world, numRanks,
                                  std::bit_cast<ncclUniqueId>(options.id), rank,
                                  &config);
  });
}

Status NcclCommunicator::prepare(const Group &group, Seconds timeout) {
  // The groups of all ranks have one shape, so all ranks decide alike.
  if (group.size() == 1 || communicators.contains(group.ranks))
    return success();
  SEQPAR_LET(child,
             split(communicators.at(getWorld(*this).ranks), group, timeout));
  communicators[group.ranks] = child;
  return success();
}

Status NcclCommunicator::enqueue(
    const Group &group, Seconds timeout,
    const std::function<ncclResult_t(ncclComm_t)> &calls) {
  auto known = communicators.find(group.ranks);
  if (known == communicators.end())
    return failure("the group was not set up");
  std::string what = describe(group);
  return watchdog.watch(stream, timeout, what, [&] {
    return watchdog.submit(known->second, timeout, what, [&] {
      if (ncclResult_t code = ncclGroupStart(); code != ncclSuccess)
        return code;
      ncclResult_t code = calls(*known->second);
      ncclResult_t ended = ncclGroupEnd();
      return check(code).failed() ? code : ended;
    });
  });
}

/// Both sides skip what is empty.
ncclResult_t NcclCommunicator::post(ncclComm_t comm, int64_t to, int64_t from,
                                    const Transfer &transfer) {
  auto [send, receive] = transfer;
  ncclResult_t code = ncclSuccess;
  if (!send.empty())
    code = ncclSend(send.data(), send.size(), ncclUint8, static_cast<int>(to),
                    comm, stream.get());
  if (!receive.empty() && !check(code).failed())
    code = ncclRecv(receive.data(), receive.size(), ncclUint8,
                    static_cast<int>(from), comm, stream.get());
  return code;
}

Status NcclCommunicator::reserveStaging(size_t bytes) {
  if (bytes <= stagingBytes)
    return success();
  constexpr size_t usualPlans = 1 << 16;
  size_t size = std::bit_ceil(std::max(bytes, usualPlans));
  SEQPAR_LET(onHost, allocatePinned(size));
  SEQPAR_LET(onDevice, stream.allocate(size, stream.get()));
  stagingOnHost.push_back(std::move(onHost));
  stagingOnDevice = std::move(onDevice);
  stagingBytes = size;
  return success();
}

Result<std::vector<int64_t>>
NcclCommunicator::allGather(const Group &group, std::span<const int64_t> words,
                            Seconds timeout) {
  if (words.empty() || (group.size() == 1 && numRanks > 1))
    return std::vector(words.begin(), words.end());
  size_t bytes = words.size_bytes();
  SEQPAR_TRY(reserveStaging(bytes * group.size()));
  auto *onHost = static_cast<int64_t *>(stagingOnHost.back().get());
  std::ranges::copy(words, onHost);
  std::byte *all = stagingOnDevice.get();
  std::byte *own = all + bytes * group.place;
  SEQPAR_TRY(stream.copy(onHost, own, bytes, cudaMemcpyHostToDevice));
  SEQPAR_TRY(enqueue(group, timeout, [&](ncclComm_t comm) {
    return ncclAllGather(own, all, words.size(), ncclInt64, comm, stream.get());
  }));
  SEQPAR_TRY(
      stream.copy(all, onHost, bytes * group.size(), cudaMemcpyDeviceToHost));
  SEQPAR_TRY(device.wait(stream));
  return std::vector(onHost, onHost + words.size() * group.size());
}

Status NcclCommunicator::exchange(const Group &group,
                                  std::span<const Transfer> transfers,
                                  Seconds timeout) {
  if (group.size() == 1)
    return success();
  SEQPAR_TRY(stream.follow(device.getStream()));
  SEQPAR_TRY(enqueue(group, timeout, [&](ncclComm_t comm) {
    ncclResult_t code = ncclSuccess;
    for (int64_t place = 0; place < group.size() && !check(code).failed();
         ++place)
      if (place != group.place)
        code = post(comm, place, place, transfers[place]);
    return code;
  }));
  return device.getStream().follow(stream);
}

Status NcclCommunicator::startShift(const Group &group, const Transfer &hop,
                                    Seconds timeout) {
  SEQPAR_TRY(stream.follow(device.getStream()));
  return enqueue(group, timeout, [&](ncclComm_t comm) {
    return post(comm, group.getNeighbour(1), group.getNeighbour(-1), hop);
  });
}

Status NcclCommunicator::shareFaults(Seconds timeout) {
  if (numRanks == 1)
    return success();
  device.setSite("the end of the forward");
  Faults *faults = device.getFaults();
  SEQPAR_TRY(stream.follow(device.getStream()));
  SEQPAR_TRY(enqueue(getWorld(*this), timeout, [&](ncclComm_t comm) {
    return ncclAllReduce(&faults->own.isSet, &faults->isAnySet, 1, ncclInt64,
                         ncclMax, comm, stream.get());
  }));
  return device.getStream().follow(stream);
}

Result<std::unique_ptr<Communicator>>
cuda::createNcclCommunicator(CudaDevice &device, const NcclOptions &options) {
  SEQPAR_LET(selection, selectGpu(device.getOrdinal()));
  // Urgent, or a hop would wait for the attention that it is meant to overlap.
  SEQPAR_LET(stream, Stream::create(/*isUrgent=*/true));
  auto communicator =
      std::make_unique<NcclCommunicator>(device, std::move(stream), options);
  SEQPAR_TRY(communicator->connect(options));
  return std::unique_ptr<Communicator>(std::move(communicator));
}
