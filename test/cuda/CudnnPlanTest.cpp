//===- CudnnPlanTest.cpp - Real cuDNN plans, for an absent H100 -----------===//

#include "../runtime/Support.h"
#include "cuda/Cudnn.h"

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

static constexpr std::string_view h100 = R"({
  "deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "driverVer": 13000,
  "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0, "supportCoopLaunch": 1,
  "multiProcessorCount": 132, "warpSize": 32, "l2CacheSize": 52428800,
  "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,
  "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64],
  "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "maxCtasPerSM": 32,
  "regsPerBlock": 65536, "maxRegistersPerSM": 65536,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448,
  "reservedSharedMemoryPerBlock": 1024, "totalGlobalMem": 85017493504
})";

static Descriptor describeDevice() {
  cudnnBackendDescriptor_t device = nullptr;
  EXPECT_EQ(cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR,
                                         &device),
            CUDNN_STATUS_SUCCESS);
  EXPECT_EQ(cudnnBackendSetAttribute(device,
                                     CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                     CUDNN_TYPE_CHAR, h100.size(), h100.data()),
            CUDNN_STATUS_SUCCESS);
  EXPECT_EQ(cudnnBackendFinalize(device), CUDNN_STATUS_SUCCESS);
  return Descriptor(device);
}

static Attention describe(DType dtype, const Shape &ofQuery,
                          const Shape &ofKey) {
  Tensor query = Tensor::contiguous(nullptr, dtype, ofQuery);
  Tensor key = Tensor::contiguous(nullptr, dtype, ofKey);
  Attention attention{query, key, key, query, 0.1F};
  attention.headsPerKey = ofQuery[2] / ofKey[2];
  return attention;
}

/// The description names the engine that was chosen.
static std::string plan(const Attention &attention) {
  EXPECT_STREQ(findCudnnObstacle(attention), nullptr);
  Descriptor device = describeDevice();
  Result<CudnnPlan> built = CudnnPlan::build(attention, nullptr, device.get());
  if (built.failed())
    return built.status().message();
  int64_t size = 0;
  cudnnBackendGetAttribute(built->get(),
                           CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                           CUDNN_TYPE_CHAR, 0, &size, nullptr);
  std::string text(size, ' ');
  cudnnBackendGetAttribute(built->get(),
                           CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                           CUDNN_TYPE_CHAR, size, &size, text.data());
  size_t name = text.find("cudnn_generated");
  return name == std::string::npos
             ? text.substr(0, 2000)
             : text.substr(name, text.find('"', name) - name);
}

static auto isForHopper() { return testing::HasSubstr("sm90"); }

TEST(CudnnPlan, BuildsForMiniMaxH3) {
  // All 56 heads, and the share of one rank in eight.
  for (int64_t heads : {56, 7}) {
    Shape sizes{1, 37760, heads, 128};
    EXPECT_THAT(plan(describe(DType::BF16, sizes, sizes)), isForHopper());
  }
}

TEST(CudnnPlan, BuildsForTheCheckOnFirstUse) {
  EXPECT_THAT(plan(describe(DType::F16, {2, 19, 4, 64}, {2, 133, 2, 64})),
              isForHopper());
}

TEST(CudnnPlan, BuildsForOtherLayouts) {
  for (size_t swapped : {0, 2}) {
    Attention attention = describe(DType::BF16, {3, 3, 3, 40}, {3, 3, 3, 40});
    for (Tensor *tensor : {&attention.query, &attention.key, &attention.value,
                           &attention.output})
      *tensor = swapDims(*tensor, 1, swapped);
    EXPECT_THAT(plan(attention), isForHopper());
  }
}
