//===- Sharding.cpp - Which values of an entry are sharded ----------------===//

#include "Sharding.h"

#include "mlir/IR/Iterators.h"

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

void Sharding::balance() {
  // An attention has one order for its queries and its keys.
  SmallVector<std::pair<LengthExpr, LengthExpr>> alike;
  func::FuncOp(frame.function).walk([&](AttentionOp op) {
    Placement queries = getWanted(op.getQueryMutable()),
              keys = getWanted(op.getKeyMutable());
    if (!queries || !keys || !op.dependsOnPositions() ||
        queries->segments.size() > 1 || keys->segments.size() > 1)
      return;
    alike.emplace_back(queries->segments.front(), keys->segments.front());
    // With a window or documents, work is even already, and fewer keys travel.
    if (op.getCausal() && !op.getBefore() && !op.getDocuments())
      balanced.insert(queries->segments.front());
  });
  for (size_t known = 0;
       std::exchange(known, balanced.size()) != balanced.size();)
    for (auto [queries, keys] : alike)
      if (isBalanced(queries) || isBalanced(keys))
        balanced.insert_range(std::array{queries, keys});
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
// One op
//===----------------------------------------------------------------------===//

static SmallVector<Placement> place(ArrayRef<int> dims,
                                    const Segments &segments) {
  return llvm::map_to_vector(dims, [&](int dim) {
    return dim == Factor::none ? Placement()
                               : Rows{static_cast<unsigned>(dim), segments};
  });
}

bool Sharding::isSequence(AttentionOp op, Value operand) {
  unsigned dim = AttentionDims(op.getLayout()).rows;
  Placement rows = get(operand);
  LengthExpr length = getLength(operand, dim);
  return (rows && rows->dim == dim) ||
         origins.lookup({operand, dim}).isSequence ||
         dependsOnSequence(length) ||
         (op->hasAttr(SeqparDialect::sequenceAttrName) &&
          length == getLength(op.getQuery(), dim));
}

std::optional<Sharding::OpPlacement> Sharding::placeAttention(AttentionOp op) {
  unsigned dim = AttentionDims(op.getLayout()).rows;
  Value bias = op.getNamedMasks().bias;
  bool isBiasOfKeys =
      !bias || cast<ShapedType>(bias.getType()).getDimSize(2) == 1;
  // A bias can follow the rows, unless it might turn out to be broadcast. Under
  // the other masks, the ranks' rows must stand in their true order.
  bool keepsOrder =
      op.dependsOnOrder() ||
      (!isBiasOfKeys && getLength(bias, 2) != getLength(op.getQuery(), dim));
  auto getRows = [&](Value tensor) {
    Placement rows = getNaturalRows(tensor, dim);
    if (rows && keepsOrder)
      rows->segments = {sum(rows->segments)};
    return rows;
  };
  Placement queries =
      isSequence(op, op.getQuery()) ? getRows(op.getQuery()) : std::nullopt;
  Placement keys = getRows(op.getKey());
  OpPlacement placement{SmallVector<Placement>(op->getNumOperands()),
                        {queries}};
  placement.operands[0] = queries;
  unsigned firstMask = op.getODSOperandIndexAndLength(4).first;

  if (queries && !keepsOrder && (!keys || !isSequence(op, op.getKey()))) {
    if (!isBiasOfKeys)
      placement.operands.back() = Rows{2, queries->segments};
    return placement;
  }
  // Whole queries are worth a merge only where that saves a gather of the keys.
  if (!keys || (!queries && (op.dependsOnOrder() || get(op.getKey()) != keys)))
    return std::nullopt;
  placement.operands[1] = placement.operands[2] = keys;
  if (op.getKeyMask())
    placement.operands[firstMask] = Rows{1, keys->segments};
  if (!queries && bias)
    placement.operands.back() = Rows{3, keys->segments};
  return placement;
}

/// A slice along the rows is local if it takes whole segments.
std::optional<Sharding::OpPlacement>
Sharding::placeSlice(OffsetSizeAndStrideOpInterface op,
                     const Rows &rows) const {
  if (getNumFacts(op->getOperand(0).getType()) !=
          getNumFacts(op->getResult(0).getType()) ||
      !isOneInteger(op.getMixedStrides()[rows.dim]))
    return std::nullopt;
  ArrayRef<LengthExpr> segments = rows.segments;
  for (size_t first = 0; first < segments.size(); ++first) {
    if (sum(Segments(segments.take_front(first))) !=
        getFact(op.getMixedOffsets()[rows.dim], frame, exprs))
      continue;
    for (size_t count = 1; first + count <= segments.size(); ++count) {
      Rows taken{rows.dim, Segments(segments.slice(first, count))};
      if (sum(taken.segments) !=
          getFact(op.getMixedSizes()[rows.dim], frame, exprs))
        continue;
      bool inserts = isa<tensor::InsertSliceOp>(*op);
      OpPlacement placement{{}, {inserts ? rows : taken}, first};
      if (inserts)
        placement.operands.push_back(taken);
      placement.operands.push_back(rows);
      placement.operands.resize(op->getNumOperands());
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
  if (auto slice = dyn_cast<tensor::InsertSliceOp>(op)) {
    Placement whole = getNaturalRows(slice.getDest(), rows.dim);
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
  if (auto slice = dyn_cast<tensor::InsertSliceOp>(op))
    return placeSlice(slice, rows);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    Placement whole = getNaturalRows(slice.getSource(), rows.dim);
    return whole ? placeSlice(slice, *whole) : std::nullopt;
  }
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
  if (isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(op))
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
      if (isSequence(attention, attention.getQuery()))
        overSequence.insert(attention);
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
