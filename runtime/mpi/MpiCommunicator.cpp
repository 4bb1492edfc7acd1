//===- MpiCommunicator.cpp - Ranks that talk through MPI ------------------===//
//
// Everything is built from non-blocking sends and receives. Unlike MPI's
// collectives they show which peer is late, and notice a size that the two
// sides disagree on. They also need no communicator for each group.
//
//===----------------------------------------------------------------------===//

#include "mpi/MpiCommunicator.h"

#include <algorithm>
#include <array>
#include <set>
#include <thread>

using namespace seqpar;
using namespace seqpar::runtime;
using Clock = std::chrono::steady_clock;

static Status check(int code) {
  if (code == MPI_SUCCESS)
    return success();
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return failure("MPI failed: ", text.data());
}

/// Lets other processes run: ranks may outnumber cores.
static void pause(Seconds waited) {
  using namespace std::chrono_literals;
  if (waited > 20ms)
    std::this_thread::sleep_for(50us);
  else if (waited > 20us)
    std::this_thread::yield();
}

namespace {
enum Tag : uint8_t { WordsTag, DataTag, ShiftTag, AbortTag };

/// The pending messages of one call.
struct Round {
  struct Info {
    int peer;
    /// Negative for a send.
    int expectedBytes;
  };
  std::vector<MPI_Request> requests;
  std::vector<Info> infos;
  size_t numDone = 0;
};

/// Memory of ours that MPI reads or writes.
struct Buffers {
  std::vector<int64_t> words;
  std::string abortReason;
};

class MpiCommunicator final : public Communicator {
public:
  MpiCommunicator(MPI_Comm comm, MpiOptions options)
      : comm(comm), maxMessageBytes(options.maxMessageBytes),
        isStopping(options.isStopping) {
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &numRanks);
  }
  MpiCommunicator(const MpiCommunicator &) = delete;
  MpiCommunicator &operator=(const MpiCommunicator &) = delete;

  ~MpiCommunicator() override {
    if (hasMessagesInFlight)
      std::ignore = buffers.release();
    else
      MPI_Comm_free(&comm);
  }

  int getRank() const override { return rank; }
  int getNumRanks() const override { return numRanks; }

  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds timeout) override {
    if (hasMessagesInFlight)
      return failure("the communicator has already failed");
    SEQPAR_TRY(trade(group, layOutGather(group, words, buffers->words),
                     WordsTag, timeout));
    return buffers->words;
  }

  Status exchange(const Group &group, std::span<const Transfer> transfers,
                  Seconds timeout) override {
    return trade(group, transfers, DataTag, timeout);
  }

  Status startShift(const Group &group, const Transfer &hop,
                    Seconds timeout) override;
  /// Open MPI moves data only inside its calls.
  void advanceShift() override {
    if (!shiftStatus.failed())
      shiftStatus = collect(shift);
  }
  Status finishShift() override;

  void abort(const std::string &reason) override;
  Status poll() override;

private:
  Status trade(const Group &group, std::span<const Transfer> transfers, Tag tag,
               Seconds timeout);
  Status post(int to, int from, const Transfer &transfer, Tag tag,
              Round &round);
  static Status collect(Round &round);
  Status wait(Round &round, Seconds timeout);

  MPI_Comm comm;
  size_t maxMessageBytes;
  const std::atomic<bool> *isStopping;
  int rank = 0;
  int numRanks = 0;
  std::unique_ptr<Buffers> buffers = std::make_unique<Buffers>();
  Round shift;
  Status shiftStatus;
  Seconds shiftTimeout{};
  bool hasMessagesInFlight = false;
  /// Whether every rank has been sent the reason for a failure.
  bool isAborted = false;
};
} // namespace

Status MpiCommunicator::trade(const Group &group,
                              std::span<const Transfer> transfers, Tag tag,
                              Seconds timeout) {
  if (std::exchange(hasMessagesInFlight, true))
    return failure("the communicator has already failed");
  Round round;
  // Each rank starts with another peer.
  for (int64_t step = 1; step < group.size(); ++step) {
    int64_t place = (group.place + step) % group.size();
    int peer = group.ranks[place];
    SEQPAR_TRY(post(peer, peer, transfers[place], tag, round));
  }
  SEQPAR_TRY(wait(round, timeout));
  hasMessagesInFlight = false;
  return success();
}

Status MpiCommunicator::startShift(const Group &group, const Transfer &hop,
                                   Seconds timeout) {
  if (std::exchange(hasMessagesInFlight, true))
    return failure("the communicator has already failed");
  shift = {};
  shiftTimeout = timeout;
  return post(group.ranks[group.getNeighbour(1)],
              group.ranks[group.getNeighbour(-1)], hop, ShiftTag, shift);
}

Status MpiCommunicator::finishShift() {
  SEQPAR_TRY(shiftStatus);
  SEQPAR_TRY(wait(shift, shiftTimeout));
  hasMessagesInFlight = false;
  return success();
}

