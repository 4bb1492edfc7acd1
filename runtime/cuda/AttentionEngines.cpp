//===- AttentionEngines.cpp - Choosing cuDNN or our kernels ---------------===//

#include "core/Arguments.h"
#include "core/Scalars.h"
#include "cuda/CudaDevice.h"

#include <cmath>
#include <random>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

/// Returns a tensor on `device` with numbers from -2 to 2.
static Result<Tensor> drawTensor(Device &device, Scratch &scratch, DType dtype,
                                 const Shape &sizes,
                                 std::minstd_rand &generator) {
  SEQPAR_LET(tensor, scratch.allocate(dtype, sizes));
  std::vector<float> numbers(tensor.getNumElements());
  std::uniform_real_distribution<float> uniform(-2, 2);
  for (float &number : numbers)
    number = uniform(generator);
  SEQPAR_LET(copy, device.upload(std::as_writable_bytes(std::span(numbers))));
  SEQPAR_TRY(
      device.copy(Tensor::contiguous(copy.get(), DType::F32, sizes), tensor));
  return std::move(tensor);
}

static Result<float> getLargestDifference(Device &device, const Tensor &a,
                                          const Tensor &b) {
  SEQPAR_LET(held, downloadAll(device, {a, b}));
  auto read = [&](size_t which, int64_t i) {
    std::byte *element = held.tensors[which].at(i);
    return a.dtype == DType::F16
               ? static_cast<float>(*reinterpret_cast<Float16 *>(element))
               : static_cast<float>(*reinterpret_cast<BFloat16 *>(element));
  };
  float largest = 0;
  for (int64_t i = 0; i < a.getNumElements() && !std::isnan(largest); ++i)
    largest = std::max(std::abs(read(0, i) - read(1, i)), largest);
  return largest;
}

/// Runs both engines on a small attention with the dtype and head sizes of
/// `like`.
Status CudaDevice::compareEngines(const Attention &like) {
  DType dtype = like.query.dtype;
  int64_t keyChannels = like.key.sizes[Attention::Channels];
  int64_t valueChannels = like.value.sizes[Attention::Channels];
  // Ragged last tiles, grouped heads and a batch are where engines go wrong.
  constexpr int64_t batch = 2, queries = 19, keys = 133, heads = 4,
                    keyHeads = 2;
  Scratch scratch(memory);
  std::minstd_rand generator(1); // NOLINT(*-random-generator-seed): repeatable.
  auto draw = [&](int64_t rows, int64_t count, int64_t channels) {
    return drawTensor(*this, scratch, dtype, {batch, rows, count, channels},
                      generator);
  };
  SEQPAR_LET(query, draw(queries, heads, keyChannels));
  SEQPAR_LET(key, draw(keys, keyHeads, keyChannels));
  SEQPAR_LET(value, draw(keys, keyHeads, valueChannels));
  SEQPAR_LET(ours, draw(queries, heads, valueChannels));
  SEQPAR_LET(theirs, draw(queries, heads, valueChannels));
  Attention probe{query, key, value, ours,
                  1.5F / std::sqrt(static_cast<float>(keyChannels))};
  probe.headsPerKey = heads / keyHeads;
  SEQPAR_TRY(attendWithOwnKernels(probe));
  probe.output = theirs;
  SEQPAR_LET(refusal, cudnn.run(compute, memory, probe));
  if (!refusal.empty())
    return failure(refusal);

  SEQPAR_LET(difference, getLargestDifference(*this, ours, theirs));
  // A few units in the last place of results below 2.
  float tolerance = dtype == DType::F16 ? 0x1p-8F : 0x1p-5F;
  if (difference <= tolerance)
    return success();
  return failure("its result differs from that of our kernel by ", difference);
}

Result<std::string> CudaDevice::tryCudnn(const Attention &attention) {
  if (const char *obstacle = findCudnnObstacle(attention))
    return std::string(obstacle);
  auto [verdict, isFirst] = cudnnVerdicts.try_emplace(
      {attention.query.dtype, attention.key.sizes[Attention::Channels],
       attention.value.sizes[Attention::Channels]});
  if (isFirst) {
    // On a stream of its own, the check does not wait for the forward's work.
    SEQPAR_LET(side, open({.localRank = ordinal}));
    verdict->second =
        side->compareEngines(attention).within("cuDNN failed its check");
    if (verdict->second.failed() && options.warn &&
        options.engine != AttentionEngine::Cudnn)
      options.warn(verdict->second.message() +
                   "; using our own attention kernel");
  }
  if (verdict->second.failed())
    return verdict->second.message();
  return cudnn.run(compute, memory, attention);
}

Status CudaDevice::attend(const Attention &attention,
                          const std::function<void()> &) {
  if (options.engine != AttentionEngine::Own) {
    SEQPAR_LET(refusal, tryCudnn(attention));
    if (refusal.empty())
      return success();
    if (options.engine == AttentionEngine::Cudnn)
      return failure("cuDNN was asked for, but cannot take this attention: ",
                     refusal);
  }
  return attendWithOwnKernels(attention);
}
