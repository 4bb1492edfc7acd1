//===- Ring.cpp - Attention over the keys of a group ----------------------===//
//
// The queries stay where they are, and each member's keys and values pass
// around the group as a block. While a block travels on to the next member, its
// holder attends to it. Each result is merged into a partial one in f32, by the
// log-sum-exp of its scores, which gives the softmax over all keys so far. Only
// the last merge rounds to the dtype of the result.
//
// The work is listed beforehand, as pieces: a run of queries and the run of
// keys that it can see at one step. So keys that a causal mask or a window
// hides from all of a run are not read. RingSchedule.cpp says which keys each
// hop carries.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/Ring.h"

#include "core/base/Lengths.h"
#include "core/collectives/RingSchedule.h"

#include <algorithm>
#include <array>

using namespace seqpar;
using namespace seqpar::runtime;

/// Has `attention` take `count` of its keys, from row `first` on.
static Attention sliceKeys(Attention attention, int64_t first, int64_t count) {
  for (Tensor *tensor : {&attention.key, &attention.value})
    *tensor = tensor->slice(Attention::Rows, first, count);
  if (std::optional<Tensor> &mask = attention.masks.keys)
    mask = mask->slice(Attention::Rows, first, count);
  return attention;
}

namespace {
/// Some runs of one member's keys, values and key mask, one after the other.
struct Block {
  /// Returns the attention of `operands` with only `part` of these.
  Attention take(const Run &part) const {
    int64_t skipped = 0;
    for (const Run &run : runs) {
      if (part.row < run.row + run.count)
        return sliceKeys(operands, skipped + part.row - run.row, part.count);
      skipped += run.count;
    }
    return sliceKeys(operands, 0, 0);
  }

  Runs runs;
  Attention operands;
  /// Its message, unless it is the caller's tensors.
  std::span<std::byte> bytes = {};
};

/// An attention of one run of this rank's queries to one run of keys.
struct Piece {
  int64_t step;
  Run queries;
  Run keys;
  bool isFirst;
  bool isLast;
};

class Ring {
public:
  Ring(Forward &forward, const Group &group, Scratch &scratch,
       const Attention &own, const RingShards &shards)
      : forward(forward), device(forward.getDevice()), group(group),
        scratch(scratch), own(own),
        schedule(layOutRows(shards.queryRows, shards.isBalanced),
                 layOutRows(shards.keyRows, shards.isBalanced),
                 own.masks.getReach()) {}

  Status run();

private:
  /// The runs of the block that this rank holds at `step`, as it has them then,
  /// or at a `later` step.
  Runs getHeld(int64_t step, int64_t later = 0) const {
    return schedule.getHeld(schedule.getBlock(group.place, step), step + later);
  }

  void findPieces(const Run &queries);
  Status allocatePartialResult();
  Result<Block> allocateBlock(Scratch &memory, Runs runs) const;
  Result<Block> pack(Scratch &memory, const Block &held, Runs runs) const;
  Status attendToBlock(int64_t step, const Block &block,
                       const std::function<void()> &keepMoving);

  Forward &forward;
  Device &device;
  const Group &group;
  Scratch &scratch;
  const Attention &own;
  RingSchedule schedule;
  std::vector<Piece> pieces;
  PartialResult partial;
};
} // namespace

void Ring::findPieces(const Run &queries) {
  size_t first = pieces.size();
  for (int64_t step = 0; step < group.size(); ++step)
    for (const Run &held : getHeld(step))
      if (Run keys = schedule.findSeen(queries, held); keys.count != 0)
        pieces.push_back({step, queries, keys, pieces.size() == first, false});
  // Queries that see no key still get their zeros.
  if (pieces.size() == first)
    pieces.push_back({0, queries, {}, true, false});
  pieces.back().isLast = true;
}

Status Ring::allocatePartialResult() {
  if (std::ranges::all_of(pieces, &Piece::isLast))
    return success();
  const Shape &sizes = own.output.sizes;
  SEQPAR_LET(output, scratch.allocate(DType::F32, sizes));
  SEQPAR_LET(logSumExp,
             scratch.allocate(DType::F64, {sizes.begin(), sizes.end() - 1}));
  partial = {output, logSumExp};
  return success();
}

Result<Block> Ring::allocateBlock(Scratch &memory, Runs runs) const {
  Block block{std::move(runs), own};
  Attention &operands = block.operands;
  absl::InlinedVector<Tensor *, 3> parts{&operands.key, &operands.value};
  if (operands.masks.keys)
    parts.push_back(&*operands.masks.keys);
  int64_t size = 0;
  for (Tensor *part : parts) {
    part->sizes[Attention::Rows] = countRows(block.runs);
    size += part->getNumBytes();
  }
  SEQPAR_LET(message, memory.allocate(DType::U8, {size}));
  block.bytes = message.getBytes();
  for (std::byte *next = message.data; Tensor *part : parts) {
    *part = Tensor::contiguous(next, part->dtype, part->sizes);
    next += part->getNumBytes();
  }
  return block;
}

