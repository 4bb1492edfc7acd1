//===- ParallelAttention.cpp - Attention on sharded rows ------------------===//
//
// These are the steps of ExpandAttention.cpp, for callers without a compiled
// program. The plan has given the rows of every rank, so the lengths for the
// Ulysses group and for the ring follow without a message. Query, key, value
// and key mask share one exchange. They land in buffers that are laid out as
// its messages, which the attention reads through their strides.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/ParallelAttention.h"

#include "core/base/Lengths.h"
#include "core/collectives/Exchanges.h"
#include "core/collectives/Messages.h"
#include "core/collectives/Ring.h"

using namespace seqpar;
using namespace seqpar::runtime;

Status runtime::checkOperands(const Shards &shards, const Attention &own,
                              int64_t place) {
  for (auto [name, tensor, planned] :
       {std::tuple("query", &own.query, shards.queries[place]),
        std::tuple("key", &own.key, shards.keys[place]),
        std::tuple("value", &own.value, shards.keys[place])})
    if (tensor->sizes[Attention::Rows] != planned)
      return failure("the ", name, " has ", tensor->sizes[Attention::Rows],
                     " rows, but the plan has ", planned, " for this rank");
  SEQPAR_TRY(
      checkShapes(own, {sumLengths(shards.queries), sumLengths(shards.keys),
                        own.query.sizes[Attention::Heads]}));
  return countHeadsPerKey(own.query.sizes[Attention::Heads],
                          own.key.sizes[Attention::Heads])
      .status();
}

/// A key mask travels as one more head, whose first byte is the mask. At this
/// size, the rows of a message stay aligned for the kernels.
static constexpr int64_t maskHeadBytes = 16;

static Tensor getMaskOfHead(const Tensor &head) {
  int64_t width = getByteWidth(head.dtype);
  return {head.data,
          DType::Bool,
          {head.sizes[Attention::Batch], head.sizes[Attention::Rows]},
          {head.strides[Attention::Batch] * width,
           head.strides[Attention::Rows] * width}};
}

static Result<Tensor> makeHeadOfMask(Device &device, Scratch &scratch,
                                     const Tensor &mask, DType dtype) {
  SEQPAR_LET(head,
             scratch.allocate(dtype, {mask.sizes[0], mask.sizes[1], 1,
                                      maskHeadBytes / getByteWidth(dtype)}));
  SEQPAR_TRY(device.copy(mask, getMaskOfHead(head)));
  return std::move(head);
}

static Tensor withRowsAndHeads(Tensor like, int64_t rows, int64_t heads) {
  like.sizes[Attention::Rows] = rows;
  like.sizes[Attention::Heads] = heads;
  return like;
}

/// Returns tensors of the sizes of `like`, in which each member's rows are its
/// message, so that an exchange needs no copy on this side.
static Result<Bundle> allocateByRows(Scratch &scratch, Bundle like) {
  auto swapBatchAndRows = [](Bundle &bundle) {
    for (Tensor &tensor : bundle)
      for (Shape *shape : {&tensor.sizes, &tensor.strides})
        std::swap((*shape)[Attention::Batch], (*shape)[Attention::Rows]);
  };
  swapBatchAndRows(like);
  SEQPAR_LET(views, allocateMessage(scratch, like));
  swapBatchAndRows(views);
  return std::move(views);
}

/// Returns `own` with the `rows` of all of `group`, and this rank's share of
/// `heads`.
static Result<Attention> tradeRowsForHeads(Forward &forward, const Group &group,
                                           Scratch &scratch, Attention own,
                                           const Shards &rows,
                                           std::span<const int64_t> heads) {
  Bundle inputs{own.query, own.key, own.value};
  if (own.masks.keys) {
    SEQPAR_LET(head, makeHeadOfMask(forward.getDevice(), scratch,
                                    *own.masks.keys, own.query.dtype));
    inputs.push_back(head);
  }
  Bundle shapes;
  for (const Tensor &input : inputs) {
    SEQPAR_LET(headsPerKey, countHeadsPerKey(sumLengths(heads),
                                             input.sizes[Attention::Heads]));
    KeyHeads read(sumLengths(heads.first(group.place)), heads[group.place],
                  headsPerKey);
    shapes.push_back(withRowsAndHeads(
        input, sumLengths(shapes.empty() ? rows.queries : rows.keys),
        read.count));
  }
  SEQPAR_LET(traded, allocateByRows(scratch, shapes));
  absl::InlinedVector<ExchangePart, 4> parts;
  for (size_t i = 0; i < inputs.size(); ++i)
    parts.push_back({inputs[i],
                     traded[i],
                     Partition{Attention::Heads, heads},
                     {Attention::Rows, i == 0 ? rows.queries : rows.keys},
                     /*isKeyHeads=*/i != 0});
  SEQPAR_TRY(exchangeTogether(forward, group, parts, Attention::Rows));

  own.query = traded[0];
  own.key = traded[1];
  own.value = traded[2];
  // A rank without heads is sent no mask, nor is any other of its ring.
  if (own.masks.keys)
    own.masks.keys = heads[group.place] == 0
                         ? std::nullopt
                         : std::optional(getMaskOfHead(traded[3]));
  SEQPAR_LET(output,
             allocateByRows(scratch, {withRowsAndHeads(own.output,
                                                       sumLengths(rows.queries),
                                                       heads[group.place])}));
  own.output = output.front();
  return own;
}

Status runtime::attendInParallel(Forward &forward, const Shards &shards,
                                 const Attention &own) {
  const Group &all = forward.getGroup(bothAxes),
              &ring = forward.getGroup(ringAxis),
              &ulysses = forward.getGroup(ulyssesAxis);
  const Mesh &mesh = forward.getMesh();
  auto regroup = [&](SeqparGroup summed, const Group &to) {
    return Shards{regroupLengths(mesh, all, summed, to, shards.queries),
                  regroupLengths(mesh, all, summed, to, shards.keys)};
  };
  Shards near = regroup(0, ulysses), far = regroup(ulyssesAxis, ring);
  int64_t allHeads = own.query.sizes[Attention::Heads];
  std::vector<int64_t> heads = splitLengths(allHeads, ulysses.size());
  RingShards blocks{far.queries, far.keys,
                    sumLengths(std::span(heads).first(ulysses.place)), allHeads,
                    own.key.sizes[Attention::Heads]};
  if (ulysses.size() == 1)
    return attendOnRing(forward, ring, own, blocks);

  Scratch scratch(forward.getDevice().getMemory());
  SEQPAR_LET(traded,
             tradeRowsForHeads(forward, ulysses, scratch, own, near, heads));
  SEQPAR_TRY(attendOnRing(forward, ring, traded, blocks));
  ExchangePart back{traded.output,
                    own.output,
                    Partition{Attention::Rows, near.queries},
                    {Attention::Heads, heads}};
  return exchangeTogether(forward, ulysses, {&back, 1}, Attention::Rows);
}