/// A transfer ends with a message shorter than the limit, even if that is
/// empty, so sides that disagree on its size always disagree on a message.
Status MpiCommunicator::post(int to, int from, const Transfer &transfer,
                             Tag tag, Round &round) {
  auto getCount = [&](size_t size, size_t offset) {
    return static_cast<int>(std::min(maxMessageBytes, size - offset));
  };
  for (size_t at = 0; at <= transfer.receive.size(); at += maxMessageBytes) {
    int count = getCount(transfer.receive.size(), at);
    round.infos.push_back({from, count});
    SEQPAR_TRY(
        check(MPI_Irecv(transfer.receive.data() + at, count, MPI_BYTE, from,
                        tag, comm, &round.requests.emplace_back())));
  }
  for (size_t at = 0; at <= transfer.send.size(); at += maxMessageBytes) {
    round.infos.push_back({to, -1});
    SEQPAR_TRY(check(MPI_Isend(transfer.send.data() + at,
                               getCount(transfer.send.size(), at), MPI_BYTE, to,
                               tag, comm, &round.requests.emplace_back())));
  }
  return success();
}

static Status checkMessage(const Round::Info &info, int code,
                           const MPI_Status &status) {
  int errorClass = MPI_SUCCESS;
  MPI_Error_class(code, &errorClass);
  if (errorClass != MPI_ERR_TRUNCATE)
    SEQPAR_TRY(check(code));
  if (info.expectedBytes < 0)
    return success();
  int bytes = 0;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  if (errorClass == MPI_ERR_TRUNCATE || bytes != info.expectedBytes)
    return failure("the ranks disagree on a shape: rank ", info.peer, " sent ",
                   bytes, " bytes where ", info.expectedBytes,
                   " were expected");
  return success();
}

/// Checks the messages that have ended, without waiting for more.
Status MpiCommunicator::collect(Round &round) {
  while (round.numDone < round.requests.size()) {
    int index = MPI_UNDEFINED;
    int isDone = 0;
    MPI_Status status;
    int code = MPI_Testany(static_cast<int>(round.requests.size()),
                           round.requests.data(), &index, &isDone, &status);
    if (index == MPI_UNDEFINED)
      return check(code);
    SEQPAR_TRY(checkMessage(round.infos[index], code, status));
    ++round.numDone;
  }
  return success();
}

Status MpiCommunicator::wait(Round &round, Seconds timeout) {
  Clock::time_point start = Clock::now();
  size_t count = round.requests.size();
  while (true) {
    SEQPAR_TRY(collect(round));
    if (round.numDone == count)
      return success();
    SEQPAR_TRY(poll());

    Seconds waited = Clock::now() - start;
    if (waited > timeout || (isStopping && *isStopping)) {
      std::set<int> late;
      for (size_t i = 0; i < count; ++i)
        if (round.requests[i] != MPI_REQUEST_NULL)
          late.insert(round.infos[i].peer);
      return failure(
          waited > timeout ? concat("timed out after ", timeout.count(), " s")
                           : "was told to stop while",
          " waiting for ", late.size() == 1 ? "rank " : "ranks ", join(late));
    }
    pause(waited);
  }
}

/// Short enough that every transport sends it without waiting for the receiver.
static constexpr size_t maxAbortBytes = 2000;

Status MpiCommunicator::poll() {
  int hasArrived = 0;
  MPI_Status status;
  SEQPAR_TRY(
      check(MPI_Iprobe(MPI_ANY_SOURCE, AbortTag, comm, &hasArrived, &status)));
  if (!hasArrived)
    return success();
  std::array<char, maxAbortBytes + 1> reason{};
  SEQPAR_TRY(check(MPI_Recv(reason.data(), maxAbortBytes, MPI_CHAR,
                            status.MPI_SOURCE, AbortTag, comm, &status)));
  isAborted = true;
  return failure("rank ", status.MPI_SOURCE, " failed: ", reason.data());
}

void MpiCommunicator::abort(const std::string &reason) {
  hasMessagesInFlight = true;
  if (std::exchange(isAborted, true))
    return;
  std::string &text = buffers->abortReason = reason.substr(0, maxAbortBytes);
  for (int peer = 0; peer < numRanks; ++peer) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (peer != rank &&
        MPI_Isend(text.data(), static_cast<int>(text.size()), MPI_CHAR, peer,
                  AbortTag, comm, &request) == MPI_SUCCESS)
      MPI_Request_free(&request);
  }
}

Result<std::unique_ptr<Communicator>>
runtime::createMpiCommunicator(MPI_Comm ranks, Seconds timeout,
                               MpiOptions options) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  SEQPAR_TRY(check(MPI_Comm_idup(ranks, &copy, &request)));
  Clock::time_point start = Clock::now();
  for (int isDone = 0; !isDone;) {
    Seconds waited = Clock::now() - start;
    if (waited > timeout)
      return failure("timed out after ", timeout.count(),
                     " s waiting for all ranks to start");
    pause(waited);
    SEQPAR_TRY(check(MPI_Test(&request, &isDone, MPI_STATUS_IGNORE)));
  }
  return std::unique_ptr<Communicator>(
      std::make_unique<MpiCommunicator>(copy, options));
}
