//===- GpuRows.cpp - Rows of vectors on a GPU -----------------------------===//
//
// A thread takes 16 bytes of a row at a time, and its neighbours the next.
// Where it has few such turns they are written out, so that what it has read
// for a reduction is still in its registers for the results. Tasks are numbered
// in 32 bits, and a task's indices follow by multiplying with reciprocals from
// the host.
//
//===----------------------------------------------------------------------===//

#include "GpuRows.h"

#include "Kernels/Captures.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "seqpar/Dialect/DTypes.h"

using namespace mlir;
using namespace seqpar;
using Predicate = arith::CmpIPredicate;

static constexpr int64_t maxTurns = 4;
static constexpr int64_t maxTasks = std::numeric_limits<int32_t>::max();

unsigned GpuRows::chooseLanes(linalg::LinalgOp op) {
  int64_t narrowest = 8;
  for (Value value : Captures(op).passed)
    if (auto type = dyn_cast<MemRefType>(value.getType()))
      narrowest =
          std::min<int64_t>(narrowest, getByteWidth(type.getElementType()));
  return gpuAccessBytes / std::max<int64_t>(narrowest, 2);
}

/// A warp needs no barrier. Wider rows get the block that leaves the fewest
/// threads idle.
static int64_t chooseTeam(int64_t numVectors) {
  constexpr int64_t maxThreads = 512;
  if (numVectors <= maxTurns * warpThreads)
    return std::min<int64_t>(llvm::PowerOf2Ceil(numVectors), warpThreads);
  int64_t best = flatThreads, leastWork = std::numeric_limits<int64_t>::max();
  for (int64_t turns = 2; turns <= maxTurns; ++turns) {
    int64_t threads =
        llvm::alignTo(llvm::divideCeil(numVectors, turns), warpThreads);
    if (threads <= maxThreads && threads * turns < leastWork)
      std::tie(best, leastWork) = std::pair(threads, threads * turns);
  }
  return best;
}

GpuRows::GpuRows(OpBuilder &builder, linalg::LinalgOp op, unsigned numLanes)
    : RowLoops(builder, op, numLanes, /*areAccessesAligned=*/true) {
  if (hasReductions(op)) {
    constexpr int64_t assumedWidth = 4096;
    int64_t width = numLanes;
    for (Value it : getWidths())
      width = std::max(width, getConstantIntValue(it).value_or(assumedWidth));
    teamThreads = chooseTeam(width / numLanes);
    // A row that fails a check skips its shuffles, which are for whole warps.
    op->walk([&](Operation *it) {
      if (isa<GuardOp, CheckOp>(it))
        teamThreads = std::max(teamThreads, warpThreads);
    });
  }
  blockThreads = teamThreads > warpThreads ? teamThreads : flatThreads;
}

SmallVector<Value> GpuRows::getTaskSizes() {
  auto sizes =
      llvm::map_to_vector(rows, [&](unsigned it) { return ranges[it]; });
  if (!hasReductions(op))
    sizes.push_back(countVectorsOfRow());
  return sizes;
}

Value GpuRows::countTasks() {
  return hasReductions(op) ? countRows()
                           : lanes.make<arith::MulIOp>(multiplyRanges(1, rows),
                                                       countVectorsOfRow());
}

GpuGrid GpuRows::buildGrid() {
  Value tasks = countTasks();
  GpuGrid grid{lanes.make<arith::CeilDivUIOp>(
                   tasks, getIndex(blockThreads / teamThreads)),
               blockThreads,
               {tasks}};
  for (auto [position, size] : llvm::enumerate(getTaskSizes())) {
    if (position == 0 || getConstantIntValue(size))
      continue;
    Value below = lanes.make<arith::DivUIOp>(
        getIndex(std::numeric_limits<int64_t>::max()),
        lanes.make<arith::MaxUIOp>(size, getIndex(1)));
    grid.arguments.push_back(lanes.make<arith::AddIOp>(below, getIndex(1)));
  }
  return grid;
}

