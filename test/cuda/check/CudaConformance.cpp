//===- CudaConformance.cpp - The suite on CUDA and NCCL -------------------===//

#include "../../runtime/PlainAttention.h"
#include "../../runtime/conformance/Conformance.h"
#include "Ranks.h"

#include <bit>
#include <nccl.h>

using namespace seqpar;
using namespace seqpar::runtime;

std::vector<std::string> runtime::getVariants() {
  return {"OwnKernels", "CudnnWhereItFits", "Hopper"};
}

static std::shared_ptr<Device>
getDevice(const std::shared_ptr<cuda::Backend> &backend) {
  return {backend, &backend->getDevice()};
}

namespace {
struct Opened {
  cuda::Backend *backend;
  cuda::AttentionEngine engine;
};
} // namespace

static std::map<const Device *, Opened> &getOpened() {
  static std::map<const Device *, Opened> opened;
  return opened;
}

std::shared_ptr<Device> runtime::openDevice(const std::string &variant) {
  using enum cuda::AttentionEngine;
  auto engine = variant == "CudnnWhereItFits" ? Automatic
                : variant == "Hopper"         ? Hopper
                                              : Own;
  std::shared_ptr<cuda::Backend> backend = openGpu({.engine = engine});
  getOpened()[&backend->getDevice()] = {backend.get(), engine};
  return getDevice(backend);
}

void runtime::expectEngine(Device &device, const Attention &attention,
                           GpuEngine best) {
  auto [backend, engine] = getOpened().at(&device);
  cuda::AttentionCounts counts = orExit(backend->takeAttentionCounts());
  std::vector<std::string> used;
  if (counts.cudnn != 0)
    used.emplace_back(counts.wasCudnnCorrected ? "corrected cuDNN" : "cuDNN");
  if (counts.hopper != 0)
    used.emplace_back("Hopper");
  if (counts.tensorCores != 0)
    used.emplace_back("tensor cores");
  if (counts.fma != 0)
    used.emplace_back("FMA");
  constexpr std::array names{"cuDNN", "corrected cuDNN", "tensor cores", "FMA"};
  if (engine != cuda::AttentionEngine::Automatic)
    best = std::max(best, GpuEngine::TensorCores);
  bool isForHopper =
      engine == cuda::AttentionEngine::Hopper && best != GpuEngine::Fma &&
      !attention.masks.hasTables() &&
      (attention.key.sizes[0] == 1 || attention.key.strides[0] != 0) &&
      std::max(attention.key.sizes[3], attention.value.sizes[3]) <= 128;
  EXPECT_EQ(join(used),
            isForHopper ? "Hopper" : names[static_cast<size_t>(best)]);
}

Rank runtime::openRank() {
  std::shared_ptr<cuda::Backend> backend = openGpu();
  return {getDevice(backend), orExit(backend->connect(meet(*backend)))};
}

TEST(Nccl, WorksOnTheCommunicatorAndStreamOfTheCaller) {
  cuda::NcclOptions meeting = meet(*openGpu());
  ncclComm_t given = nullptr;
  ncclConfig_t blocking = NCCL_CONFIG_INITIALIZER;
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0),
            cudaSuccess);
  ASSERT_EQ(ncclCommInitRankConfig(&given, meeting.numRanks,
                                   std::bit_cast<ncclUniqueId>(meeting.id),
                                   meeting.rank, &blocking),
            ncclSuccess);
  {
    std::shared_ptr<cuda::Backend> backend = openGpu({.stream = stream});
    auto ranks = orExit(
        backend->connect({.communicator = given, .timeout = meeting.timeout}));
    EXPECT_EQ(ranks->getRank(), meeting.rank);
    EXPECT_EQ(
        orExit(ranks->allGather(getWorld(*ranks), Shape{7}, meeting.timeout)),
        std::vector<int64_t>(meeting.numRanks, 7));
    EXPECT_THAT(ranks->shareFaults(meeting.timeout), Succeeds());
    EXPECT_THAT(backend->getDevice().synchronize(), Succeeds());
    ranks->abort("which must leave the caller's communicator alone");
  }
  EXPECT_EQ(ncclCommDestroy(given), ncclSuccess);
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST(Nccl, FaultOfOneRankFailsAll) {
  Rank rank = openRank();
  Problem problem({.queries = 1, .keys = 1});
  problem.setDocuments({0, getRankNumber() == 0 ? 2 : 1});
  Mirrors mirrors(*rank.device);
  ASSERT_THAT(attend(*rank.device, mirrors.add(problem.attention)), Succeeds());
  ASSERT_THAT(rank.communicator->shareFaults(Seconds(120)), Succeeds());
  EXPECT_THAT(rank.device->synchronize(),
              FailsWith(getRankNumber() == 0
                            ? "they end at 2"
                            : "a kernel of another rank failed"));
}

