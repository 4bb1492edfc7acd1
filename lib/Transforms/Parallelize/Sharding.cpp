//===- Sharding.cpp - Spreading a split from op to op ---------------------===//
//
// An op passes a shard on if it has a factor along that dimension; see
// RowRules.cpp. A join of rows does so by listing the segments of its inputs,
// and a slice by taking whole segments. A loop carries a shard if it is given
// or yields one of the same length, which spares a gather on each trip. Its
// body is read again until no argument changes. The subclasses say only where a
// split begins, and which further ops it may pass.
//
//===----------------------------------------------------------------------===//

#include "Sharding.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace seqpar;

//===----------------------------------------------------------------------===//
// One op
//===----------------------------------------------------------------------===//

static SmallVector<Placement> place(ArrayRef<int> dims,
                                    const Segments &segments) {
  return llvm::map_to_vector(dims, [&](int dim) {
    return dim == Factor::none ? Placement()
                               : Shard{static_cast<unsigned>(dim), segments};
  });
}

/// The ranks of a collective must all have the same shard.
bool Sharding::mayShard(Operation *op, const Shard &shard) const {
  auto collective = dyn_cast<CollectiveOpInterface>(op);
  return !collective || llvm::all_of(shard.segments, [&](const Segment &it) {
    return (sum(it)->varying & exprs.getMask(collective.getGroup())) == 0;
  });
}

/// A slice along the rows is local if it takes whole segments.
std::optional<OpPlacement>
Sharding::placeSlice(OffsetSizeAndStrideOpInterface op,
                     const Shard &rows) const {
  if (getNumFacts(op->getOperand(0).getType()) !=
          getNumFacts(op->getResult(0).getType()) ||
      !isOneInteger(op.getMixedStrides()[rows.dim]))
    return std::nullopt;
  ArrayRef<Segment> segments = rows.segments;
  for (size_t first = 0; first < segments.size(); ++first) {
    if (sum(segments.take_front(first)) !=
        getFact(op.getMixedOffsets()[rows.dim], frame, exprs))
      continue;
    for (size_t count = 1; first + count <= segments.size(); ++count) {
      Shard taken{rows.dim, Segments(segments.slice(first, count))};
      if (sum(taken.segments) !=
          getFact(op.getMixedSizes()[rows.dim], frame, exprs))
        continue;
      bool inserts = isa<tensor::InsertSliceOp>(*op);
      OpPlacement placement{
          {}, {inserts ? rows : taken}, Segments(segments.take_front(first))};
      if (inserts)
        placement.operands.push_back(taken);
      placement.operands.push_back(rows);
      placement.operands.resize(op->getNumOperands());
      return placement;
    }
  }
  return std::nullopt;
}

std::optional<OpPlacement> Sharding::placeFromOperand(OpOperand &operand,
                                                      const Shard &rows) {
  Operation *op = operand.getOwner();
  if (!mayShard(op, rows))
    return std::nullopt;
  for (const Factor &factor : getFactors(op, frame))
    if (factor.operands[operand.getOperandNumber()] ==
        static_cast<int>(rows.dim))
      return OpPlacement{place(factor.operands, rows.segments),
                         place(factor.results, rows.segments)};
  if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return placeReshape(op, operand.get(), rows);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return placeSlice(slice, rows);
  if (auto slice = dyn_cast<tensor::InsertSliceOp>(op)) {
    Placement whole = getNatural(slice.getDest(), rows.dim);
    auto placement = whole ? placeSlice(slice, *whole) : std::nullopt;
    return placement && placement->operands[operand.getOperandNumber()] == rows
               ? placement
               : std::nullopt;
  }
  auto concat = dyn_cast<tensor::ConcatOp>(op);
  Segments joined =
      concat ? origins.lookup({concat, rows.dim}).segments : Segments();
  if (joined.empty())
    return std::nullopt;
  auto getRows = [&](Value input) { return getNatural(input, rows.dim); };
  return OpPlacement{llvm::map_to_vector(concat.getInputs(), getRows),
                     {Shard{rows.dim, joined}}};
}