/// With r = ceil(2^63 / size), task / size is task * r / 2^63 for all tasks and
/// sizes below 2^31. That is two multiplications.
SmallVector<Value> GpuRows::splitTask(Value task, ValueRange reciprocals) {
  SmallVector<Value> sizes = getTaskSizes(), parts(sizes.size());
  auto toWord = [&](Value index) {
    return lanes.make<arith::IndexCastUIOp>(builder.getI32Type(), index);
  };
  auto toIndex = [&](Value word) {
    return lanes.make<arith::IndexCastUIOp>(builder.getIndexType(), word);
  };
  auto shift = [&](Value index, int64_t bits) {
    return lanes.make<arith::ShRUIOp>(index, getIndex(bits));
  };
  for (size_t i = sizes.size(); i-- > 1;) {
    Value word = toWord(task), size = toWord(sizes[i]);
    if (getConstantIntValue(sizes[i])) {
      task = toIndex(lanes.make<arith::DivUIOp>(word, size));
    } else {
      Value low = lanes.make<arith::AndIOp>(reciprocals.back(), getIndex(~0U));
      Value carry = shift(lanes.make<arith::MulIOp>(task, low), 32);
      Value high =
          lanes.make<arith::MulIOp>(task, shift(reciprocals.back(), 32));
      task = toIndex(toWord(shift(lanes.make<arith::AddIOp>(high, carry), 31)));
      reciprocals = reciprocals.drop_back();
    }
    parts[i] = toIndex(lanes.make<arith::SubIOp>(
        word, lanes.make<arith::MulIOp>(toWord(task), size)));
  }
  if (!parts.empty())
    parts.front() = task;
  return parts;
}

Value GpuRows::buildHasFewTasks() {
  return lanes.make<arith::CmpIOp>(Predicate::ule, countTasks(),
                                   getIndex(maxTasks));
}

Value GpuRows::buildIsAligned(const Alignments &alignments) {
  Value remainders = getIndex(0);
  auto require = [&](Value value, int64_t divisor) {
    remainders = lanes.make<arith::OrIOp>(
        remainders, lanes.make<arith::AndIOp>(value, getIndex(divisor - 1)));
  };
  for (Value width : getWidths())
    require(width, lanes.numLanes);
  for (auto [buffer, elements] : alignments) {
    auto type = cast<MemRefType>(buffer.getType());
    require(lanes.make<memref::ExtractAlignedPointerAsIndexOp>(buffer),
            elements * getByteWidth(type.getElementType()));
    auto layout =
        memref::ExtractStridedMetadataOp::create(builder, loc, buffer);
    auto [strides, offset] = type.getStridesAndOffset();
    if (ShapedType::isDynamic(offset))
      require(layout.getOffset(), elements);
    for (auto [inType, stride] : llvm::zip_equal(strides, layout.getStrides()))
      if (ShapedType::isDynamic(inType))
        require(stride, elements);
  }
  return lanes.make<arith::CmpIOp>(Predicate::eq, remainders, getIndex(0));
}

SmallVector<GpuRows::Turn> GpuRows::getTurns(Value numVectors) {
  SmallVector<Turn> turns;
  int64_t count = getConstantIntValue(numVectors).value_or(0);
  if (count > maxTurns * teamThreads)
    return turns;
  for (int64_t first = 0; first < count; first += teamThreads) {
    Value position = lanes.make<arith::AddIOp>(member, lanes.getIndex(first));
    Value last = lanes.getIndex(count - 1);
    if (first + teamThreads <= count)
      turns.push_back(
          {position, lanes.make<arith::ConstantIntOp>(1, /*width=*/1)});
    else
      turns.push_back(
          {lanes.make<arith::MinUIOp>(position, last),
           lanes.make<arith::CmpIOp>(Predicate::ule, position, last)});
  }
  return turns;
}

Value GpuRows::reduceOverTeam(ReduceRowOp reduction, Value partial) {
  if (teamThreads <= warpThreads) {
    for (int distance = 1; distance < teamThreads; distance *= 2)
      partial =
          combine(reduction, partial,
                  gpu::ShuffleOp::create(builder, loc, partial, distance,
                                         warpThreads, gpu::ShuffleMode::XOR)
                      .getShuffleResult());
    return partial;
  }
  auto total = gpu::AllReduceOp::create(
      builder, loc, partial, gpu::AllReduceOperationAttr(), /*uniform=*/true);
  OpBuilder::InsertionGuard guard(builder);
  Block *pair = builder.createBlock(
      &total.getBody(), {}, {partial.getType(), partial.getType()}, {loc, loc});
  gpu::YieldOp::create(
      builder, loc,
      combine(reduction, pair->getArgument(0), pair->getArgument(1)));
  return total;
}

