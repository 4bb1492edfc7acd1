//===- Arithmetic.cpp - Products of any number of dimensions --------------===//
//
// A library multiplies batches of matrices, while a program's product may have
// several dimensions each for its batch, rows, depth and columns. Each of those
// sets is merged into one dimension, as a view if the strides allow it, and
// otherwise as a copy. A sum of no terms is written here, since not every
// library writes its output then.
//
//===----------------------------------------------------------------------===//

#include "core/hal/Arithmetic.h"

#include "core/base/Strides.h"
#include "core/hal/Staging.h"

#include <array>

using namespace seqpar;
using namespace seqpar::runtime;

namespace {
/// A tensor with fewer dimensions, such as a batch of matrices.
struct Collapsed {
  Tensor view;
  /// The memory of `view`, in the shape of the tensor.
  Tensor storage;
};
} // namespace

/// Copies `tensor` only if its strides do not let `counts` dimensions merge.
/// The copy is left undefined unless it `isRead`.
static Result<Collapsed> collapse(Device &device, Scratch &scratch,
                                  const Tensor &tensor,
                                  std::initializer_list<int64_t> counts,
                                  bool isRead = true) {
  if (std::optional<Tensor> view = tensor.collapse(counts))
    return Collapsed{*view, tensor};
  SEQPAR_LET(packed, scratch.allocate(tensor.dtype, tensor.sizes));
  if (isRead)
    SEQPAR_TRY(device.copy(tensor, packed));
  return collapse(device, scratch, packed, counts);
}

/// Repeats `tensor` along the first of `sizes`, which end with its own.
static Tensor broadcast(Tensor tensor, const Shape &sizes) {
  tensor.strides.insert(tensor.strides.begin(),
                        sizes.size() - tensor.sizes.size(), 0);
  tensor.sizes = sizes;
  return tensor;
}

/// Writes a sum of no terms.
static Status fillWithStart(Device &device, const Product &product) {
  if (product.writing == Writing::Add || product.output.getNumElements() == 0)
    return success();
  // A copy converts only from or to f32.
  Scratch scratch(device.getMemory());
  SEQPAR_LET(start,
             scratch.allocate(DType::F32,
                              product.bias ? product.bias->sizes : Shape()));
  std::array<std::byte, sizeof(float)> zero{};
  SEQPAR_TRY(product.bias ? device.copy(*product.bias, start)
                          : device.store(zero, start.data));
  return device.copy(broadcast(start, product.output.sizes), product.output);
}

static Status checkOperands(const Product &product, int64_t batchRank,
                            int64_t depthRank) {
  const auto &[lhs, rhs, output, writing, bias] = product;
  for (DType dtype :
       {lhs.dtype, rhs.dtype, output.dtype, bias ? bias->dtype : DType::F32})
    if (!isFloat(dtype) || isFloat8(dtype) || dtype == DType::F64)
      return failure("a product takes F32, BF16 and F16, not ", getName(dtype));

  auto refuseShapes = [&product] {
    return failure("cannot multiply ", formatShape(product.lhs.sizes), " by ",
                   formatShape(product.rhs.sizes), " into ",
                   formatShape(product.output.sizes));
  };
  if (batchRank < 0 || depthRank < 0 ||
      depthRank > std::min(lhs.getRank(), rhs.getRank()) - batchRank)
    return refuseShapes();
  Shape columns(rhs.sizes.begin() + batchRank + depthRank, rhs.sizes.end());
  Shape rhsSizes(lhs.sizes.begin(), lhs.sizes.begin() + batchRank);
  rhsSizes.insert(rhsSizes.end(), lhs.sizes.end() - depthRank, lhs.sizes.end());
  Shape outputSizes(lhs.sizes.begin(), lhs.sizes.end() - depthRank);
  for (Shape *sizes : {&rhsSizes, &outputSizes})
    sizes->insert(sizes->end(), columns.begin(), columns.end());
  if (rhs.sizes != rhsSizes || output.sizes != outputSizes)
    return refuseShapes();
  if (bias && bias->sizes != columns)
    return failure("the bias has shape ", formatShape(bias->sizes),
                   ", expected ", formatShape(columns));
  return success();
}

Status runtime::contract(Device &device, const Product &product,
                         int64_t batchRank, int64_t depthRank) {
  SEQPAR_TRY(checkOperands(product, batchRank, depthRank));
  const auto &[lhs, rhs, output, writing, bias] = product;
  if (lhs.getNumElements() == 0 || rhs.getNumElements() == 0)
    return fillWithStart(device, product);

  int64_t rowRank = lhs.getRank() - batchRank - depthRank;
  int64_t columnRank = rhs.getRank() - batchRank - depthRank;
  Scratch scratch(device.getMemory());
  SEQPAR_LET(a,
             collapse(device, scratch, lhs, {batchRank, rowRank, depthRank}));
  SEQPAR_LET(
      b, collapse(device, scratch, rhs, {batchRank, depthRank, columnRank}));
  SEQPAR_LET(c,
             collapse(device, scratch, output, {batchRank, rowRank, columnRank},
                      /*isRead=*/writing == Writing::Add));
  Product matrices{a.view, b.view, c.view, writing};
  if (bias) {
    SEQPAR_LET(row, collapse(device, scratch, *bias, {columnRank}));
    matrices.bias = row.view;
  }
  SEQPAR_TRY(device.matmul(matrices));
  return StagedOutput{c.storage, output}.finish(device);
}

Result<Tensor> runtime::stageFactor(Device &device, Scratch &scratch,
                                    const Tensor &matrices, DType dtype) {
  // A copy is fastest in the order of its source.
  bool isTransposed = isColumnMajor(matrices);
  Tensor stored = isTransposed ? transpose(matrices) : matrices;
  if (isRowMajorOf(dtype, stored))
    return matrices;
  SEQPAR_LET(copy, scratch.allocate(dtype, stored.sizes));
  SEQPAR_TRY(device.copy(stored, copy));
  return isTransposed ? transpose(copy) : copy;
}

Result<Product> runtime::stageSums(Device &device, Scratch &scratch,
                                   Product product) {
  if (!isRowMajorOf(DType::F32, product.output)) {
    SEQPAR_LET(sums, scratch.allocate(DType::F32, product.output.sizes));
    if (product.writing == Writing::Add)
      SEQPAR_TRY(device.copy(product.output, sums));
    product.output = std::move(sums);
  }
  if (product.bias) {
    SEQPAR_TRY(device.copy(broadcast(*product.bias, product.output.sizes),
                           product.output));
    product.writing = Writing::Add;
    product.bias.reset();
  }
  return product;
}
