//===- Sharding.cpp - Which values of an entry are sharded ----------------===//

#include "Sharding.h"

#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

Sharding::Sharding(LengthAnalysis &lengths,
                   ArrayRef<std::pair<Value, unsigned>> sequences)
    : frame(lengths.getEntryFrame()), exprs(lengths.getExprBuilder()) {
  for (auto [argument, dim] : sequences) {
    origins[{argument, dim}].isSequence = true;
    if (LengthExpr length = getLength(argument, dim); !length->isConstant())
      sequenceLengths[length] = true;
  }
  Block &body = func::FuncOp(frame.function).front();
  if (!isAnalysed(&body))
    return;
  propagateForwards(body);
  for (Operation *op : findOpsPastTheGathers(body, *this))
    apply(op, std::nullopt);
  body.getParentOp()->walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](Operation *op) { propagateBackwards(op); });
}

bool Sharding::isSharded(Operation *op) const {
  return llvm::any_of(op->getResults(),
                      [&](Value result) { return get(result).has_value(); });
}

bool Sharding::readsSize(OpOperand &use) {
  auto dim = dyn_cast<tensor::DimOp>(use.getOwner());
  return dim && dim.getConstantIndex();
}

LengthExpr Sharding::sum(const Segments &segments) const {
  LengthExpr total = exprs.constant(0);
  for (LengthExpr segment : segments)
    total = exprs.add(total, segment);
  return total;
}

bool Sharding::mustSplitInPlace(OpOperand &use) const {
  Placement rows = getWanted(use);
  if (!rows || getLength(use.get(), rows->dim) == sum(rows->segments))
    return false;
  for (Operation *op = use.getOwner();
       op->getParentRegion() != use.get().getParentRegion();
       op = op->getParentOp())
    if (LengthExpr runs = frame.conditions.lookup(op->getBlock());
        !isa<scf::ForOp>(op->getParentOp()) || !runs || !runs->isConstant() ||
        runs->constant == 0)
      return true;
  return false;
}

//===----------------------------------------------------------------------===//
// Where dimensions come from
//===----------------------------------------------------------------------===//

bool Sharding::dependsOnSequence(LengthExpr length) {
  if (auto known = sequenceLengths.find(length); known != sequenceLengths.end())
    return known->second;
  bool depends = llvm::any_of(
      length->operands, [&](LengthExpr it) { return dependsOnSequence(it); });
  return sequenceLengths[length] = depends;
}

Placement Sharding::getNaturalRows(Value tensor, unsigned dim) const {
  if (Placement rows = get(tensor); rows && rows->dim == dim)
    return rows;
  if (Segments segments = origins.lookup({tensor, dim}).segments;
      !segments.empty())
    return Rows{dim, segments};
  LengthExpr length = getLength(tensor, dim);
  return length->isLocalAtEntry() ? Placement({dim, {length}}) : std::nullopt;
}

/// A dynamic length shows by itself whether it follows from the sequence. A
/// static one does not, so this follows the dimensions.
void Sharding::traceOrigins(Operation *op) {
  auto inherit = [&](Value from, int64_t fromDim, Value to, int64_t toDim,
                     bool isSameLength) {
    Origin source = origins.lookup({from, fromDim});
    Origin &target = origins[{to, toDim}];
    target.isSequence |= source.isSequence;
    if (isSameLength && target.segments.empty())
      target.segments = source.segments;
  };
  for (const Factor &factor : getFactors(op, frame))
    for (auto [operand, from] :
         llvm::zip_equal(op->getOperands(), factor.operands))
      for (auto [result, to] :
           llvm::zip_equal(op->getResults(), factor.results))
        if (from != Factor::none)
          inherit(operand, from, result, to, /*isSameLength=*/true);

  TypeSwitch<Operation *>(op)
      .Case([&](tensor::ConcatOp concat) {
        Segments segments;
        bool isKnown = true;
        for (Value input : concat.getInputs()) {
          inherit(input, concat.getDim(), concat, concat.getDim(),
                  /*isSameLength=*/false);
          Placement rows = getNaturalRows(input, concat.getDim());
          isKnown &= rows.has_value();
          segments.append(rows ? rows->segments : Segments());
        }
        // Each segment costs a split or a gather of its own.
        constexpr size_t maxSegments = 8;
        if (isKnown && segments.size() <= maxSegments)
          origins[{concat, concat.getDim()}].segments = segments;
      })
      .Case([&](tensor::CollapseShapeOp collapse) {
        for (auto [to, group] :
             llvm::enumerate(collapse.getReassociationIndices()))
          for (int64_t from : group)
            inherit(collapse.getSrc(), from, collapse, to,
                    /*isSameLength=*/false);
      })
      .Case([&](tensor::ExpandShapeOp expand) {
        for (auto [from, group] :
             llvm::enumerate(expand.getReassociationIndices()))
          for (int64_t to : group)
            inherit(expand.getSrc(), from, expand, to, /*isSameLength=*/false);
      })
      .Case<tensor::ExtractSliceOp, tensor::PadOp>([&](auto it) {
        if (it.getSourceType().getRank() == it.getResultType().getRank())
          for (int64_t dim = 0; dim < it.getSourceType().getRank(); ++dim)
            inherit(it.getSource(), dim, it, dim, /*isSameLength=*/false);
      })
      .Case([&](scf::ForOp loop) {
        for (auto [init, argument, result] :
             llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(),
                       loop.getResults()))
          for (unsigned dim = 0; isa<TensorType>(init.getType()) &&
                                 dim < getNumFacts(init.getType());
               ++dim)
            for (Value to : {Value(argument), Value(result)})
              inherit(init, dim, to, dim,
                      getLength(init, dim) == getLength(to, dim));
      });
}

