//===- MpiCommunicatorTest.cpp - The MPI communicator, on three ranks -----===//

#include "mpi/MpiCommunicator.h"

#include "Support.h"
#include "core/program/Context.h"
#include "cpu/CpuDevice.h"

#include <numeric>

using namespace seqpar::runtime;

static constexpr Seconds patience(60);

namespace {
class MpiTest : public testing::Test {
protected:
  void SetUp() override {
    // So small a limit cuts every transfer below into several messages.
    constexpr size_t maxMessageBytes = 16;
    auto created = createMpiCommunicator(MPI_COMM_WORLD, patience,
                                         {maxMessageBytes, &isStopping});
    ASSERT_THAT(created, Succeeds());
    ranks = std::move(*created);
    world = getWorld(*ranks);
    ASSERT_EQ(world.size(), 3);
  }
  void TearDown() override { MPI_Barrier(MPI_COMM_WORLD); }

  Result<std::vector<int64_t>> gatherRanks(Seconds timeout = patience) {
    return ranks->allGather(world, {&world.place, 1}, timeout);
  }

  std::atomic<bool> isStopping = false;
  std::unique_ptr<Communicator> ranks;
  Group world;
};
} // namespace

TEST_F(MpiTest, GathersInTheOrderOfTheGroup) {
  if (world.place == 1)
    return;
  Group ends{"ends", {2, 0}, world.place == 0};
  EXPECT_THAT(*ranks->allGather(ends, Shape{world.place, 7, 8}, patience),
              testing::ElementsAre(2, 7, 8, 0, 7, 8));
}

TEST_F(MpiTest, ExchangesUnevenPiecesOfSeveralMessages) {
  // Empty pieces and whole numbers of messages are among these.
  auto makePiece = [](int64_t from, int64_t to) {
    std::vector<int64_t> piece(from * to + from);
    std::iota(piece.begin(), piece.end(), 100 * from + 10 * to);
    return piece;
  };
  std::array<std::vector<int64_t>, 3> sent, received;
  std::vector<Transfer> transfers;
  for (int64_t peer = 0; peer < 3; ++peer) {
    sent[peer] = makePiece(world.place, peer);
    received[peer].resize(makePiece(peer, world.place).size());
    transfers.push_back({std::as_bytes(std::span(sent[peer])),
                         std::as_writable_bytes(std::span(received[peer]))});
  }
  ASSERT_THAT(ranks->exchange(world, transfers, patience), Succeeds());
  received[world.place] = sent[world.place];
  for (int64_t peer = 0; peer < 3; ++peer)
    EXPECT_EQ(received[peer], makePiece(peer, world.place));
}

TEST_F(MpiTest, HopArrivesWhileTheReceiverOnlyAdvancesIt) {
  // Far more than any transport sends unasked.
  auto whole = createMpiCommunicator(MPI_COMM_WORLD, patience);
  auto makeBlock = [](int64_t from) {
    return std::vector<int64_t>((from + 1) << 17, from + 1);
  };
  std::vector<int64_t> sent = makeBlock(world.place);
  std::vector<int64_t> expected = makeBlock((world.place + 2) % 3);
  std::vector<int64_t> received(expected.size());
  ASSERT_THAT(
      (*whole)->startShift(world,
                           {std::as_bytes(std::span(sent)),
                            std::as_writable_bytes(std::span(received))},
                           patience),
      Succeeds());
  auto deadline = std::chrono::steady_clock::now() + patience;
  while (received.back() == 0 && std::chrono::steady_clock::now() < deadline)
    (*whole)->advanceShift();
  EXPECT_EQ(received.back(), expected.back());
  ASSERT_THAT((*whole)->finishShift(), Succeeds());
  EXPECT_TRUE(received == expected);
}

TEST_F(MpiTest, HopThatNoOneJoinsTimesOut) {
  if (world.place != 0)
    return;
  ASSERT_THAT(ranks->startShift(world, {}, Seconds(0.05)), Succeeds());
  EXPECT_THAT(ranks->finishShift(), FailsWith("waiting for rank 2"));
}

TEST_F(MpiTest, CombinesFailuresAlikeOnAllRanks) {
  Status own = world.place == 1 ? success() : failure("no such file");
  EXPECT_EQ(*combineFailures(*ranks, world, own, patience),
            "ranks 0, 2: no such file");
}

TEST_F(MpiTest, SizesThatDisagreeAreAnErrorOnBothSides) {
  if (world.place == 2)
    return;
  Group pair{"pair", {0, 1}, world.place};
  EXPECT_THAT(ranks->allGather(pair, Shape(2 + world.place), patience),
              FailsWith("disagree on a shape"));
}

TEST_F(MpiTest, TimeOutNamesTheAbsentRanks) {
  if (world.place != 0)
    return;
  EXPECT_THAT(gatherRanks(Seconds(0.05)), FailsWith("waiting for ranks 1, 2"));
  EXPECT_THAT(gatherRanks(), FailsWith("has already failed"));
}

TEST_F(MpiTest, RequestToStopEndsAWait) {
  if (world.place != 0)
    return;
  isStopping = true;
  EXPECT_THAT(gatherRanks(), FailsWith("told to stop while waiting for ranks"));
}

TEST_F(MpiTest, AbortEndsTheWaitOfTheOthers) {
  if (world.place == 2)
    return ranks->abort("the reason");
  EXPECT_THAT(gatherRanks(), FailsWith("rank 2 failed: the reason"));
}

/// An entry that splits `Heads`, and returns every rank's share as gathered.
template <int64_t Heads>
static SeqparStatus gatherHeads(SeqparForward *forward, const SeqparTensor *) {
  constexpr SeqparGroup all = 0x1;
  SeqparLengths shares = nullptr;
  if (seqparSplitLengths(forward, all, Heads, &shares))
    return SeqparFailure;
  SeqparPlanItem item{SeqparPlanLength, all,
                      shares[seqparGroupRank(forward, all)], 1, ""};
  int64_t size = seqparGroupSize(forward, all);
  int64_t stride = 1;
  void *data = nullptr;
  if (seqparPlan(forward, "the plan", all, 1, 1, &item, &shares) ||
      seqparAllocate(forward, "the result", 8, 1, &size, &data))
    return SeqparFailure;
  std::copy_n(shares, size, static_cast<int64_t *>(data));
  SeqparTensor result{data, "I64", 1, &size, &stride};
  return seqparAddResult(forward, &result);
}

TEST_F(MpiTest, ProgramsWithOtherHeadCountsDoNotAffectEachOther) {
  CpuDevice device(1);
  Instance instance(*ranks, device);
  auto load = [&](SeqparEntry entry) {
    Program program;
    program.manifest.device = "cpu";
    program.manifest.mesh = {{{"ulysses", 3}}};
    program.manifest.entries = {{"forward", "", {}, {}, true, true}};
    program.manifest.firstPlanItems = 1;
    program.entries = {entry};
    return Context::create(instance, program, {patience});
  };
  auto large = load(gatherHeads<14>);
  auto small = load(gatherHeads<2>);
  auto run = [](Context &context) {
    Parameters none;
    return getAll(
        context.call(0, std::vector<Tensor>(), none)->tensors.front());
  };
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_THAT(run(**large), testing::ElementsAre(5, 5, 4));
    EXPECT_THAT(run(**small), testing::ElementsAre(1, 1, 0));
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleMock(&argc, argv);
  int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
