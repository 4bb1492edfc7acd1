//===- AttentionKernels.cpp - Launching our attention kernels -------------===//
//
// Operands of 16 bits with aligned rows go to a tensor-core kernel, and all
// others to the FMA kernel. Tensor cores multiply whole tiles, so a hidden
// value still meets its weight of zero, and spoils the row if it is not finite.
// Under masks that go by position, they therefore mark the queries that came
// out as NaN, and leave them unwritten. The FMA kernel follows, and computes
// only those. The marks stay on the device, so the host never waits.
//
//===----------------------------------------------------------------------===//

#include "core/base/Strides.h"
#include "cuda/CudaDevice.h"

#include <numbers>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

static View getView(const Tensor &tensor) {
  Shape strides = tensor.strides;
  strides.resize(4);
  return {tensor.data, strides[0], strides[1], strides[2], strides[3]};
}

static AttentionParameters flatten(const Attention &attention) {
  AttentionParameters p{};
  p.query = getView(attention.query);
  p.key = getView(attention.key);
  p.value = getView(attention.value);
  p.output = getView(attention.output);
  if (attention.earlier) {
    p.earlierOutput = getView(attention.earlier->output);
    p.earlierLogSumExp = getView(attention.earlier->logSumExp);
  }
  if (attention.logSumExp)
    p.logSumExp = getView(*attention.logSumExp);
  if (attention.masks.keys)
    p.keyMask = getView(*attention.masks.keys);
  p.positions = attention.getPositionMasks();
  p.tables = attention.getTables();
  p.queries = attention.query.sizes[Attention::Rows];
  p.keys = attention.key.sizes[Attention::Rows];
  p.heads = attention.query.sizes[Attention::Heads];
  p.firstQuery = attention.firstQuery;
  p.firstKey = attention.firstKey;
  p.headPhase = attention.firstHead % attention.headsPerKey;
  p.headsPerKey = attention.headsPerKey;
  p.keyChannels =
      static_cast<int32_t>(attention.key.sizes[Attention::Channels]);
  p.valueChannels =
      static_cast<int32_t>(attention.value.sizes[Attention::Channels]);
  p.scale = attention.scale * std::numbers::log2e_v<float>;
  p.inputType = attention.query.dtype;
  p.outputType = attention.output.dtype;
  return p;
}

template <int Channels>
static std::pair<std::string, Grid> getMmaLaunch(const Attention &attention) {
  auto describe = [&](auto tiling, const char *stem) {
    return std::pair(
        concat(stem, getName(attention.query.dtype), "x", Channels),
        Grid{countTasks(attention, tiling.queries), tiling.threads,
             tiling.sharedBytes});
  };
  return attention.masks.hasTables()
             ? describe(MmaTiling<Channels, true>(), "attendMmaWithTables")
             : describe(MmaTiling<Channels>(), "attendMma");
}

static bool fitsTensorCores(const Attention &attention) {
  return attention.query.dtype != DType::F32 &&
         hasAlignedRows(attention.query) && hasAlignedRows(attention.key) &&
         hasAlignedRows(attention.value) && hasAlignedRows(attention.output) &&
         (!attention.earlier || hasAlignedRows(attention.earlier->output));
}

