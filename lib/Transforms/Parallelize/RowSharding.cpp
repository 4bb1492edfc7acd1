//===- RowSharding.cpp - Splitting the rows of a sequence -----------------===//
//
// An attention is placed by which of its operands have the rows of the
// sequence, and Sharding.cpp spreads that to the ops around it:
//
// - Queries and keys: all are split, for a `parallel_attention`.
// - Only the queries, as in attention to a text: each rank attends to the whole
//   keys, with no message. If a mask needs positions, the keys are split too.
// - Only the keys: each rank attends to its own, and the results are merged.
//
// Masks that go by position need the ranks' rows in their true order. Under
// those, joined sequences are split as one.
//
//===----------------------------------------------------------------------===//

#include "RowSharding.h"

using namespace mlir;
using namespace seqpar;

RowSharding::RowSharding(LengthAnalysis &lengths,
                         ArrayRef<std::pair<Value, unsigned>> sequences)
    : Sharding(lengths) {
  for (auto [argument, dim] : sequences) {
    origins[{argument, dim}].isSequence = true;
    if (LengthExpr length = getLength(argument, dim); !length->isConstant())
      sequenceLengths[length] = true;
  }
  propagate();
}

void RowSharding::balance() {
  // An attention has one order for its queries and its keys.
  SmallVector<std::pair<LengthExpr, LengthExpr>> alike;
  func::FuncOp(frame.function).walk([&](AttentionOp op) {
    Placement queries = getWanted(op.getQueryMutable()),
              keys = getWanted(op.getKeyMutable());
    if (!queries || !keys || !op.dependsOnPositions() ||
        queries->segments.size() > 1 || keys->segments.size() > 1)
      return;
    alike.emplace_back(queries->segments.front().count,
                       keys->segments.front().count);
    // With a window or documents, work is even already, and fewer keys travel.
    if (op.getCausal() && !op.getBefore() && !op.getDocuments())
      balanced.insert(queries->segments.front().count);
  });
  for (size_t known = 0;
       std::exchange(known, balanced.size()) != balanced.size();)
    for (auto [queries, keys] : alike)
      if (isBalanced(queries) || isBalanced(keys))
        balanced.insert_range(std::array{queries, keys});
}

bool RowSharding::dependsOnSequence(LengthExpr length) const {
  if (auto known = sequenceLengths.find(length); known != sequenceLengths.end())
    return known->second;
  bool depends = llvm::any_of(
      length->operands, [&](LengthExpr it) { return dependsOnSequence(it); });
  return sequenceLengths[length] = depends;
}

bool RowSharding::hasSequence(Value tensor) const {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type && frame.facts.contains(tensor) &&
         (get(tensor) ||
          llvm::any_of(llvm::seq<unsigned>(type.getRank()), [&](unsigned dim) {
            return origins.lookup({tensor, dim}).isSequence ||
                   dependsOnSequence(getLength(tensor, dim));
          }));
}

bool RowSharding::isSequence(AttentionOp op, Value operand) {
  unsigned dim = AttentionDims(op.getLayout()).rows;
  Placement rows = get(operand);
  LengthExpr length = getLength(operand, dim);
  return (rows && rows->dim == dim) ||
         origins.lookup({operand, dim}).isSequence ||
         dependsOnSequence(length) ||
         (op->hasAttr(SeqparDialect::sequenceAttrName) &&
          length == getLength(op.getQuery(), dim));
}

std::optional<OpPlacement> RowSharding::placeSeed(Operation *seed) {
  auto op = cast<AttentionOp>(seed);
  if (isSequence(op, op.getQuery()))
    overSequence.insert(op);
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
    Placement rows = getNatural(tensor, dim);
    if (rows && keepsOrder)
      rows->segments = {Segment(sum(rows->segments))};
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
      placement.operands.back() = Shard{2, queries->segments};
    return placement;
  }
  // Whole queries are worth a merge only where that saves a gather of the keys.
  if (!keys || (!queries && (op.dependsOnOrder() || get(op.getKey()) != keys)))
    return std::nullopt;
  placement.operands[1] = placement.operands[2] = keys;
  if (op.getKeyMask())
    placement.operands[firstMask] = Shard{1, keys->segments};
  if (!queries && bias)
    placement.operands.back() = Shard{3, keys->segments};
  return placement;
}
