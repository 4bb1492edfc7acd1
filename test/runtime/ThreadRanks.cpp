//===- ThreadRanks.cpp - The ranks of a mesh as threads -------------------===//

#include "ThreadRanks.h"

#include "Support.h"
#include "core/hal/PeerCommunicator.h"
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

class ThreadCommunicator final : public PeerCommunicator {
public:
  ThreadCommunicator(Mailboxes &mail, int rank, int count)
      : PeerCommunicator(rank, count), mail(mail) {}

  void abort(const std::string &reason) override {
    std::scoped_lock lock(mail.mutex);
    mail.abortReason = reason;
    mail.hasChanged.notify_all();
  }

  Status poll() override {
    std::scoped_lock lock(mail.mutex);
    return mail.abortReason ? failure(*mail.abortReason) : success();
  }

private:
  static std::span<std::byte> toWritable(std::span<const std::byte> bytes) {
    return {const_cast<std::byte *>(bytes.data()), bytes.size()};
  }

  /// A round happens as late as it may, so that work which touches its buffers
  /// goes wrong.
  Status start(std::span<const Message> sends,
               std::span<const Message> receives) override {
    EXPECT_THAT(toReceive, testing::IsEmpty());
    toSend.assign(sends.begin(), sends.end());
    toReceive.assign(receives.begin(), receives.end());
    for (const Message &message : receives)
      std::ranges::fill(toWritable(message.bytes), std::byte{0xff});
    return success();
  }

  Status finish(Seconds timeout) override {
    for (const auto &[peer, bytes] : std::exchange(toSend, {}))
      send(peer, bytes);
    for (const auto &[peer, bytes] : std::exchange(toReceive, {}))
      SEQPAR_TRY(receive(peer, toWritable(bytes), timeout));
    return success();
  }

  void send(int peer, std::span<const std::byte> bytes) {
    std::scoped_lock lock(mail.mutex);
    mail.messages[{getRank(), peer}].emplace(bytes.begin(), bytes.end());
    mail.hasChanged.notify_all();
  }

  Status receive(int peer, std::span<std::byte> bytes, Seconds timeout) {
    std::unique_lock lock(mail.mutex);
    auto &inbox = mail.messages[{peer, getRank()}];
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

  Mailboxes &mail;
  std::vector<Message> toSend;
  std::vector<Message> toReceive;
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

void runtime::runOnInstances(int count,
                             const std::function<void(Instance &)> &body) {
  runOnRanks(count, [&](Communicator &ranks) {
    CpuDevice device(1);
    device.poisonMemory();
    Instance instance(ranks, device);
    body(instance);
  });
}

void runtime::runOnContexts(
    const Program &program,
    const std::function<void(Context &, int rank)> &body) {
  runOnInstances(program.manifest.mesh.getNumRanks(), [&](Instance &instance) {
    auto context = Context::create(instance, program, {Seconds(60)});
    ASSERT_THAT(context, Succeeds());
    body(**context, instance.getRank());
  });
}

void runtime::runOnGroup(int size, const RankBody &body) {
  runOnInstances(size, [&](Instance &instance) {
    ProgramForward forward(instance, {}, {Seconds(60)});
    body(forward, forward.getWorld());
  });
}
