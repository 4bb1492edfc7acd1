//===- Exchanges.cpp - Moving tensors between ranks -----------------------===//

#include "core/Exchanges.h"

#include "core/Lengths.h"
#include "core/Staging.h"

using namespace seqpar;
using namespace seqpar::runtime;

/// Turns `sizes` into those of this rank's piece.
static Status cutShape(const Group &group, Partition cut, Shape &sizes) {
  SEQPAR_LET(total, getTotal(cut.lengths));
  if (total != sizes[cut.dim])
    return failure("the lengths [", join(cut.lengths), "] sum to ", total,
                   ", but dimension ", cut.dim, " has size ", sizes[cut.dim]);
  sizes[cut.dim] = cut.lengths[group.place];
  return success();
}

/// Turns `sizes` into those of all pieces together.
static Status joinShape(const Group &group, Partition joined, Shape &sizes) {
  SEQPAR_LET(total, getTotal(joined.lengths));
  if (joined.lengths[group.place] != sizes[joined.dim])
    return failure("the lengths [", join(joined.lengths), "] give this rank ",
                   joined.lengths[group.place], ", but dimension ", joined.dim,
                   " has size ", sizes[joined.dim]);
  sizes[joined.dim] = total;
  return success();
}

static Status checkResult(const Shape &sizes, const Tensor &output) {
  if (sizes != output.sizes)
    return failure("the result has shape ", formatShape(sizes),
                   ", but its type says ", formatShape(output.sizes));
  return success();
}

static std::vector<Tensor> getPieces(const Tensor &whole, Partition partition) {
  std::vector<Tensor> pieces;
  pieces.reserve(partition.lengths.size());
  int64_t offset = 0;
  for (int64_t length : partition.lengths) {
    pieces.push_back(whole.slice(partition.dim, offset, length));
    offset += length;
  }
  return pieces;
}

/// Sends `sends[i]` to member i, whose piece fills `receives[i]`. Only pieces
/// that are not contiguous go through scratch memory.
static Status tradePieces(Forward &forward, const Group &group,
                          std::span<const Tensor> sends,
                          std::span<const Tensor> receives) {
  Device &device = forward.getDevice();
  Scratch scratch(device.getMemory());
  std::vector<Transfer> transfers(group.size());
  std::vector<StagedOutput> staged;
  for (int64_t place = 0; place < group.size(); ++place) {
    if (place == group.place)
      continue;
    SEQPAR_LET(packed, makeContiguous(device, scratch, sends[place]));
    SEQPAR_LET(landing, StagedOutput::create(scratch, receives[place]));
    transfers[place] = {packed.getBytes(), landing.contiguous.getBytes()};
    staged.push_back(std::move(landing));
  }
  SEQPAR_TRY(forward.exchange(group, transfers));
  for (const StagedOutput &landing : staged)
    SEQPAR_TRY(landing.finish(device));
  return device.copy(sends[group.place], receives[group.place]);
}

Status runtime::split(Forward &forward, const Group &group, const Tensor &input,
                      const Tensor &output, Partition cut) {
  Shape sizes = input.sizes;
  SEQPAR_TRY(cutShape(group, cut, sizes));
  SEQPAR_TRY(checkResult(sizes, output));
  return forward.getDevice().copy(getPieces(input, cut)[group.place], output);
}

Status runtime::allGather(Forward &forward, const Group &group,
                          const Tensor &input, const Tensor &output,
                          Partition joined) {
  Shape sizes = input.sizes;
  SEQPAR_TRY(joinShape(group, joined, sizes));
  SEQPAR_TRY(checkResult(sizes, output));
  Scratch scratch(forward.getDevice().getMemory());
  SEQPAR_LET(packed, makeContiguous(forward.getDevice(), scratch, input));
  ++forward.getTraffic().allGather;
  return tradePieces(forward, group, std::vector(group.size(), packed),
                     getPieces(output, joined));
}

Status runtime::allToAll(Forward &forward, const Group &group,
                         const Tensor &input, const Tensor &output,
                         Partition cut, Partition joined) {
  Shape sizes = input.sizes;
  SEQPAR_TRY(cutShape(group, cut, sizes));
  SEQPAR_TRY(joinShape(group, joined, sizes));
  SEQPAR_TRY(checkResult(sizes, output));
  ++forward.getTraffic().allToAll;
  return tradePieces(forward, group, getPieces(input, cut),
                     getPieces(output, joined));
}

Status runtime::keyHeadsAllToAll(Forward &forward, const Group &group,
                                 const Tensor &input, const Tensor &output,
                                 Partition queryHeads, Partition joined) {
  SEQPAR_LET(allHeads, getTotal(queryHeads.lengths));
  SEQPAR_LET(headsPerKey,
             countHeadsPerKey(allHeads, input.sizes[queryHeads.dim]));
  std::vector<Tensor> pieces;
  int64_t firstHead = 0;
  for (int64_t heads : queryHeads.lengths) {
    KeyHeads read(firstHead, heads, headsPerKey);
    pieces.push_back(input.slice(queryHeads.dim, read.first, read.count));
    firstHead += heads;
  }
  Shape sizes = pieces[group.place].sizes;
  SEQPAR_TRY(joinShape(group, joined, sizes));
  SEQPAR_TRY(checkResult(sizes, output));
  ++forward.getTraffic().allToAll;
  return tradePieces(forward, group, pieces, getPieces(output, joined));
}

/// Each rank reduces one piece and hands it to the others. So all get the same
/// bits, and none sends more than twice the tensor.
Status runtime::allReduce(Forward &forward, const Group &group,
                          const Tensor &input, const Tensor &output,
                          Reduction reduction) {
  SEQPAR_TRY(checkResult(input.sizes, output));
  Device &device = forward.getDevice();
  Scratch scratch(device.getMemory());
  SEQPAR_LET(packed, makeContiguous(device, scratch, input));
  SEQPAR_LET(result, StagedOutput::create(scratch, output));

  int64_t count = input.getNumElements();
  std::vector<int64_t> lengths = splitLengths(count, group.size());
  auto cutFlat = [&](const Tensor &whole) {
    return getPieces(Tensor::contiguous(whole.data, whole.dtype, {1, count}),
                     {1, lengths});
  };
  SEQPAR_LET(parts, scratch.allocate(input.dtype,
                                     {group.size(), lengths[group.place]}));
  std::vector<int64_t> oneRowEach(group.size(), 1);
  ++forward.getTraffic().allReduce;
  SEQPAR_TRY(tradePieces(forward, group, cutFlat(packed),
                         getPieces(parts, {0, oneRowEach})));

  SEQPAR_LET(reduced, scratch.allocate(input.dtype, {1, lengths[group.place]}));
  SEQPAR_TRY(device.reduce(reduction, parts, reduced));
  SEQPAR_TRY(tradePieces(forward, group, std::vector(group.size(), reduced),
                         cutFlat(result.contiguous)));
  return result.finish(device);
}