TEST(Nccl, DeadlineFreesAThreadThatIsBlockedInAFullQueue) {
  if (countRanks() == 1)
    GTEST_SKIP() << "one rank has no one to wait for";
  Rank rank = openRank();
  Rank spare = openRank();
  Group world = getWorld(*rank.communicator);
  OwnedTensor word(DType::I64, {2});
  Mirrors mirrors(*rank.device);
  std::span<std::byte> bytes = mirrors.add(word).getBytes();
  Transfer hop{bytes.first(8), bytes.last(8)};
  // The first hop also connects the ranks, for which the host would wait.
  for (int turn = 0; turn < (world.place == 0 ? 2 : 1); ++turn) {
    rank.device->setSite("the lonely hop");
    ASSERT_THAT(rank.communicator->startShift(world, hop,
                                              Seconds(turn == 0 ? 120 : 0.5)),
                Succeeds());
    ASSERT_THAT(rank.communicator->finishShift(), Succeeds());
    for (int i = 0; turn == 1 && i < 5000; ++i)
      ASSERT_THAT(
          rank.device->store(std::as_bytes(std::span(&i, 1)), bytes.data()),
          Succeeds());
    if (turn == 0)
      ASSERT_THAT(rank.device->synchronize(), Succeeds());
    else
      EXPECT_THAT(
          rank.device->synchronize(),
          FailsWith("0.5 s waiting for the group all ranks in the lonely hop"));
  }
  EXPECT_THAT(spare.communicator->allGather(world, Shape{1}, Seconds(120)),
              Succeeds());
}

TEST(CudnnAttention, TakesEachLayoutAndSaysWhatItCannot) {
  auto device = viewFromHost(
      getDevice(openGpu({.engine = cuda::AttentionEngine::Cudnn})));
  for (size_t swapped : {0, 1, 2}) {
    std::vector<OwnedTensor> storage;
    auto make = [&](Shape sizes) {
      std::swap(sizes[1], sizes[swapped]);
      return swapDims(
          storage.emplace_back(makeRandom(DType::F16, sizes, storage.size())),
          1, swapped);
    };
    Attention attention{make({2, 33, 4, 64}), make({2, 70, 2, 64}),
                        make({2, 70, 2, 64}), make({2, 33, 4, 64}), 0.1F};
    ASSERT_THAT(attend(*device, attention), Succeeds());
    EXPECT_THAT(getAll(attention.output),
                testing::Pointwise(testing::DoubleNear(0x1p-9),
                                   attendPlainly(attention)));
  }
  EXPECT_THAT(attend(*device, Problem({.queries = 2, .keys = 2}).attention),
              FailsWith("it is in f32"));
  EXPECT_THAT(
      attend(*device, Problem({.queries = 2, .keys = 0}, DType::F16).attention),
      FailsWith("an operand is empty"));
  EXPECT_THAT(
      attend(*device,
             Problem({.queries = 2, .keys = 2, .channels = 100}, DType::F16)
                 .attention),
      FailsWith("multiples of 16 bytes"));
  EXPECT_THAT(
      attend(*device, Problem({.queries = 2, .keys = 1}, DType::F16).attention),
      FailsWith("it has a single key"));
  Problem packed({.queries = 4, .keys = 4}, DType::F16);
  packed.setDocuments({0, 2, 4});
  EXPECT_THAT(attend(*device, packed.attention), FailsWith("it has documents"));
}

TEST(Copy, SourceOfAnUploadIsFreeOnReturn) {
  std::shared_ptr<Device> device = openDevice();
  std::vector<std::byte> source(1 << 20, std::byte{7});
  Memory copy = orExit(device->upload(source));
  std::ranges::fill(source, std::byte{0});
  Memory back = orExit(device->download({copy.get(), source.size()}));
  EXPECT_EQ(std::count(back.get(), back.get() + source.size(), std::byte{7}),
            std::ssize(source));
}

int main(int argc, char **argv) {
  return runOnGpus(
      [&] { return runConformanceSuite(argc, argv, getRankNumber()); });
}