Status CudaDevice::attendWithOwnKernels(const Attention &attention,
                                        const uint8_t *isWanted) {
  int64_t channels = std::max(attention.key.sizes[Attention::Channels],
                              attention.value.sizes[Attention::Channels]);
  if (channels > maxChannels)
    return failure("the head size is ", channels,
                   ", and on a GPU it is at most ", maxChannels);
  constexpr int64_t maxRows = 1 << 30;
  AttentionParameters p = flatten(attention);
  if (std::max(p.queries, p.keys) > maxRows)
    return failure("on a GPU, a rank attends with at most ", maxRows, " rows");
  p.isWanted = isWanted;
  bool usesTensorCores = fitsTensorCores(attention);
  bool usesHopper = options.engine == AttentionEngine::Hopper &&
                    usesTensorCores && fitsHopper(attention);
  if (!isWanted)
    ++(usesHopper        ? attentionCounts.hopper
       : usesTensorCores ? attentionCounts.tensorCores
                         : attentionCounts.fma);

  Scratch scratch(memory);
  int64_t fmaTasks = countTasks(attention, FmaTiling::queries);
  if (usesTensorCores) {
    // The kernel loads zeros for what the key mask hides, but not for these.
    if (attention.masks.dependOnPositions()) {
      SEQPAR_LET(redo, scratch.allocate(DType::U8, {fmaTasks}));
      SEQPAR_TRY(check(cudaMemsetAsync(redo.data, 0, fmaTasks, compute.get())));
      p.redo = reinterpret_cast<uint8_t *>(redo.data);
    }
    if (usesHopper) {
      SEQPAR_TRY(hopper->launch(compute, attention, p));
    } else {
      auto [name, grid] = channels <= 64    ? getMmaLaunch<64>(attention)
                          : channels <= 128 ? getMmaLaunch<128>(attention)
                                            : getMmaLaunch<256>(attention);
      SEQPAR_TRY(ownKernels.launchWith(compute, name, grid, p));
    }
    if (!p.redo)
      return success();
  }
  size_t floats = FmaTiling::queries * p.keyChannels +
                  FmaTiling::keys * ((p.keyChannels | 1) + p.valueChannels);
  return ownKernels.launchWith(
      compute, "attendFma",
      {fmaTasks, FmaTiling::threads, floats * sizeof(float)}, p);
}

Status CudaDevice::merge(const PartialResult &parts, const Tensor &output) {
  Scratch scratch(memory);
  SEQPAR_LET(merged, scratch.allocate(DType::F32, output.sizes));
  int64_t count = output.getNumElements(), channels = output.sizes.back();
  SEQPAR_TRY(ownKernels.launchWith(
      compute, "mergeParts", Grid::forElements(count),
      PartsParameters{reinterpret_cast<const float *>(parts.output.data),
                      reinterpret_cast<const double *>(parts.logSumExp.data),
                      reinterpret_cast<float *>(merged.data),
                      parts.output.strides.front(),
                      parts.logSumExp.strides.front(),
                      parts.output.sizes.front(), count / channels, channels}));
  return copy(merged, output);
}

Result<Lengths> CudaDevice::measureKeyMask(Scratch &scratch,
                                           const Attention &attention) {
  MeasureParameters p{getView(*attention.masks.keys),
                      attention.query.sizes[Attention::Batch],
                      attention.query.sizes[Attention::Rows],
                      attention.key.sizes[Attention::Rows],
                      {}};
  // cuDNN wants each array aligned to 16 bytes.
  int64_t stride = (p.batch + 3) / 4 * 4;
  SEQPAR_LET(arrays, scratch.allocate(DType::I32, {3, stride}));
  auto *first = reinterpret_cast<int32_t *>(arrays.data);
  p.lengths = {first, first + stride, first + 2 * stride};
  SEQPAR_TRY(
      check(cudaMemsetAsync(first, 0, arrays.getNumBytes(), compute.get())));
  SEQPAR_TRY(ownKernels.launchWith(compute, "findMaskEdges",
                                   Grid::forElements(p.batch * p.keys), p));
  SEQPAR_TRY(ownKernels.launchWith(compute, "settleLengths",
                                   Grid::forElements(p.batch), p));
  return p.lengths;
}

Status CudaDevice::completeCudnn(const Attention &attention,
                                 const CudnnResult &result) {
  if (!wasCudnnCorrected) {
    SEQPAR_LET(flag, compute.allocate(1, compute.get()));
    SEQPAR_TRY(check(cudaMemsetAsync(flag.get(), 0, 1, compute.get())));
    wasCudnnCorrected = std::move(flag);
  }
  Scratch scratch(memory);
  SEQPAR_LET(marks, scratch.allocate(DType::U8, {countTasks(attention, 1)}));
  MergeParameters p{flatten(attention),
                    getView(result.output),
                    result.logSumExp,
                    result.lengths.isUnfit,
                    reinterpret_cast<uint8_t *>(marks.data),
                    reinterpret_cast<uint8_t *>(wasCudnnCorrected.get()),
                    result.mayHaveEmptyRows};
  SEQPAR_TRY(ownKernels.launchWith(
      compute, concat("mergeRows", runtime::getName(attention.query.dtype)),
      {countTasks(attention, MergeTiling::queries), MergeTiling::threads}, p));
  return attendWithOwnKernels(attention, p.isWanted);
}
