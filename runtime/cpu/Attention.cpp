//===- Attention.cpp - Sharing attention among threads --------------------===//
//
// A task is some consecutive queries of one head, with all of their keys. Tasks
// write different rows, so threads share nothing but the counter from which
// they take the next. Each thread has one workspace, whose size does not depend
// on the number of keys. AttentionRunner.h runs a task.
//
//===----------------------------------------------------------------------===//

#include "core/hal/Visibility.h"
#include "cpu/AttentionKernel.h"
#include "cpu/CpuDevice.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

using namespace seqpar::runtime;

static int64_t divideCeil(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Tasks are as large as they can be while all threads get equally many.
static int64_t chooseQueriesPerTask(int64_t queries, int64_t heads,
                                    int64_t threads) {
  constexpr int64_t granule = AttentionTask::queryGranule;
  int64_t granules = divideCeil(queries, granule);
  int64_t tasksPerHead = divideCeil(queries, AttentionTask::maxQueries);
  while (tasksPerHead < granules && heads * tasksPerHead % threads != 0)
    ++tasksPerHead;
  return divideCeil(granules, tasksPerHead) * granule;
}

Status CpuDevice::checkDocuments(const Tensor &documents, int64_t length) {
  std::span<const int32_t> offsets = getOffsets(documents);
  if (offsets.front() != 0)
    return failure(substitute(badFirstOffset, Shape{length, offsets.front()}));
  for (int64_t i = 1; i < std::ssize(offsets); ++i)
    if (offsets[i] < offsets[i - 1])
      return failure(substitute(badNextOffset,
                                Shape{length, i, offsets[i], offsets[i - 1]}));
  if (offsets.back() != length)
    return failure(substitute(badLastOffset, Shape{length, offsets.back()}));
  return success();
}

Status CpuDevice::attend(const Attention &attention,
                         const std::function<void()> &keepMoving) {
  const Shape &sizes = attention.output.sizes;
  int64_t queries = sizes[Attention::Rows];
  int64_t heads = sizes[Attention::Batch] * sizes[Attention::Heads];
  int threads =
      countUsefulThreads(heads * queries, attention.key.sizes[Attention::Rows] *
                                              sizes[Attention::Channels]);
  int64_t queriesPerTask = chooseQueriesPerTask(queries, heads, threads);
  int64_t tasksPerHead = divideCeil(queries, queriesPerTask);

  AttentionKernel kernel = attention.query.dtype == DType::BF16
                               ? bfloat16Attention
                               : getWideningKernel();
  Scratch scratch(memory);
  int64_t workspaceSize = kernel.getWorkspaceSize(attention, queriesPerTask);
  SEQPAR_LET(workspaces,
             scratch.allocate(DType::F32, {threads, workspaceSize}));

  // No query's result depends on the task that it falls in, so neither the
  // number of threads nor their timing changes a bit of the output.
  std::atomic<int64_t> nextTask = 0;
  auto work = [&](int64_t thread, int64_t) {
    auto *workspace =
        reinterpret_cast<float *>(workspaces.at(thread * workspaceSize));
    for (int64_t task = nextTask++; task < heads * tasksPerHead;
         task = nextTask++) {
      int64_t head = task / tasksPerHead;
      // Later queries see more under a causal mask, and long tasks go first.
      int64_t first = (tasksPerHead - 1 - task % tasksPerHead) * queriesPerTask;
      kernel.runTask(attention,
                     {head / sizes[Attention::Heads],
                      head % sizes[Attention::Heads], first,
                      std::min(queriesPerTask, queries - first)},
                     workspace, thread == 0 ? &keepMoving : nullptr);
    }
  };
  parallelFor(threads, std::numeric_limits<int64_t>::max(), work);
  return success();
}

Status CpuDevice::merge(const PartialResult &parts, const Tensor &output) {
  int64_t count = parts.output.sizes.front(), channels = output.sizes.back();
  Scratch scratch(memory);
  SEQPAR_LET(merged, scratch.allocate(DType::F32, output.sizes));
  auto mergeRow = [&](int64_t row) {
    auto getLogSumExp = [&](int64_t part) {
      return *reinterpret_cast<const double *>(
          parts.logSumExp.at(part * parts.logSumExp.strides.front() + row));
    };
    double largest = std::numeric_limits<double>::lowest(), sum = 0;
    for (int64_t part = 0; part < count; ++part)
      largest = std::max(largest, getLogSumExp(part));
    for (int64_t part = 0; part < count; ++part)
      sum += std::exp(getLogSumExp(part) - largest);
    auto *target = reinterpret_cast<float *>(merged.at(row * channels));
    std::fill_n(target, channels, 0.0F);
    for (int64_t part = 0; part < count && sum != 0; ++part) {
      auto weight =
          static_cast<float>(std::exp(getLogSumExp(part) - largest) / sum);
      const auto *source = reinterpret_cast<const float *>(parts.output.at(
          part * parts.output.strides.front() + row * channels));
      for (int64_t channel = 0; channel < channels; ++channel)
        target[channel] += weight * source[channel];
    }
  };
  parallelFor(output.getNumElements() / channels, count * channels,
              [&](int64_t row, int64_t end) {
                for (; row < end; ++row)
                  mergeRow(row);
              });
  return copy(merged, output);
}
