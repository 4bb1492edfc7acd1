//===- MergedAttention.cpp - Whole queries and split keys -----------------===//
//
// Each rank attends to its own keys, and keeps the log-sum-exp of each query's
// scores beside the output. Both are written into one buffer, so one all-gather
// brings every rank all parts. The softmax over all keys is then their mean, in
// which a part weighs the exponential of its log-sum-exp. All ranks merge the
// same parts in the same order.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/MergedAttention.h"

#include "core/collectives/Exchanges.h"

using namespace seqpar;
using namespace seqpar::runtime;

/// Views a part of each row of `messages`, from byte `offset` on.
static Tensor viewParts(const Tensor &messages, int64_t offset, DType dtype,
                        Shape sizes) {
  sizes.insert(sizes.begin(), messages.sizes.front());
  Tensor parts =
      Tensor::contiguous(messages.at(offset), dtype, std::move(sizes));
  parts.strides.front() = messages.strides.front() / getByteWidth(dtype);
  return parts;
}

Status runtime::attendAndMerge(Forward &forward, const Group &group,
                               Attention own) {
  Device &device = forward.getDevice();
  if (group.size() == 1 || own.output.getNumElements() == 0)
    return attend(device, std::move(own));

  Tensor result = own.output;
  Shape rows(result.sizes.begin(), result.sizes.end() - 1);
  auto align = [](int64_t bytes) { return (bytes + 15) / 16 * 16; };
  int64_t outputBytes = align(result.getNumElements() * 4);
  int64_t bytes =
      outputBytes + align(result.getNumElements() / result.sizes.back() * 8);
  Scratch scratch(device.getMemory());
  SEQPAR_LET(message, scratch.allocate(DType::U8, {1, bytes}));
  own.output = Tensor::contiguous(message.data, DType::F32, result.sizes);
  own.logSumExp = Tensor::contiguous(message.at(outputBytes), DType::F64, rows);
  SEQPAR_TRY(attend(device, std::move(own)));

  SEQPAR_LET(all, scratch.allocate(DType::U8, {group.size(), bytes}));
  std::vector<int64_t> oneEach(group.size(), 1);
  SEQPAR_TRY(allGather(forward, group, message, all, {0, oneEach}));
  return device.merge({viewParts(all, 0, DType::F32, result.sizes),
                       viewParts(all, outputBytes, DType::F64, rows)},
                      result);
}
