//===- GpuLoops.cpp - The loops of a linalg op on a GPU -------------------===//
//
// This is the kernel that works for any op and any alignment; GpuRows.cpp has
// the fast one. The grid has a limit, and threads step through the tasks by its
// size. A block shares a reduction only if each output is folded by one op that
// has a neutral element. Each thread then folds its own terms from that
// element, the block combines those, and one thread adds what the output held
// before.
//
//===----------------------------------------------------------------------===//

#include "GpuLoops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

static Value limitBlocks(OpBuilder &builder, Location loc, Value blocks) {
  // Enough to fill any GPU many times over. Each block loops over the rest.
  constexpr int64_t maxBlocks = 1 << 16;
  return builder.createOrFold<arith::MinUIOp>(
      loc, blocks, arith::ConstantIndexOp::create(builder, loc, maxBlocks));
}

GpuGrid GpuGrid::forThreads(OpBuilder &builder, Location loc, Value count) {
  Value threads = arith::ConstantIndexOp::create(builder, loc, flatThreads);
  return {limitBlocks(
              builder, loc,
              builder.createOrFold<arith::CeilDivUIOp>(loc, count, threads)),
          flatThreads};
}

Value seqpar::buildThreadLoop(OpBuilder &builder, Location loc, Value count) {
  Value threads = arith::ConstantIndexOp::create(builder, loc, flatThreads);
  Value ofBlock = arith::MulIOp::create(
      builder, loc, gpu::BlockIdOp::create(builder, loc, gpu::Dimension::x),
      threads);
  Value first = arith::AddIOp::create(
      builder, loc, ofBlock,
      gpu::ThreadIdOp::create(builder, loc, gpu::Dimension::x));
  Value step = arith::MulIOp::create(
      builder, loc, gpu::GridDimOp::create(builder, loc, gpu::Dimension::x),
      threads);
  auto loop = scf::ForOp::create(builder, loc, first, count, step);
  builder.setInsertionPointToStart(loop.getBody());
  return loop.getInductionVar();
}

GpuLoops::GpuLoops(OpBuilder &builder, linalg::LinalgOp op)
    : LinalgLoops(builder, op) {
  // The kernel and its launch must decide alike, so only types count.
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  auto loops =
      llvm::filter_to_vector(llvm::seq<unsigned>(sizes.size()),
                             [&](unsigned loop) { return sizes[loop] != 1; });
  for (unsigned loop : loops)
    (isIndependent(loop) ? parallel : serial).push_back(loop);
  if (serial.empty() || serial.back() != loops.back() ||
      !areOutputsFixedInTask() || !findCombiners())
    return;

  // A dynamic size counts as a large one.
  uint64_t length = 1;
  for (unsigned loop : serial)
    length = llvm::SaturatingMultiply<uint64_t>(length, sizes[loop]);
  constexpr uint64_t elementsForEachLane = 8;
  if (length >= warpThreads / 2)
    blockThreads = length <= elementsForEachLane * warpThreads
                       ? warpThreads
                       : 4 * warpThreads;
}

bool GpuLoops::areOutputsFixedInTask() {
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
    AffineMap map = op.getMatchingIndexingMap(&output);
    return llvm::none_of(
        serial, [&](unsigned loop) { return map.isFunctionOfDim(loop); });
  });
}

static std::optional<gpu::AllReduceOperation> getReductionKind(Operation *op) {
  using Kind = gpu::AllReduceOperation;
  auto is = [](Kind kind) { return [kind](auto) { return kind; }; };
  return TypeSwitch<Operation *, std::optional<Kind>>(op)
      .Case<arith::AddFOp, arith::AddIOp>(is(Kind::ADD))
      .Case<arith::MulFOp, arith::MulIOp>(is(Kind::MUL))
      .Case<arith::MaximumFOp>(is(Kind::MAXIMUMF))
      .Case<arith::MinimumFOp>(is(Kind::MINIMUMF))
      .Case<arith::MaxNumFOp>(is(Kind::MAXNUMF))
      .Case<arith::MinNumFOp>(is(Kind::MINNUMF))
      .Case<arith::MaxSIOp>(is(Kind::MAXSI))
      .Case<arith::MinSIOp>(is(Kind::MINSI))
      .Case<arith::MaxUIOp>(is(Kind::MAXUI))
      .Case<arith::MinUIOp>(is(Kind::MINUI))
      .Case<arith::AndIOp>(is(Kind::AND))
      .Case<arith::OrIOp>(is(Kind::OR))
      .Case<arith::XOrIOp>(is(Kind::XOR))
      .Default([](Operation *) { return std::nullopt; });
}

