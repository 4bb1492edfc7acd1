//===- CudnnCheck.cpp - Comparing cuDNN with our kernel -------------------===//
//
// cuDNN generates its kernels at run time, for a version and a GPU that we may
// never have seen. So each kind of graph first runs on a small random input.
// That also puts its kernel in the cache, where the real call finds it.
//
//===----------------------------------------------------------------------===//

#include "core/base/Scalars.h"
#include "cuda/CudaDevice.h"

#include <cmath>
#include <random>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

// Ragged last tiles, grouped heads and a batch are where engines go wrong.
static constexpr int64_t batch = 2, queries = 83, keys = 133, heads = 4,
                         keyHeads = 2;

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

/// Returns a key mask that hides the end of the last sample, from a key on that
/// a causal mask would show to some queries.
static Result<Memory> uploadPadding(Device &device) {
  constexpr int64_t padding = keys - queries + 13;
  std::vector<std::byte> mask(batch * keys, std::byte{1});
  std::fill(mask.end() - padding, mask.end(), std::byte{0});
  return device.upload(mask);
}

/// Both tensors are contiguous.
static Status expectNear(Device &device, const Tensor &ours,
                         const Tensor &theirs, double tolerance) {
  SEQPAR_LET(first, device.download(ours.getBytes()));
  SEQPAR_LET(second, device.download(theirs.getBytes()));
  ElementReader read = getElementReader(ours.dtype);
  AnyNumber largest = 0;
  for (int64_t i = 0; i < ours.getNumElements() && !std::isnan(largest); ++i)
    largest = std::max(std::abs(read(first.get(), i) - read(second.get(), i)),
                       largest);
  if (largest <= tolerance)
    return success();
  return failure("its result differs from that of our kernel by ", largest);
}

static std::string describe(const CudnnKind &kind) {
  return concat(
      kind.isBFloat ? "bf16" : "f16", " with heads of ", kind.keyChannels,
      kind.isCausal ? ", causal" : "",
      kind.hasLeftBound || kind.hasRightBound != kind.isCausal ? ", a window"
                                                               : "",
      kind.biasBroadcast ? ", a bias" : "", kind.hasLengths ? ", padded" : "",
      kind.hasLogSumExp && !mayHaveEmptyRows(kind) ? ", in a ring" : "");
}

Status CudaDevice::compareEngines(CudnnEngine &engine, const CudnnKind &kind) {
  DType dtype = kind.isBFloat ? DType::BF16 : DType::F16;
  Scratch scratch(memory);
  std::minstd_rand generator(1); // NOLINT(*-random-generator-seed): repeatable.
  auto draw = [&](DType type, int64_t rows, int64_t count, int64_t channels) {
    return drawTensor(*this, scratch, type, {batch, rows, count, channels},
                      generator);
  };
  SEQPAR_LET(query, draw(dtype, queries, heads, kind.keyChannels));
  SEQPAR_LET(key, draw(dtype, keys, keyHeads, kind.keyChannels));
  SEQPAR_LET(value, draw(dtype, keys, keyHeads, kind.valueChannels));
  SEQPAR_LET(padding, uploadPadding(*this));
  Attention ours{query,
                 key,
                 value,
                 {},
                 1.5F / std::sqrt(static_cast<float>(kind.keyChannels))};
  ours.headsPerKey = heads / keyHeads;
  ours.masks.isCausal = kind.isCausal;
  // Each query still sees a key before the padding.
  ours.masks.window = {kind.hasLeftBound ? 37 : noBound,
                       kind.hasRightBound ? 9 : noBound};
  if (const auto &isBroadcast = kind.biasBroadcast) {
    Shape sizes{batch, heads, queries, (keys + 7) / 8 * 8};
    for (size_t dim = 0; dim < isBroadcast->size(); ++dim)
      sizes[dim] = (*isBroadcast)[dim] ? 1 : sizes[dim];
    SEQPAR_LET(bias, drawTensor(*this, scratch, dtype, sizes, generator));
    ours.masks.bias = bias.slice(3, 0, keys);
  }
  if (kind.hasLengths)
    ours.masks.keys =
        Tensor::contiguous(padding.get(), DType::Bool, {batch, keys});
  Attention theirs = ours;
  for (Attention *attention : {&ours, &theirs}) {
    // Different numbers, so that an output that is not written shows.
    SEQPAR_LET(output, draw(kind.hasLogSumExp ? DType::F32 : dtype, queries,
                            heads, kind.valueChannels));
    attention->output = output;
    if (!kind.hasLogSumExp)
      continue;
    SEQPAR_LET(sums, scratch.allocate(DType::F64, {batch, queries, heads}));
    attention->logSumExp = sums;
  }

  SEQPAR_LET(refusal, attendWithCudnn(engine, theirs));
  if (!refusal.empty())
    return failure(refusal);
  SEQPAR_TRY(attendWithOwnKernels(ours));
  SEQPAR_LET(counts, takeAttentionCounts());
  // Our kernel would then be compared with itself.
  if (counts.wasCudnnCorrected)
    return failure(describe(kind), ": its result is not finite");
  // A few units in the last place of results below 2.
  SEQPAR_TRY(expectNear(*this, ours.output, theirs.output,
                        kind.isBFloat ? 0x1p-5 : 0x1p-8)
                 .within(describe(kind)));
  if (!kind.hasLogSumExp)
    return success();
  return expectNear(*this, *ours.logSumExp, *theirs.logSumExp, 0x1p-8)
      .within(describe(kind));
}
