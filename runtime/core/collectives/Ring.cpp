//===- Ring.cpp - Attention over the keys of a group ----------------------===//
//
// The keys of each member are a block, which moves on by one member at each
// step. While a block travels, its holder attends to it and merges that into a
// partial result.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/Ring.h"

#include "core/base/Lengths.h"
#include "core/hal/KeyRange.h"

#include <algorithm>
#include <array>
#include <numeric>

using namespace seqpar;
using namespace seqpar::runtime;

static std::vector<int64_t> getOffsets(std::span<const int64_t> lengths) {
  std::vector<int64_t> offsets(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(),
                      int64_t{0});
  return offsets;
}

namespace {
/// Which blocks move and are read at each step. It follows from the lengths
/// alone, so the two ends of a hop always agree.
class Schedule {
public:
  Schedule(const RingShards &shards, bool isCausal)
      : shards(shards), size(std::ssize(shards.keyRows)), isCausal(isCausal),
        firstQueries(getOffsets(shards.queryRows)),
        firstKeys(getOffsets(shards.keyRows)) {}

  /// The block that the member at `place` holds at `step`.
  int64_t getBlock(int64_t place, int64_t step) const {
    return (place - step + size) % size;
  }

  /// Documents play no part, since they may be on the device.
  bool reads(int64_t place, int64_t block) const {
    int64_t queries = shards.queryRows[place];
    return queries != 0 &&
           !findVisibleKeys({isCausal}, firstQueries[place] + queries - 1,
                            firstKeys[block], shards.keyRows[block])
                .empty();
  }

  /// The rows of `block` that move on after `step`: all, if anyone further on
  /// reads them.
  int64_t countMovingRows(int64_t block, int64_t step) const {
    while (++step < size)
      if (reads((block + step) % size, block))
        return shards.keyRows[block];
    return 0;
  }

  const RingShards &shards;
  int64_t size;
  bool isCausal;
  std::vector<int64_t> firstQueries;
  std::vector<int64_t> firstKeys;
};

/// Keys, values and the key mask of some rows, as one message.
struct Block {
  /// Lays out `rows` like those of `model`, at `memory`.
  Block(const Attention &model, int64_t rows, std::byte *memory) {
    size_t size = 0;
    auto append = [&](const Tensor &like) {
      Shape sizes = like.sizes;
      sizes[Attention::Rows] = rows;
      Tensor part = Tensor::contiguous(memory ? memory + size : nullptr,
                                       like.dtype, std::move(sizes));
      size += part.getNumBytes();
      return part;
    };
    key = append(model.key);
    value = append(model.value);
    if (model.masks.keys)
      mask = append(*model.masks.keys);
    numBytes = size;
  }

  std::span<std::byte> getBytes() const { return {key.data, numBytes}; }

  Tensor key;
  Tensor value;
  std::optional<Tensor> mask;
  size_t numBytes = 0;
};

class Ring {
public:
  Ring(Forward &forward, const Group &group, Scratch &scratch,
       const Attention &own, const RingShards &shards)
      : forward(forward), device(forward.getDevice()), group(group),
        scratch(scratch), own(own), schedule(shards, own.masks.isCausal) {}

  Status run();

private:
  Status allocate();
  Status packOwnBlock();
  Status attendToBlock(int64_t step, const std::function<void()> &keepMoving);

  /// Where the block of `step` lies. One slot is sent and read while the other
  /// fills.
  Block getSlot(int64_t step, int64_t rows) const {
    return {own, rows, slots[step % 2]};
  }

  Forward &forward;
  Device &device;
  const Group &group;
  Scratch &scratch;
  const Attention &own;
  Schedule schedule;
  std::array<std::byte *, 2> slots{};
  /// The steps at which this rank computes.
  std::vector<int64_t> activeSteps;
  PartialResult partial;
};
} // namespace

Status Ring::allocate() {
  if (activeSteps.size() > 1) {
    const Shape &sizes = own.output.sizes;
    SEQPAR_LET(output, scratch.allocate(DType::F32, sizes));
    SEQPAR_LET(logSumExp,
               scratch.allocate(DType::F64, {sizes.begin(), sizes.end() - 1}));
    partial = {output, logSumExp};
  }
  if (group.size() == 1)
    return success();
  auto rowBytes = static_cast<int64_t>(Block(own, 1, nullptr).numBytes);
  for (std::byte *&slot : slots) {
    SEQPAR_LET(
        memory,
        scratch.allocate(
            DType::U8, {std::ranges::max(schedule.shards.keyRows), rowBytes}));
    slot = memory.data;
  }
  return success();
}

Status Ring::packOwnBlock() {
  int64_t rows = schedule.countMovingRows(group.place, 0);
  if (rows == 0)
    return success();
  Block packed = getSlot(0, rows);
  SEQPAR_TRY(device.copy(own.key, packed.key));
  SEQPAR_TRY(device.copy(own.value, packed.value));
  if (own.masks.keys && packed.mask)
    return device.copy(*own.masks.keys, *packed.mask);
  return success();
}

Status Ring::attendToBlock(int64_t step,
                           const std::function<void()> &keepMoving) {
  if (!std::ranges::binary_search(activeSteps, step))
    return success();
  int64_t block = schedule.getBlock(group.place, step);
  Attention attention = own;
  attention.firstQuery = schedule.firstQueries[group.place];
  attention.firstKey = schedule.firstKeys[block];
  if (step != 0) {
    Block arrived = getSlot(step, schedule.shards.keyRows[block]);
    attention.key = arrived.key;
    attention.value = arrived.value;
    attention.masks.keys = arrived.mask;
  }
  if (step != activeSteps.front())
    attention.earlier = partial;
  // Only the last step rounds to the dtype of the result.
  if (step != activeSteps.back()) {
    attention.output = partial.output;
    attention.logSumExp = partial.logSumExp;
  }
  return device.attend(attention, keepMoving);
}

Status Ring::run() {
  if (own.output.getNumElements() != 0) {
    for (int64_t step = 0; step < group.size(); ++step)
      if (schedule.reads(group.place, schedule.getBlock(group.place, step)))
        activeSteps.push_back(step);
    // Queries that see no key still get their zeros.
    if (activeSteps.empty())
      activeSteps.push_back(0);
  }
  SEQPAR_TRY(allocate());
  SEQPAR_TRY(packOwnBlock());

  int64_t lastStep = group.size() - 1;
  for (int64_t step = 0; step < lastStep; ++step) {
    auto getMoving = [&](int64_t held) {
      int64_t block = schedule.getBlock(group.place, held);
      return getSlot(held, schedule.countMovingRows(block, step)).getBytes();
    };
    SEQPAR_TRY(forward.shiftDuring(group,
                                   {getMoving(step), getMoving(step + 1)},
                                   [&](const auto &keepMoving) {
                                     return attendToBlock(step, keepMoving);
                                   }));
  }
  return attendToBlock(lastStep, [] {});
}

static Result<int64_t> countRows(const Group &group, const char *name,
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
  SEQPAR_LET(queries, countRows(group, "query", own.query, shards.queryRows));
  SEQPAR_LET(keys, countRows(group, "key", own.key, shards.keyRows));
  Scratch scratch(forward.getDevice().getMemory());
  SEQPAR_TRY(prepare(forward.getDevice(), scratch, own, queries, keys));
  SEQPAR_TRY(placeHeads(own, shards));
  return Ring(forward, group, scratch, own, shards).run();
}
