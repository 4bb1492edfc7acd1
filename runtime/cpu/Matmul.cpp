//===- Matmul.cpp - Matrix products in oneDNN -----------------------------===//
//
// Where the CPU has no units for the dtypes, sgemm works on copies in f32. They
// are made tile by tile, so that a large weight or result never exists in f32
// as a whole.
//
//===----------------------------------------------------------------------===//

#include "core/base/Strides.h"
#include "core/hal/Arithmetic.h"
#include "core/hal/Staging.h"
#include "cpu/BFloat16Matmul.h"
#include "cpu/CpuDevice.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <omp.h>

using namespace seqpar::runtime;

namespace {
/// oneDNN takes its number of threads from the calling thread's OpenMP state,
/// which belongs to the application.
class ScopedThreadCount {
public:
  explicit ScopedThreadCount(int count) { omp_set_num_threads(count); }
  ScopedThreadCount(const ScopedThreadCount &) = delete;
  ScopedThreadCount &operator=(const ScopedThreadCount &) = delete;
  ~ScopedThreadCount() { omp_set_num_threads(previous); }

private:
  int previous = omp_get_max_threads();
};
} // namespace

/// The views are as `stageFactor` and `stageSums` return them.
static Status runSgemm(const Product &product) {
  auto getOperation = [](const Tensor &matrix) {
    return isColumnMajor(matrix) ? 'T' : 'N';
  };
  auto getFloats = [](const Tensor &matrix) {
    return reinterpret_cast<float *>(matrix.data);
  };
  const auto &[lhs, rhs, output, writing, bias] = product;
  dnnl_status_t status =
      dnnl_sgemm(getOperation(lhs), getOperation(rhs), output.sizes[1],
                 output.sizes[2], lhs.sizes[2], /*alpha=*/1, getFloats(lhs),
                 getLeadingStride(lhs), getFloats(rhs), getLeadingStride(rhs),
                 /*beta=*/writing == Writing::Add ? 1 : 0, getFloats(output),
                 getLeadingStride(output));
  if (status != dnnl_success)
    return failure("oneDNN failed: ", dnnl_status2str(status));
  return success();
}

/// Whether oneDNN takes it as it is. For a small product, making the views of
/// tiles costs as much as the arithmetic.
static bool needsNoStaging(const Product &product) {
  auto isReady = [](const Tensor &factor) {
    return factor.dtype == DType::F32 &&
           (isRowMajor(factor) || isColumnMajor(factor));
  };
  return !product.bias && isReady(product.lhs) && isReady(product.rhs) &&
         isRowMajorOf(DType::F32, product.output);
}

/// `tile.rhs` is staged already.
static Status multiplyTile(Device &device, const Product &tile) {
  Scratch scratch(device.getMemory());
  SEQPAR_LET(lhs, stageFactor(device, scratch, tile.lhs, DType::F32));
  SEQPAR_LET(staged, stageSums(device, scratch, tile));
  staged.lhs = std::move(lhs);
  SEQPAR_TRY(runSgemm(staged));
  return StagedOutput{staged.output, tile.output}.finish(device);
}

/// Returns the length of the fewest, near equal tiles that cover `size`.
static int64_t getTileLength(int64_t size) {
  // Each tile widens and packs its factors again, which at this size is little
  // beside its arithmetic.
  constexpr int64_t longest = 2048;
  int64_t count = (size + longest - 1) / longest;
  return (size + count - 1) / count;
}

static Status multiplyInF32(Device &device, const Product &product) {
  const auto &[lhs, rhs, output, writing, bias] = product;
  auto isWide = [](const Tensor &it) { return it.dtype == DType::F32; };
  int64_t rows = output.sizes[1];
  int64_t columns = output.sizes[2];
  int64_t tileRows = isWide(lhs) && isWide(output) ? rows : getTileLength(rows);
  int64_t tileColumns =
      isWide(rhs) && isWide(output) ? columns : getTileLength(columns);

  Product tile = product;
  for (int64_t column = 0; column < columns; column += tileColumns) {
    int64_t width = std::min(tileColumns, columns - column);
    Scratch scratch(device.getMemory());
    SEQPAR_LET(panel, stageFactor(device, scratch, rhs.slice(2, column, width),
                                  DType::F32));
    tile.rhs = std::move(panel);
    if (bias)
      tile.bias = bias->slice(0, column, width);
    for (int64_t row = 0; row < rows; row += tileRows) {
      int64_t height = std::min(tileRows, rows - row);
      tile.lhs = lhs.slice(1, row, height);
      tile.output = output.slice(1, row, height).slice(2, column, width);
      SEQPAR_TRY(multiplyTile(device, tile));
    }
  }
  return success();
}

Status CpuDevice::matmul(const Product &product) {
  ScopedThreadCount threads(numThreads);
  if (product.output.sizes[0] == 1 && needsNoStaging(product))
    return runSgemm(product);
  Scratch scratch(memory);
  std::optional<Tensor> bias = product.bias;
  if (bias && (bias->dtype != DType::F32 || !bias->isContiguous())) {
    SEQPAR_LET(widened, scratch.allocate(DType::F32, bias->sizes));
    SEQPAR_TRY(copy(*bias, widened));
    bias = std::move(widened);
  }
  for (int64_t batch = 0; batch < product.output.sizes[0]; ++batch) {
    Product single = product.sliceBatch(batch, 1);
    single.bias = bias;
    SEQPAR_LET(isDone, multiplyBFloat16(*this, single));
    if (!isDone)
      SEQPAR_TRY(multiplyInF32(*this, single));
  }
  return success();
}
