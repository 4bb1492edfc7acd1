//===- ContextTest.cpp - Plans, verdicts and failure ----------------------===//
//
// The entries here are written by hand against the C ABI.
//
//===----------------------------------------------------------------------===//

#include "Support.h"
#include "ThreadRanks.h"
#include "cpu/CpuDevice.h"

using namespace seqpar::runtime;
using testing::ElementsAre;

static constexpr SeqparGroup ulysses = 0x2;
static constexpr SeqparGroup wholeMesh = 0x12;

/// Takes [rows, total, whether the total matters], and returns the rows of this
/// rank's Ulysses group.
static SeqparStatus gatherRows(SeqparForward *forward,
                               const SeqparTensor *arguments) {
  const auto *values = static_cast<const int64_t *>(arguments->data);
  std::array<SeqparPlanItem, 2> items{
      {{SeqparPlanLength, ulysses, values[0], 1, ""},
       {SeqparPlanInteger, ulysses, values[1], values[2], "the total"}}};
  SeqparLengths rows = nullptr;
  int64_t size = seqparGroupSize(forward, ulysses);
  int64_t stride = 1;
  void *data = nullptr;
  if (seqparPlan(forward, "the plan", wholeMesh, 1, 2, items.data(), &rows) ||
      seqparAllocate(forward, "the result", 8, 1, &size, &data))
    return SeqparFailure;
  std::copy_n(rows, size, static_cast<int64_t *>(data));
  SeqparTensor result{data, "I64", 1, &size, &stride};
  return seqparAddResult(forward, &result);
}

/// Rank 3 fails after the plan, while the others wait for it.
static SeqparStatus failOnOneRank(SeqparForward *forward,
                                  const SeqparTensor *) {
  if (seqparPlan(forward, "the plan", wholeMesh, 1, 0, nullptr, nullptr))
    return SeqparFailure;
  int64_t rank = seqparGroupRank(forward, wholeMesh);
  if (rank == 3)
    return seqparFail(forward, "the check", "rank {} is unwell", 1, &rank);
  SeqparLengths unused = nullptr;
  return seqparGatherLengths(forward, "the gather", wholeMesh, 0, &unused);
}

static Program makeProgram() {
  Program program;
  Manifest &manifest = program.manifest;
  manifest.device = "cpu";
  manifest.mesh = {{{"data", 2}, {"ulysses", 2}}};
  manifest.firstPlanItems = 2;
  for (const char *name : {"rows", "unwell"})
    manifest.entries.push_back(
        {name, "", {{"values", {DType::I64, {3}}}}, {}, true, true});
  program.entries = {gatherRows, failOnOneRank};
  return program;
}

static Result<std::vector<double>> call(Context &context, size_t entry,
                                        Shape values) {
  auto argument =
      Tensor::contiguous(values.data(), DType::I64, {std::ssize(values)});
  SEQPAR_LET(results, context.call(entry, std::vector{argument}));
  return getAll(results.front());
}

static void expectThatNextForwardWorks(Context &context, int rank) {
  Result<std::vector<double>> rows = call(context, 0, {rank, 7, 1});
  ASSERT_THAT(rows, Succeeds());
  EXPECT_THAT(*rows, ElementsAre(rank & 2, rank | 1));
  EXPECT_EQ(context.getTraffic().lengths, 1);
}

TEST(Plan, EachForwardGathersAfresh) {
  runOnContexts(makeProgram(), [](Context &context, int rank) {
    // The first rank of each group holds 5 rows every time.
    for (int64_t total : {9, 10, 9})
      EXPECT_THAT(*call(context, 0, {rank % 2 ? total - 5 : 5, total, 1}),
                  ElementsAre(5, total - 5));
  });
}

TEST(Plan, DisagreementInOneGroupIsOneVerdictOnAllRanks) {
  runOnContexts(makeProgram(), [](Context &context, int rank) {
    EXPECT_EQ(call(context, 0, {1, rank == 3 ? 20 : 19, 1}).status().message(),
              "the ranks disagree on the total: 19 on rank 2; 20 on rank 3");
    expectThatNextForwardWorks(context, rank);
  });
}

TEST(Plan, OtherGroupsMayHaveOtherValues) {
  runOnContexts(makeProgram(), [](Context &context, int rank) {
    EXPECT_THAT(call(context, 0, {1, rank / 2, 1}), Succeeds());
  });
}

TEST(Plan, DisabledItemIsNotCompared) {
  runOnContexts(makeProgram(), [](Context &context, int rank) {
    EXPECT_THAT(call(context, 0, {1, rank, 0}), Succeeds());
  });
}

TEST(Plan, RankWithBadArgumentsJoinsToSaySo) {
  runOnContexts(makeProgram(), [](Context &context, int rank) {
    EXPECT_EQ(call(context, 0, Shape(rank == 1 ? 2 : 3)).status().message(),
              "rank 1: argument 'values' has shape [2], expected [3]");
    expectThatNextForwardWorks(context, rank);
  });
}

TEST(Plan, EntriesWithDifferentPlansStillMeet) {
  runOnContexts(makeProgram(), [](Context &context, int rank) {
    EXPECT_THAT(call(context, rank == 2, {1, 1, 1}),
                FailsWith("'rows' on ranks 0, 1, 3; 'unwell' on rank 2"));
    expectThatNextForwardWorks(context, rank);
  });
}

TEST(Context, FailureAfterThePlanPoisonsEveryRank) {
  runOnContexts(makeProgram(), [](Context &context, int) {
    Status status = call(context, 1, {1, 1, 1}).status();
    EXPECT_THAT(status, FailsWith("the check: rank 3 is unwell"));
    EXPECT_TRUE(context.isPoisoned());
    EXPECT_THAT(call(context, 0, {1, 1, 1}), FailsWith("an earlier forward"));
    EXPECT_EQ(context.getTraffic().lengths, 0);
  });
}

TEST(Context, RanksMustLoadOneProgram) {
  runOnRanks(4, [](Communicator &ranks) {
    Program program = makeProgram();
    program.manifest.fingerprint = ranks.getRank() == 0 ? "aa" : "bb";
    CpuDevice device(1);
    EXPECT_THAT(Context::create(program, {}, ranks, device, {Seconds(60)}),
                FailsWith("different programs"));
  });
}

TEST(Context, MeshMustHaveTheLaunchedSize) {
  SoloCommunicator solo;
  CpuDevice device(1);
  EXPECT_THAT(Context::create(makeProgram(), {}, solo, device, {Seconds(60)}),
              FailsWith("has size 4, but the number of launched ranks is 1"));
}
