//===- HopperEngine.cpp - The host's part of the Hopper kernel ------------===//

#include "cuda/HopperEngine.h"

#include <algorithm>
#include <bit>
#include <cudaTypedefs.h>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

/// The build makes this from the fat binary of `kernels/hopper`.
extern "C" const unsigned long long seqparHopperKernels[]; // NOLINT(*-c-arrays)

/// The driver's documentation leaves open whether it takes a stride of zero.
static bool fitsTensorMap(const Tensor &operand) {
  for (size_t dim = 0; dim < Attention::Channels; ++dim)
    if (int64_t stride = operand.strides[dim];
        operand.sizes[dim] > 1 && (stride <= 0 || stride >= int64_t{1} << 39))
      return false;
  return operand.sizes.back() > 0 && operand.sizes.back() <= 128;
}

bool cuda::fitsHopper(const Attention &attention) {
  return !attention.masks.hasTables() &&
         countTasks(attention, groupQueries) <= INT32_MAX &&
         attention.headsPerKey <= INT32_MAX && fitsTensorMap(attention.query) &&
         fitsTensorMap(attention.key) && fitsTensorMap(attention.value);
}

Result<HopperEngine> HopperEngine::load(int ordinal, Stream &stream) {
  HopperEngine engine;
  SEQPAR_TRY(check(cudaDeviceGetAttribute(
      &engine.multiprocessors, cudaDevAttrMultiProcessorCount, ordinal)));
  // Found through the runtime, so that nothing links to the driver.
  cudaDriverEntryPointQueryResult found{};
  SEQPAR_TRY(check(
      cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &engine.encode,
                                       12000, cudaEnableDefault, &found)));
  if (found != cudaDriverEntryPointSuccess)
    return failure("the driver lacks cuTensorMapEncodeTiled");
  SEQPAR_LET(kernels, KernelLibrary::load(seqparHopperKernels));
  engine.kernels = std::move(kernels);
  SEQPAR_LET(counter, stream.allocate(sizeof(uint32_t), stream.get()));
  engine.counter = std::move(counter);
  SEQPAR_TRY(check(cudaMemsetAsync(engine.counter.get(), 0, sizeof(uint32_t),
                                   stream.get())));
  return engine;
}

Result<TensorMap> HopperEngine::describe(const Tensor &operand,
                                         int boxRows) const {
  constexpr std::array outer{Attention::Rows, Attention::Heads,
                             Attention::Batch};
  std::array<cuuint64_t, 4> sizes{
      static_cast<cuuint64_t>(operand.sizes.back())};
  std::array<cuuint64_t, 3> strides{};
  for (size_t i = 0; i < outer.size(); ++i) {
    sizes[i + 1] = operand.sizes[outer[i]];
    // A dimension of size 1 may come with any stride, but the driver checks it.
    strides[i] = sizes[i + 1] == 1 ? 16 : 2 * operand.strides[outer[i]];
  }
  std::array<cuuint32_t, 4> box{slabChannels, static_cast<cuuint32_t>(boxRows),
                                1, 1};
  std::array<cuuint32_t, 4> steps{1, 1, 1, 1};
  CUtensorMap map;
  CUresult code = reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, sizes.size(), operand.data,
      sizes.data(), strides.data(), box.data(), steps.data(),
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (code != CUDA_SUCCESS)
    return failure("the driver refused a tensor map of [", join(operand.sizes),
                   "] with the strides [", join(operand.strides),
                   "], with code ", static_cast<int>(code));
  return std::bit_cast<TensorMap>(map);
}

template <int Channels>
Status HopperEngine::launchFor(Stream &stream, const Attention &attention,
                               const AttentionParameters &flat) {
  using Tiling = HopperTiling<Channels>;
  HopperParameters parameters{};
  parameters.attention = flat;
  parameters.counter = reinterpret_cast<uint32_t *>(counter.get());
  parameters.tasks = countTasks(attention, Tiling::queries);
  if (parameters.tasks != 0 && flat.keys != 0) {
    SEQPAR_LET(query, describe(attention.query, Tiling::queries));
    SEQPAR_LET(key, describe(attention.key, Tiling::keys));
    SEQPAR_LET(value, describe(attention.value, Tiling::keys));
    parameters.query = query;
    parameters.key = key;
    parameters.value = value;
  }
  return kernels.launchWith(
      stream, concat("attendHopper", getName(flat.inputType), "x", Channels),
      {std::min<int64_t>(parameters.tasks, multiprocessors), Tiling::threads,
       Tiling::sharedBytes},
      parameters);
}

Status HopperEngine::launch(Stream &stream, const Attention &attention,
                            const AttentionParameters &flat) {
  return std::max(flat.keyChannels, flat.valueChannels) <= 64
             ? launchFor<64>(stream, attention, flat)
             : launchFor<128>(stream, attention, flat);
}