/// Returns the message that has `runs` of `held`.
Result<Block> Ring::pack(Scratch &memory, const Block &held, Runs runs) const {
  if (held.bytes.data() && held.runs == runs)
    return held;
  SEQPAR_LET(packed, allocateBlock(memory, std::move(runs)));
  for (const Run &run : packed.runs) {
    Attention from = held.take(run), to = packed.take(run);
    SEQPAR_TRY(device.copy(from.key, to.key));
    SEQPAR_TRY(device.copy(from.value, to.value));
    if (from.masks.keys && to.masks.keys)
      SEQPAR_TRY(device.copy(*from.masks.keys, *to.masks.keys));
  }
  return std::move(packed);
}

Status Ring::attendToBlock(int64_t step, const Block &block,
                           const std::function<void()> &keepMoving) {
  for (const Piece &piece : pieces) {
    if (piece.step != step)
      continue;
    auto takeRows = [&](const Tensor &tensor) {
      return tensor.slice(Attention::Rows, piece.queries.row,
                          piece.queries.count);
    };
    Attention attention = block.take(piece.keys);
    attention.firstQuery = piece.queries.position;
    attention.firstKey = piece.keys.position;
    attention.query = takeRows(own.query);
    // Only the last piece rounds to the dtype of the result.
    attention.output = takeRows(piece.isLast ? own.output : partial.output);
    if (!piece.isLast)
      attention.logSumExp = takeRows(partial.logSumExp);
    if (!piece.isFirst)
      attention.earlier = {takeRows(partial.output),
                           takeRows(partial.logSumExp)};
    SEQPAR_TRY(device.attend(attention, keepMoving));
  }
  return success();
}

Status Ring::run() {
  if (own.output.getNumElements() != 0)
    for (const Run &queries : schedule.getQueries(group.place))
      findPieces(queries);
  SEQPAR_TRY(allocatePartialResult());

  // One block is sent and read while the next arrives.
  std::array<std::optional<Scratch>, 2> arrivals;
  Block held{getHeld(0), own};
  int64_t lastStep = group.size() - 1;
  for (int64_t step = 0; step < lastStep; ++step) {
    Scratch &arrival = arrivals[step % 2].emplace(device.getMemory());
    SEQPAR_LET(next, allocateBlock(arrival, getHeld(step + 1)));
    Scratch departure(device.getMemory());
    SEQPAR_LET(leaving, pack(departure, held, getHeld(step, /*later=*/1)));
    SEQPAR_TRY(forward.shiftDuring(
        group, {leaving.bytes, next.bytes}, [&](const auto &keepMoving) {
          return attendToBlock(step, held, keepMoving);
        }));
    held = std::move(next);
  }
  return attendToBlock(lastStep, held, [] {});
}

static Result<int64_t> countAllRows(const Group &group, const char *name,
                                    const Tensor &tensor,
                                    std::span<const int64_t> lengths) {
  if (lengths[group.place] != tensor.sizes[Attention::Rows])
    return failure("the lengths [", join(lengths), "] give this rank ",
                   lengths[group.place], " rows, but the ", name, " has ",
                   tensor.sizes[Attention::Rows]);
  return getTotal(lengths);
}

static Status placeHeads(Attention &own, const RingShards &shards) {
  int64_t heads = own.query.sizes[Attention::Heads];
  int64_t keyHeads = own.key.sizes[Attention::Heads];
  if (shards.firstHead < 0 || shards.keyHeads < 0 ||
      shards.queryHeads < heads || shards.firstHead > shards.queryHeads - heads)
    return failure(heads, " heads from head ", shards.firstHead,
                   " on are not among ", shards.queryHeads);
  SEQPAR_LET(headsPerKey, countHeadsPerKey(shards.queryHeads, shards.keyHeads));
  own.firstHead = shards.firstHead;
  own.headsPerKey = headsPerKey;
  int64_t read = KeyHeads(own.firstHead, heads, headsPerKey).count;
  if (heads != 0 && keyHeads != read)
    return failure("the query's heads read ", read,
                   " key heads, but the key has ", keyHeads);
  return success();
}

Status runtime::attendOnRing(Forward &forward, const Group &group,
                             Attention own, const RingShards &shards) {
  SEQPAR_LET(queries,
             countAllRows(group, "query", own.query, shards.queryRows));
  SEQPAR_LET(keys, countAllRows(group, "key", own.key, shards.keyRows));
  Scratch scratch(forward.getDevice().getMemory());
  SEQPAR_TRY(prepare(forward.getDevice(), scratch, own,
                     {queries, keys, shards.queryHeads}));
  SEQPAR_TRY(placeHeads(own, shards));
  return Ring(forward, group, scratch, own, shards).run();
}
