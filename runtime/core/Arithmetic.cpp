//===- Arithmetic.cpp - Products of any number of dimensions --------------===//

#include "core/Arithmetic.h"

#include "core/Staging.h"

#include <array>

using namespace seqpar;
using namespace seqpar::runtime;

namespace {
/// A tensor as a batch of matrices.
struct Matrices {
  Tensor view;
  /// The memory of `view`, in the shape of the tensor.
  Tensor storage;
};
} // namespace

/// Copies `tensor` only if its strides do not let `counts` dimensions merge.
static Result<Matrices> asMatrices(Device &device, Scratch &scratch,
                                   const Tensor &tensor,
                                   std::array<int64_t, 3> counts) {
  if (std::optional<Tensor> view = tensor.collapse(counts))
    return Matrices{*view, tensor};
  SEQPAR_LET(packed, makeContiguous(device, scratch, tensor));
  return asMatrices(device, scratch, packed, counts);
}

static Status fillWithZeros(Device &device, const Tensor &output) {
  Scratch scratch(device.getMemory());
  SEQPAR_LET(zero, scratch.allocate(output.dtype, {}));
  std::array<std::byte, sizeof(int64_t)> bits{};
  SEQPAR_TRY(device.store(std::span(bits).first(getByteWidth(output.dtype)),
                          zero.data));
  return device.copy(
      {zero.data, zero.dtype, output.sizes, Shape(output.getRank(), 0)},
      output);
}

Status runtime::contract(Device &device, const Tensor &lhs, const Tensor &rhs,
                         const Tensor &output, int64_t batchRank,
                         int64_t depthRank, Writing writing) {
  int64_t rowRank = lhs.getRank() - batchRank - depthRank;
  int64_t columnRank = rhs.getRank() - batchRank - depthRank;
  Shape rhsSizes(lhs.sizes.begin(), lhs.sizes.begin() + batchRank);
  rhsSizes.insert(rhsSizes.end(), lhs.sizes.end() - depthRank, lhs.sizes.end());
  Shape outputSizes(lhs.sizes.begin(), lhs.sizes.end() - depthRank);
  for (Shape *sizes : {&rhsSizes, &outputSizes})
    sizes->insert(sizes->end(), rhs.sizes.end() - columnRank, rhs.sizes.end());
  if (rhs.sizes != rhsSizes || output.sizes != outputSizes)
    return failure("cannot multiply ", formatShape(lhs.sizes), " by ",
                   formatShape(rhs.sizes), " into ", formatShape(output.sizes));
  if (lhs.getNumElements() == 0 || rhs.getNumElements() == 0)
    return writing == Writing::Add ? success() : fillWithZeros(device, output);

  Scratch scratch(device.getMemory());
  SEQPAR_LET(a,
             asMatrices(device, scratch, lhs, {batchRank, rowRank, depthRank}));
  SEQPAR_LET(
      b, asMatrices(device, scratch, rhs, {batchRank, depthRank, columnRank}));
  SEQPAR_LET(
      c, asMatrices(device, scratch, output, {batchRank, rowRank, columnRank}));
  SEQPAR_TRY(device.matmul(a.view, b.view, c.view, writing));
  return StagedOutput{c.storage, output}.finish(device);
}
