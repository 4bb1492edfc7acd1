//===- ThreadRanks.cpp - The ranks of a mesh as threads -------------------===//

#include "ThreadRanks.h"

#include "Support.h"
#include "cpu/CpuDevice.h"

#include <condition_variable>
#include <queue>
#include <thread>

using namespace seqpar;
using namespace seqpar::runtime;

namespace {
struct Mailboxes {
  std::mutex mutex;
  std::condition_variable hasChanged;
  /// By sender and receiver.
  std::map<std::pair<int, int>, std::queue<std::vector<std::byte>>> messages;
  std::optional<std::string> abortReason;
};

class ThreadCommunicator final : public Communicator {
public:
  ThreadCommunicator(Mailboxes &mail, int rank, int count)
      : mail(mail), rank(rank), count(count) {}

  int getRank() const override { return rank; }
  int getNumRanks() const override { return count; }

  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds timeout) override {
    std::vector<int64_t> all(words.size() * group.size());
    std::vector<Transfer> transfers;
    for (int64_t place = 0; place < group.size(); ++place) {
      auto slot = std::span(all).subspan(place * words.size(), words.size());
      transfers.push_back({std::as_bytes(words), std::as_writable_bytes(slot)});
      if (place == group.place)
        std::ranges::copy(words, slot.begin());
    }
    SEQPAR_TRY(exchange(group, transfers, timeout));
    return all;
  }

  Status exchange(const Group &group, std::span<const Transfer> transfers,
                  Seconds timeout) override {
    EXPECT_FALSE(pendingHop);
    for (int64_t place = 0; place < group.size(); ++place)
      if (place != group.place)
        send(group.ranks[place], transfers[place].send);
    for (int64_t place = 0; place < group.size(); ++place)
      if (place != group.place)
        SEQPAR_TRY(
            receive(group.ranks[place], transfers[place].receive, timeout));
    return success();
  }

  /// The hop happens as late as it may, so that work which touches its buffers
  /// goes wrong.
  Status startShift(const Group &group, const Transfer &hop,
                    Seconds timeout) override {
    EXPECT_FALSE(pendingHop);
    std::ranges::fill(hop.receive, std::byte{0xff});
    pendingHop = {group, hop, timeout};
    return success();
  }

  Status finishShift() override {
    if (!pendingHop)
      return failure("no hop has begun");
    auto [group, hop, timeout] = *pendingHop;
    pendingHop.reset();
    send(group.ranks[(group.place + 1) % group.size()], hop.send);
    return receive(group.ranks[(group.place + group.size() - 1) % group.size()],
                   hop.receive, timeout);
  }

  void abort(const std::string &reason) override {
    std::scoped_lock lock(mail.mutex);
    mail.abortReason = reason;
    mail.hasChanged.notify_all();
  }

private:
  void send(int peer, std::span<const std::byte> bytes) {
    std::scoped_lock lock(mail.mutex);
    mail.messages[{rank, peer}].emplace(bytes.begin(), bytes.end());
    mail.hasChanged.notify_all();
  }

  Status receive(int peer, std::span<std::byte> bytes, Seconds timeout) {
    std::unique_lock lock(mail.mutex);
    auto &inbox = mail.messages[{peer, rank}];
    mail.hasChanged.wait_for(
        lock, timeout, [&] { return !inbox.empty() || mail.abortReason; });
    if (inbox.empty())
      return failure(mail.abortReason.value_or("timed out"));
    if (inbox.front().size() != bytes.size())
      return failure("a message has the wrong size");
    std::ranges::copy(inbox.front(), bytes.begin());
    inbox.pop();
    return success();
  }

  std::optional<std::tuple<Group, Transfer, Seconds>> pendingHop;
  Mailboxes &mail;
  int rank;
  int count;
};
} // namespace

void runtime::runOnRanks(int count,
                         const std::function<void(Communicator &)> &body) {
  Mailboxes mail;
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank)
    threads.emplace_back([&, rank] {
      SCOPED_TRACE(concat("rank ", rank));
      ThreadCommunicator communicator(mail, rank, count);
      body(communicator);
    });
}

void runtime::runOnContexts(
    const Program &program,
    const std::function<void(Context &, int rank)> &body) {
  runOnRanks(program.manifest.mesh.getNumRanks(), [&](Communicator &ranks) {
    CpuDevice device(1);
    device.poisonMemory();
    auto context = Context::create(program, {}, ranks, device, {Seconds(60)});
    ASSERT_THAT(context, Succeeds());
    body(**context, ranks.getRank());
  });
}

void runtime::runOnGroup(int size, const RankBody &body) {
  Program program;
  program.manifest.device = "cpu";
  program.manifest.mesh = {{{"ranks", size}}};
  runOnContexts(program, [&](Context &context, int) {
    Forward forward(context, 0);
    body(forward, context.getGroup(0x1));
  });
}
