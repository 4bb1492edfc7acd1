//===- CpuDevice.cpp - Memory, threads, copies and reductions -------------===//

#include "cpu/CpuDevice.h"

#include "core/base/Scalars.h"
#include "core/base/Strides.h"
#include "cpu/Rows.h"

#include <algorithm>
#include <cmath>
#include <cstring>

using namespace seqpar::runtime;

CpuDevice::CpuDevice(int numThreads, AttentionKernel bfloat16Attention)
    : numThreads(numThreads), bfloat16Attention(bfloat16Attention),
      memory(getHostAllocator()) {}

void CpuDevice::poisonMemory() {
  memory.setPoison(
      [](void *block, size_t bytes) { std::memset(block, -1, bytes); });
}

Status CpuDevice::store(std::span<const std::byte> value, void *target) {
  std::memcpy(target, value.data(), value.size());
  return success();
}

int CpuDevice::countUsefulThreads(int64_t count, int64_t cost) const {
  // Waking a thread takes about as long as this many vectorised operations.
  constexpr double minimumShare = 1 << 16;
  double shares =
      static_cast<double>(count) * static_cast<double>(cost) / minimumShare;
  auto limit = static_cast<double>(std::min<int64_t>(numThreads, count));
  return static_cast<int>(std::max(1.0, std::min(shares, limit)));
}

void CpuDevice::parallelFor(int64_t count, int64_t cost,
                            absl::FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0)
    return;
  int shares = countUsefulThreads(count, cost);
  if (shares == 1)
    return body(0, count);
  auto getStart = [&](int64_t share) {
    return count / shares * share + std::min(share, count % shares);
  };
  // A team that changed in size would end and start threads each time.
#pragma omp parallel for num_threads(numThreads) schedule(static, 1)
  for (int share = 0; share < shares; ++share)
    body(getStart(share), getStart(share + 1));
}

Status CpuDevice::copy(const Tensor &source, const Tensor &target) {
  int64_t count = source.getNumElements();
  if (count == 0)
    return success();
  CopyLoops loops = getCopyLoops(source, target);
  const CopyLoop &inner = loops[0];
  const CopyLoop &outer = loops[1];
  parallelFor(count / inner.size, inner.size, [&](int64_t row, int64_t end) {
    while (row < end) {
      int64_t from = 0;
      int64_t to = 0;
      int64_t rest = row;
      for (const CopyLoop &loop : std::span(loops).subspan(1)) {
        from += rest % loop.size * loop.sourceStride;
        to += rest % loop.size * loop.targetStride;
        rest /= loop.size;
      }
      int64_t rows = std::min(end - row, outer.size - row % outer.size);
      copyRows(
          {source.at(from), source.dtype, outer.sourceStride,
           inner.sourceStride},
          {target.at(to), target.dtype, outer.targetStride, inner.targetStride},
          rows, inner.size);
      row += rows;
    }
  });
  return success();
}

/// Integer sums wrap, and a NaN wins over any number, as in `arith`.
template <typename T>
static T combine(Reduction reduction, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (reduction == Reduction::Sum)
      return static_cast<T>(static_cast<uint64_t>(a) +
                            static_cast<uint64_t>(b));
  } else if (reduction == Reduction::Sum || std::isnan(a) || std::isnan(b)) {
    return a + b;
  }
  return reduction == Reduction::Max ? std::max(a, b) : std::min(a, b);
}

Status CpuDevice::reduce(Reduction reduction, const Tensor &parts,
                         const Tensor &output) {
  reduction = adaptToDType(reduction, parts.dtype);
  int64_t rows = parts.sizes[0];
  int64_t count = parts.sizes[1];
  visitDType(parts.dtype, [&]<typename T>(std::type_identity<T>) {
    using Wide =
        std::conditional_t<std::is_integral_v<T> || (sizeof(T) > 2), T, float>;
    const auto *values = reinterpret_cast<const T *>(parts.data);
    auto *results = reinterpret_cast<T *>(output.data);
    parallelFor(count, rows, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        Wide result = values[i];
        for (int64_t row = 1; row < rows; ++row)
          result = combine<Wide>(reduction, result, values[row * count + i]);
        results[i] = static_cast<T>(result);
      }
    });
  });
  return success();
}