bool GpuLoops::findCombiners() {
  for (OpOperand &output : op.getDpsInitsMutable()) {
    if (!op.payloadUsesValueFromOperand(&output))
      return false;
    BlockArgument old = op.getMatchingBlockArgument(&output);
    Operation *combiner =
        op.getMatchingYieldValue(&output)->get().getDefiningOp();
    if (!old.hasOneUse() || *old.user_begin() != combiner ||
        !combiner->hasOneUse() || old.getType().isIndex())
      return false;
    std::optional<gpu::AllReduceOperation> kind = getReductionKind(combiner);
    std::optional<TypedAttr> neutral =
        kind ? arith::getNeutralElement(combiner) : std::nullopt;
    if (!neutral)
      return false;
    combiners.push_back({combiner, *kind, *neutral});
  }
  return true;
}

GpuGrid GpuLoops::buildGrid() {
  Value tasks = multiplyRanges(1, parallel);
  if (blockThreads == 0)
    return GpuGrid::forThreads(builder, loc, tasks);
  return {limitBlocks(builder, loc, tasks), blockThreads};
}

ValueRange GpuLoops::buildFold(Value first, Value step, ValueRange initial) {
  auto buildTrip = [&](OpBuilder &, Location, Value index, ValueRange sums) {
    setIndices(serial, index);
    scf::YieldOp::create(builder, loc, buildBody(llvm::to_vector(sums)));
  };
  return scf::ForOp::create(builder, loc, first, multiplyRanges(1, serial),
                            step, initial, buildTrip)
      .getResults();
}

void GpuLoops::buildThreadTask() {
  SmallVector<Value> outputs(op.getNumDpsInits());
  if (!serial.empty() && areOutputsFixedInTask()) {
    for (auto [value, output] :
         llvm::zip_equal(outputs, op.getDpsInitsMutable()))
      value = load(output);
    outputs = buildFold(getIndex(0), getIndex(1), outputs);
  } else {
    if (!serial.empty()) {
      auto loop = scf::ForOp::create(builder, loc, getIndex(0),
                                     multiplyRanges(1, serial), getIndex(1));
      builder.setInsertionPointToStart(loop.getBody());
      setIndices(serial, loop.getInductionVar());
    }
    outputs = buildBody(outputs);
  }
  for (auto [value, output] : llvm::zip_equal(outputs, op.getDpsInitsMutable()))
    store(value, output);
}

/// Shuffles move at least 32 bits.
Value GpuLoops::reduceOverBlock(Value partial, const Combiner &combiner) {
  Type type = partial.getType();
  bool isNarrow = type.getIntOrFloatBitWidth() < 32;
  if (isNarrow && isa<FloatType>(type))
    partial =
        arith::ExtFOp::create(builder, loc, builder.getF32Type(), partial);
  else if (isNarrow) // This keeps both the signed and the unsigned order.
    partial =
        arith::ExtSIOp::create(builder, loc, builder.getI32Type(), partial);
  Value total = gpu::AllReduceOp::create(
      builder, loc, partial,
      gpu::AllReduceOperationAttr::get(op.getContext(), combiner.kind),
      /*uniform=*/true);
  if (!isNarrow)
    return total;
  if (isa<FloatType>(type))
    return arith::TruncFOp::create(builder, loc, type, total);
  return arith::TruncIOp::create(builder, loc, type, total);
}

void GpuLoops::buildBlockTasks() {
  Value first = gpu::BlockIdOp::create(builder, loc, gpu::Dimension::x);
  Value step = gpu::GridDimOp::create(builder, loc, gpu::Dimension::x);
  auto tasks = scf::ForOp::create(builder, loc, first,
                                  multiplyRanges(1, parallel), step);
  builder.setInsertionPointToStart(tasks.getBody());
  setIndices(parallel, tasks.getInductionVar());

  Value thread = gpu::ThreadIdOp::create(builder, loc, gpu::Dimension::x);
  SmallVector<Value> totals;
  for (const Combiner &combiner : combiners)
    totals.push_back(arith::ConstantOp::create(builder, loc, combiner.neutral));
  totals = buildFold(thread, getIndex(blockThreads), totals);
  for (auto [total, combiner] : llvm::zip_equal(totals, combiners))
    total = reduceOverBlock(total, combiner);
  // The next task's reductions reuse the shared memory that these are read
  // from.
  gpu::BarrierOp::create(builder, loc);

  Value isFirst = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq,
                                        thread, getIndex(0));
  builder.setInsertionPointToStart(
      scf::IfOp::create(builder, loc, isFirst).thenBlock());
  for (auto [total, combiner, output] :
       llvm::zip_equal(totals, combiners, op.getDpsInitsMutable())) {
    Value initial = load(output);
    Operation *result = builder.clone(*combiner.op);
    result->setOperands({initial, total});
    store(result->getResult(0), output);
  }
}

void GpuLoops::build() {
  OpBuilder::InsertionGuard guard(builder);
  if (blockThreads != 0)
    return buildBlockTasks();
  setIndices(parallel,
             buildThreadLoop(builder, loc, multiplyRanges(1, parallel)));
  buildThreadTask();
}