std::optional<OpPlacement> Sharding::placeFromResult(OpResult result,
                                                     const Shard &rows) const {
  Operation *op = result.getOwner();
  if (!mayShard(op, rows))
    return std::nullopt;
  for (const Factor &factor : getFactors(op, frame))
    if (factor.results[result.getResultNumber()] == static_cast<int>(rows.dim))
      return OpPlacement{place(factor.operands, rows.segments),
                         place(factor.results, rows.segments)};
  if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return placeReshape(op, result, rows);
  if (auto slice = dyn_cast<tensor::InsertSliceOp>(op))
    return placeSlice(slice, rows);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    Placement whole = getNatural(slice.getSource(), rows.dim);
    return whole ? placeSlice(slice, *whole) : std::nullopt;
  }
  auto concat = dyn_cast<tensor::ConcatOp>(op);
  if (!concat)
    return std::nullopt;
  OpPlacement placement{{}, {rows}};
  Segments joined;
  for (Value input : concat.getInputs())
    if (const Placement &part =
            placement.operands.emplace_back(getNatural(input, rows.dim)))
      joined.append(part->segments);
    else
      return std::nullopt;
  return joined == rows.segments ? std::optional(placement) : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Propagation
//===----------------------------------------------------------------------===//

void Sharding::propagateThroughLoop(scf::ForOp loop) {
  Operation *yield = loop.getBody()->getTerminator();
  // An argument changes at most once, so this ends.
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    propagateForwards(*loop.getBody());
    for (auto [init, argument, next] :
         llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(),
                   yield->getOperands())) {
      Placement rows = get(next) ? get(next) : get(init);
      if (get(argument) || !rows ||
          getLength(argument, rows->dim) != getLength(init, rows->dim))
        continue;
      produced[argument] = rows;
      hasChanged = true;
    }
  }
  for (auto [init, argument, next, result] :
       llvm::zip(loop.getInitArgsMutable(), loop.getRegionIterArgs(),
                 yield->getOpOperands(), loop.getResults())) {
    Placement rows = get(argument);
    wanted[&init] = rows;
    wanted[&next] = rows;
    produced[result] = rows;
  }
}

void Sharding::propagateThroughBranch(scf::IfOp branch) {
  for (OpResult result : branch->getResults()) {
    OpOperand &ofThen =
        branch.thenYield()->getOpOperand(result.getResultNumber());
    OpOperand &ofElse =
        branch.elseYield()->getOpOperand(result.getResultNumber());
    Placement rows = get(ofThen.get()) ? get(ofThen.get()) : get(ofElse.get());
    // The branches may give different lengths.
    if (rows &&
        getLength(result, rows->dim) != getLength(ofThen.get(), rows->dim))
      rows.reset();
    if (rows &&
        getLength(result, rows->dim) != getLength(ofElse.get(), rows->dim))
      rows.reset();
    wanted[&ofThen] = rows;
    wanted[&ofElse] = rows;
    produced[result] = rows;
  }
}

void Sharding::propagateForwards(Block &block) {
  for (Operation &op : block) {
    traceOrigins(&op);
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && isAnalysed(loop.getBody())) {
      propagateThroughLoop(loop);
    } else if (isa<scf::IfOp, scf::WhileOp, scf::IndexSwitchOp>(op)) {
      for (Region &region : op.getRegions())
        if (!region.empty() && isAnalysed(&region.front()))
          propagateForwards(region.front());
      if (auto branch = dyn_cast<scf::IfOp>(op);
          branch && isAnalysed(branch.thenBlock()))
        propagateThroughBranch(branch);
    } else if (isSeed(&op)) {
      apply(&op, placeSeed(&op));
    } else {
      std::optional<OpPlacement> placement;
      for (OpOperand &operand : op.getOpOperands())
        if (Placement rows = get(operand.get()); rows && !placement)
          placement = placeFromOperand(operand, *rows);
      apply(&op, placement);
    }
  }
}

void Sharding::propagateBackwards(Operation *op) {
  if (isSharded(op) || !isAnalysed(op->getBlock()) || isSeed(op))
    return;
  std::optional<OpPlacement> placement;
  for (OpResult result : op->getResults()) {
    for (OpOperand &use : result.getUses()) {
      if (readsSize(use))
        continue;
      Placement rows = getWanted(use);
      if (rows && !rows->mayBeOne && !placement)
        placement = placeFromResult(result, *rows);
      if (!rows || !placement ||
          placement->results[result.getResultNumber()] != rows ||
          mustSplitInPlace(use))
        return;
    }
  }
  if (placement)
    apply(op, placement);
}

void Sharding::propagate() {
  Block &body = func::FuncOp(frame.function).front();
  if (!isAnalysed(&body))
    return;
  propagateForwards(body);
  for (Operation *op : findOpsPastTheGathers(body, *this))
    apply(op, std::nullopt);
  body.getParentOp()->walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](Operation *op) { propagateBackwards(op); });
}