//===----------------------------------------------------------------------===//
// One op
//===----------------------------------------------------------------------===//

static SmallVector<Placement> place(ArrayRef<int> dims,
                                    const Segments &segments) {
  return llvm::map_to_vector(dims, [&](int dim) {
    return dim == Factor::none ? Placement()
                               : Rows{static_cast<unsigned>(dim), segments};
  });
}

std::optional<Sharding::OpPlacement> Sharding::placeAttention(AttentionOp op) {
  unsigned dim = AttentionDims(op.getLayout()).rows;
  auto isSequence = [&](Value tensor) {
    Placement rows = get(tensor);
    return (rows && rows->dim == dim) ||
           origins.lookup({tensor, dim}).isSequence ||
           dependsOnSequence(getLength(tensor, dim));
  };
  // Under these masks, the ranks' rows must stand in their true order.
  bool hasPositions = op.dependsOnPositions();
  auto getRows = [&](Value tensor) {
    Placement rows = getNaturalRows(tensor, dim);
    if (rows && hasPositions)
      rows->segments = {sum(rows->segments)};
    return rows;
  };
  Placement queries = getRows(op.getQuery());
  if (!queries || !isSequence(op.getQuery()))
    return std::nullopt;
  OpPlacement placement{SmallVector<Placement>(op->getNumOperands()),
                        {queries}};
  placement.operands[0] = queries;
  Placement keys = getRows(op.getKey());
  if (!hasPositions && (!keys || !isSequence(op.getKey())))
    return placement;
  if (!keys)
    return std::nullopt;
  placement.operands[1] = placement.operands[2] = keys;
  if (op.getKeyMask())
    placement.operands.back() = Rows{1, keys->segments};
  return placement;
}

/// A slice along the rows is local if it takes whole segments.
std::optional<Sharding::OpPlacement>
Sharding::placeSlice(tensor::ExtractSliceOp op, const Rows &rows) const {
  if (op.getSourceType().getRank() != op.getType().getRank() ||
      !isOneInteger(op.getMixedStrides()[rows.dim]))
    return std::nullopt;
  ArrayRef<LengthExpr> segments = rows.segments;
  for (size_t first = 0; first < segments.size(); ++first) {
    if (sum(Segments(segments.take_front(first))) !=
        getFact(op.getMixedOffsets()[rows.dim], frame, exprs))
      continue;
    for (size_t count = 1; first + count <= segments.size(); ++count) {
      Segments taken(segments.slice(first, count));
      if (sum(taken) != getFact(op.getMixedSizes()[rows.dim], frame, exprs))
        continue;
      OpPlacement placement{SmallVector<Placement>(op->getNumOperands()),
                            {Rows{rows.dim, taken}},
                            first};
      placement.operands[0] = rows;
      return placement;
    }
  }
  return std::nullopt;
}

std::optional<Sharding::OpPlacement>
Sharding::placeFromOperand(OpOperand &operand, const Rows &rows) {
  Operation *op = operand.getOwner();
  for (const Factor &factor : getFactors(op, frame))
    if (factor.operands[operand.getOperandNumber()] ==
        static_cast<int>(rows.dim))
      return OpPlacement{place(factor.operands, rows.segments),
                         place(factor.results, rows.segments)};
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return placeSlice(slice, rows);
  auto concat = dyn_cast<tensor::ConcatOp>(op);
  Segments joined =
      concat ? origins.lookup({concat, rows.dim}).segments : Segments();
  if (joined.empty())
    return std::nullopt;
  auto getRows = [&](Value input) { return getNaturalRows(input, rows.dim); };
  return OpPlacement{llvm::map_to_vector(concat.getInputs(), getRows),
                     {Rows{rows.dim, joined}}};
}

std::optional<Sharding::OpPlacement>
Sharding::placeFromResult(OpResult result, const Rows &rows) const {
  Operation *op = result.getOwner();
  for (const Factor &factor : getFactors(op, frame))
    if (factor.results[result.getResultNumber()] == static_cast<int>(rows.dim))
      return OpPlacement{place(factor.operands, rows.segments),
                         place(factor.results, rows.segments)};
  auto concat = dyn_cast<tensor::ConcatOp>(op);
  if (!concat)
    return std::nullopt;
  OpPlacement placement{{}, {rows}};
  Segments joined;
  for (Value input : concat.getInputs())
    if (const Placement &part =
            placement.operands.emplace_back(getNaturalRows(input, rows.dim)))
      joined.append(part->segments);
    else
      return std::nullopt;
  return joined == rows.segments ? std::optional(placement) : std::nullopt;
}

void Sharding::apply(Operation *op,
                     const std::optional<OpPlacement> &placement) {
  if (isa<tensor::ExtractSliceOp>(op))
    skippedSegments[op] = placement ? placement->skippedSegments : 0;
  for (OpOperand &operand : op->getOpOperands())
    wanted[&operand] = placement
                           ? placement->operands[operand.getOperandNumber()]
                           : Placement();
  for (OpResult result : op->getResults())
    produced[result] =
        placement ? placement->results[result.getResultNumber()] : Placement();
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
    } else if (auto attention = dyn_cast<AttentionOp>(op)) {
      apply(&op, placeAttention(attention));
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
  if (isSharded(op) || !isAnalysed(op->getBlock()) || isa<AttentionOp>(op))
    return;
  std::optional<OpPlacement> placement;
  for (OpResult result : op->getResults()) {
    for (OpOperand &use : result.getUses()) {
      if (readsSize(use))
        continue;
      Placement rows = getWanted(use);
      if (rows && !placement)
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