Value GpuRows::buildReduction(ReduceRowOp reduction) {
  SmallVector<Turn> turns = getTurns(countVectors(reduction.getSize()));
  // A failed check skips the rest of its block. Unless that is the body of a
  // loop, the team would wait for this thread.
  for (Operation &nested : *reduction.getBody())
    if (isa<GuardOp, CheckOp>(nested) && dependence.dependsOnColumn(&nested))
      turns.clear();
  Value sums;
  for (auto [position, exists] : turns) {
    Value terms = buildTerms(reduction, position);
    terms = lanes.make<arith::SelectOp>(exists, terms, getNeutral(reduction));
    sums = sums ? combine(reduction, sums, terms) : terms;
  }
  if (!sums)
    sums = buildReductionLoop(reduction, member, teamThreads);
  return reduceOverTeam(reduction, combineLanes(reduction, sums));
}

void GpuRows::buildTeamTask(Value isActive) {
  auto storeIf = [&](Value exists, const Results &results) {
    OpBuilder::InsertionGuard guard(builder);
    auto choice = scf::IfOp::create(
        builder, loc, lanes.make<arith::AndIOp>(isActive, exists));
    builder.setInsertionPointToStart(choice.thenBlock());
    store(results);
  };
  buildRow();
  Value numVectors = countVectorsOfRow();
  SmallVector<Turn> turns = getTurns(numVectors);
  if (turns.empty()) {
    auto loop = scf::ForOp::create(builder, loc, member, numVectors,
                                   getIndex(teamThreads));
    builder.setInsertionPointToStart(loop.getBody());
    return storeIf(isActive, buildColumns(loop.getInductionVar()));
  }
  // No load may pass a store, so these come last.
  auto results = llvm::map_to_vector<maxTurns>(
      turns, [&](const Turn &turn) { return buildColumns(turn.position); });
  for (auto [turn, ofTurn] : llvm::zip_equal(turns, results))
    storeIf(turn.exists, ofTurn);
}

FailureOr<Alignments> GpuRows::build(ValueRange arguments) {
  if (!hasWholeVectors() || getWidths().empty())
    return failure();
  OpBuilder::InsertionGuard guard(builder);
  Value thread = gpu::ThreadIdOp::create(builder, loc, gpu::Dimension::x);
  Value block = gpu::BlockIdOp::create(builder, loc, gpu::Dimension::x);
  Value task = block, numTasks = arguments.front();
  member = thread;
  Value isActive = lanes.make<arith::ConstantIntOp>(1, /*width=*/1);
  if (teamThreads != blockThreads) {
    Value first =
        lanes.make<arith::MulIOp>(block, getIndex(blockThreads / teamThreads));
    task = lanes.make<arith::AddIOp>(
        first, lanes.make<arith::DivUIOp>(thread, getIndex(teamThreads)));
    member = lanes.make<arith::RemUIOp>(thread, getIndex(teamThreads));
    isActive = lanes.make<arith::CmpIOp>(Predicate::ult, task, numTasks);
  }

  if (hasReductions(op)) {
    // A team past the last row repeats that, for the sake of its warp.
    task = lanes.make<arith::SelectOp>(
        isActive, task, lanes.make<arith::SubIOp>(numTasks, getIndex(1)));
  } else {
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, loc, isActive).thenBlock());
  }
  SmallVector<Value> parts = splitTask(task, arguments.drop_front());
  for (auto [loop, index] : llvm::zip(rows, parts))
    indices[loop] = index;
  if (hasReductions(op)) {
    buildTeamTask(isActive);
  } else {
    buildRow();
    store(buildColumns(parts.back()));
  }
  if (accesses.splitsStores() || vectorizer.splitsRegions())
    return failure();
  return accesses.getAlignments();
}
