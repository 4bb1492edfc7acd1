//===- Exchanges.cpp - Moving tensors between ranks -----------------------===//
//
// Every exchange only works out views: the slice of its input that each member
// gets, and the slice of its output that each member fills. `trade` then moves
// them. So all layouts and uneven shards take one path, and a packed exchange
// is just more views for each member. The lengths are checked against the
// shapes before anything is sent.
//
// A reduction is such a trade too, after which each rank folds the pieces that
// it got, in the group's order. No transport's own reduction is used, so the
// bits do not depend on which one carries them.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/Exchanges.h"

#include "core/base/Lengths.h"
#include "core/collectives/Messages.h"
#include "core/hal/Staging.h"

#include <algorithm>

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

/// Adds `piece` with its dimension `outer` first.
static void addPiece(Bundle &bundle, Tensor piece, int64_t outer) {
  for (Shape *shape : {&piece.sizes, &piece.strides})
    std::rotate(shape->begin(), shape->begin() + outer,
                shape->begin() + outer + 1);
  bundle.push_back(std::move(piece));
}

static void addPieces(Bundles &bundles, const Tensor &whole,
                      Partition partition, int64_t outer) {
  int64_t offset = 0;
  for (size_t place = 0; place < bundles.size();
       offset += partition.lengths[place++])
    addPiece(bundles[place],
             whole.slice(partition.dim, offset, partition.lengths[place]),
             outer);
}

static Bundles getPieces(const Tensor &whole, Partition partition) {
  Bundles bundles(partition.lengths.size());
  addPieces(bundles, whole, partition, /*outer=*/0);
  return bundles;
}

Status runtime::split(Forward &forward, const Group &group, const Tensor &input,
                      const Tensor &output, Partition cut) {
  Shape sizes = input.sizes;
  SEQPAR_TRY(cutShape(group, cut, sizes));
  SEQPAR_TRY(checkResult(sizes, output));
  int64_t offset = sumLengths(cut.lengths.first(group.place));
  return forward.getDevice().copy(input.slice(cut.dim, offset, sizes[cut.dim]),
                                  output);
}

/// Adds the key heads that each rank reads, and turns `sizes` into this rank's.
static Status addKeyHeads(Bundles &sends, const Group &group,
                          const ExchangePart &part, int64_t outer,
                          Shape &sizes) {
  auto [dim, queryHeads] = *part.cut;
  SEQPAR_LET(allHeads, getTotal(queryHeads));
  SEQPAR_LET(headsPerKey, countHeadsPerKey(allHeads, part.input.sizes[dim]));
  int64_t firstHead = 0;
  for (int64_t place = 0; place < group.size();
       firstHead += queryHeads[place++]) {
    KeyHeads read(firstHead, queryHeads[place], headsPerKey);
    addPiece(sends[place], part.input.slice(dim, read.first, read.count),
             outer);
    if (place == group.place)
      sizes[dim] = read.count;
  }
  return success();
}

static Status addPart(Bundles &sends, Bundles &receives, const Group &group,
                      const ExchangePart &part, int64_t outer) {
  Shape sizes = part.input.sizes;
  if (!part.cut) {
    addPiece(sends.front(), part.input, outer);
  } else if (part.isKeyHeads) {
    SEQPAR_TRY(addKeyHeads(sends, group, part, outer, sizes));
  } else {
    SEQPAR_TRY(cutShape(group, *part.cut, sizes));
    addPieces(sends, part.input, *part.cut, outer);
  }
  SEQPAR_TRY(joinShape(group, part.joined, sizes));
  SEQPAR_TRY(checkResult(sizes, part.output));
  addPieces(receives, part.output, part.joined, outer);
  return success();
}

Status runtime::exchangeTogether(Forward &forward, const Group &group,
                                 std::span<const ExchangePart> parts,
                                 int64_t outerDim) {
  bool isGather = !parts.front().cut;
  Bundles sends(isGather ? 1 : group.size()), receives(group.size());
  for (size_t i = 0; i < parts.size(); ++i)
    if (Status status = addPart(sends, receives, group, parts[i], outerDim);
        status.failed())
      return i == 0 ? status
                    : status.within("in exchange ", i + 1,
                                    " of those packed with it");
  ++(isGather ? forward.getTraffic().allGather : forward.getTraffic().allToAll);
  return trade(forward, group, sends, receives);
}

static Status exchangeAlone(Forward &forward, const Group &group,
                            const ExchangePart &part) {
  return exchangeTogether(forward, group, {&part, 1}, /*outerDim=*/0);
}

Status runtime::allGather(Forward &forward, const Group &group,
                          const Tensor &input, const Tensor &output,
                          Partition joined) {
  return exchangeAlone(forward, group, {input, output, std::nullopt, joined});
}

Status runtime::allToAll(Forward &forward, const Group &group,
                         const Tensor &input, const Tensor &output,
                         Partition cut, Partition joined) {
  return exchangeAlone(forward, group, {input, output, cut, joined});
}

Status runtime::keyHeadsAllToAll(Forward &forward, const Group &group,
                                 const Tensor &input, const Tensor &output,
                                 Partition queryHeads, Partition joined) {
  return exchangeAlone(
      forward, group, {input, output, queryHeads, joined, /*isKeyHeads=*/true});
}

/// Sends each member its piece of `input`, and folds those that arrive into
/// `own`, which is contiguous.
static Status reducePieces(Forward &forward, const Group &group,
                           const Tensor &input, Partition cut,
                           Reduction reduction, const Tensor &own) {
  Device &device = forward.getDevice();
  Scratch scratch(device.getMemory());
  int64_t count = own.getNumElements();
  SEQPAR_LET(parts, scratch.allocate(input.dtype, {group.size(), count}));
  Bundles receives;
  for (int64_t place = 0; place < group.size(); ++place)
    receives.push_back(
        {Tensor::contiguous(parts.at(place * count), own.dtype, own.sizes)});
  ++forward.getTraffic().allReduce;
  SEQPAR_TRY(trade(forward, group, getPieces(input, cut), receives));
  return device.reduce(reduction, parts,
                       Tensor::contiguous(own.data, own.dtype, {1, count}));
}

Status runtime::reduceScatter(Forward &forward, const Group &group,
                              const Tensor &input, const Tensor &output,
                              Partition cut) {
  Shape sizes = input.sizes;
  SEQPAR_TRY(cutShape(group, cut, sizes));
  SEQPAR_TRY(checkResult(sizes, output));
  Scratch scratch(forward.getDevice().getMemory());
  SEQPAR_LET(result, StagedOutput::create(scratch, output));
  SEQPAR_TRY(reducePieces(forward, group, input, cut, Reduction::Sum,
                          result.contiguous));
  return result.finish(forward.getDevice());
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
  auto flatten = [&](const Tensor &whole) {
    return Tensor::contiguous(whole.data, whole.dtype, {1, count});
  };
  Partition cut{1, lengths};
  SEQPAR_LET(reduced, scratch.allocate(input.dtype, {1, lengths[group.place]}));
  SEQPAR_TRY(
      reducePieces(forward, group, flatten(packed), cut, reduction, reduced));
  SEQPAR_TRY(trade(forward, group, {{reduced}},
                   getPieces(flatten(result.contiguous), cut)));
  return result.finish(device);
}
