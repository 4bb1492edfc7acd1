//===- ContextTest.cpp - Plans, verdicts and failure ----------------------===//
//
// The entries here are written by hand against the C ABI.
//
//===----------------------------------------------------------------------===//

#include "Support.h"
#include "ThreadRanks.h"
#include "core/program/PlainCalls.h"

#include <thread>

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
  Parameters none;
  SEQPAR_LET(results, context.call(entry, std::vector{argument}, none));
  return getAll(results.tensors.front());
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
    EXPECT_THAT(call(context, 0, {1, 1, 1}), FailsWith("an earlier forward"));
    EXPECT_EQ(context.getTraffic().lengths, 0);
  });
}

static Result<std::unique_ptr<Context>>
load(Instance &instance, Result<Program> program, std::string model = {}) {
  return Context::create(instance, std::move(program),
                         {.timeout = Seconds(60), .model = std::move(model)});
}

TEST(Context, RanksMustLoadOneProgram) {
  runOnInstances(4, [](Instance &instance) {
    Program program = makeProgram();
    program.manifest.fingerprint = instance.getRank() == 0 ? "aa" : "bb";
    EXPECT_THAT(load(instance, program),
                FailsWith("loaded different programs"));
    EXPECT_THAT(load(instance, instance.getRank() == 2 ? failure("no file")
                                                       : Result(program)),
                FailsWith("rank 2: no file"));
    expectThatNextForwardWorks(**load(instance, makeProgram()),
                               instance.getRank());
  });
}

TEST(Context, MeshMustHaveTheLaunchedSize) {
  runOnInstances(1, [](Instance &instance) {
    EXPECT_THAT(load(instance, makeProgram()),
                FailsWith("has size 4, but the number of launched ranks is 1"));
  });
}

TEST(Instance, RanksThatCallTwinsGetOneVerdict) {
  runOnInstances(4, [](Instance &instance) {
    auto first = load(instance, makeProgram());
    auto second = load(instance, makeProgram());
    int rank = instance.getRank();
    EXPECT_EQ(
        call(rank == 1 ? **second : **first, 0, {1, 1, 1}).status().message(),
        "the ranks called different models: model 1 on ranks 0, 2, 3; "
        "model 2 on rank 1");
    EXPECT_FALSE(instance.didProgramsDiffer());
    expectThatNextForwardWorks(**second, rank);
  });
}

TEST(Instance, ProgramsWithPlansOfOtherSizesMeet) {
  runOnInstances(4, [](Instance &instance) {
    Program wide = makeProgram();
    wide.manifest.fingerprint = "wide";
    wide.manifest.firstPlanItems = 40;
    auto first = load(instance, makeProgram(), "the model");
    auto second = load(instance, wide, "the model");
    int rank = instance.getRank();
    EXPECT_THAT(call(rank == 1 ? **second : **first, 0, {1, 1, 1}),
                FailsWith("the ranks called different programs"));
    EXPECT_TRUE(instance.didProgramsDiffer());
    expectThatNextForwardWorks(**first, rank);
  });
}

TEST(Instance, CallsMeetLoadsAndPlainPlans) {
  runOnInstances(4, [](Instance &instance) {
    auto context = load(instance, makeProgram());
    Result<PlainCalls> plain = PlainCalls::create(instance, 2, 2, Seconds(60));
    int rank = instance.getRank();
    EXPECT_THAT(
        rank == 0 ? load(instance, makeProgram()).status()
                  : call(**context, 0, {1, 1, 1}).status(),
        FailsWith("out of step: loaded model 3 on rank 0; called model 1"));
    EXPECT_THAT(rank == 0 ? plain->plan({1, 1}).status()
                          : call(**context, 0, {1, 1, 1}).status(),
                FailsWith("different models: plain calls on the mesh"));
    expectThatNextForwardWorks(**context, rank);
  });
}

static SeqparStatus gatherWithoutPlan(SeqparForward *forward,
                                      const SeqparTensor *) {
  SeqparLengths unused = nullptr;
  return seqparGatherLengths(forward, "the gather", wholeMesh, 0, &unused);
}

TEST(Instance, TwinsWithoutPlansMeetToo) {
  runOnInstances(4, [](Instance &instance) {
    Program program = makeProgram();
    program.manifest.entries[0].beginsWithPlan = false;
    program.entries[0] = gatherWithoutPlan;
    auto first = load(instance, program);
    auto second = load(instance, program);
    EXPECT_THAT(
        call(instance.getRank() == 1 ? **second : **first, 0, {1, 1, 1}),
        FailsWith("different models"));
  });
}

TEST(Instance, FailureOfOneProgramEndsAll) {
  runOnInstances(4, [](Instance &instance) {
    auto first = load(instance, makeProgram());
    auto second = load(instance, makeProgram());
    EXPECT_THAT(call(**first, 1, {1, 1, 1}), FailsWith("rank 3 is unwell"));
    EXPECT_TRUE(instance.isPoisoned());
    EXPECT_THAT(call(**second, 0, {1, 1, 1}), FailsWith("beyond recovery"));
  });
}

/// Rank 3 fails after the plan, while the others compute without end.
static SeqparStatus computeUntilStopped(SeqparForward *forward,
                                        const SeqparTensor *) {
  if (seqparPlan(forward, "the plan", wholeMesh, 1, 0, nullptr, nullptr))
    return SeqparFailure;
  if (seqparGroupRank(forward, wholeMesh) == 3)
    return seqparFail(forward, "the check", "it is unwell", 0, nullptr);
  SeqparKernel rest = [](SeqparForward *, int64_t, int64_t,
                         const void *) -> SeqparStatus {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return SeqparSuccess;
  };
  for (int i = 0; i < 60000; ++i)
    if (seqparRunKernel(forward, "a kernel", rest, 1, 1, nullptr))
      return SeqparFailure;
  return seqparFail(forward, "the end", "no one stopped it", 0, nullptr);
}

TEST(Instance, RankThatComputesHearsOfAFailure) {
  Program program = makeProgram();
  program.entries[0] = computeUntilStopped;
  runOnContexts(program, [](Context &context, int) {
    EXPECT_THAT(call(context, 0, {1, 1, 1}), FailsWith("it is unwell"));
  });
}

TEST(Instance, ResultsBelongToTheCaller) {
  runOnContexts(makeProgram(), [](Context &context, int) {
    Parameters none;
    std::vector<HeldTensors> results;
    for (int64_t rows : {1, 2, 3}) {
      Shape values{rows, 0, 0};
      std::vector arguments{Tensor::contiguous(values.data(), DType::I64, {3})};
      results.push_back(*context.call(0, arguments, none));
    }
    for (int rows : {1, 2, 3})
      EXPECT_THAT(getAll(results[rows - 1].tensors[0]),
                  ElementsAre(rows, rows));
  });
}
