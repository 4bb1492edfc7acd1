//===- BatchSharding.cpp - Splitting the samples of a batch ---------------===//
//
// Samples never meet in an attention, so splitting them needs no exchange, and
// Sharding.cpp spreads the split from there. What is particular to the batch is
// that models fold other dimensions into it. A split passes a reshape only if
// the samples are the outermost part of the joined dimension, since only then
// are a rank's elements in one piece.
//
//===----------------------------------------------------------------------===//

#include "BatchSharding.h"

using namespace mlir;
using namespace seqpar;

static bool isOne(LengthExpr length) {
  return length->isConstant() && length->constant == 1;
}

/// Returns a coefficient, and the factors that it goes with.
static std::pair<int64_t, SmallVector<LengthExpr>> factorize(LengthExpr expr) {
  if (expr->isConstant())
    return {expr->constant, {}};
  LengthExprBuilder::Terms terms = LengthExprBuilder::getTerms(expr);
  if (terms.size() != 1 || LengthExprBuilder::getConstantTerm(expr) != 0)
    return {1, {expr}};
  auto [term, coefficient] = terms.front();
  if (term->kind != LengthNode::Product)
    return {coefficient, {term}};
  return {coefficient, llvm::to_vector(term->operands)};
}

/// Returns null unless the division is seen to be exact.
static LengthExpr divide(LengthExpr a, LengthExpr b, LengthExprBuilder &exprs) {
  auto [scale, factors] = factorize(a);
  auto [divisor, others] = factorize(b);
  if (divisor <= 0 || scale % divisor != 0)
    return nullptr;
  for (LengthExpr other : others) {
    auto *found = llvm::find(factors, other);
    if (found == factors.end())
      return nullptr;
    factors.erase(found);
  }
  LengthExpr quotient = exprs.constant(scale / divisor);
  for (LengthExpr factor : factors)
    quotient = exprs.multiply(quotient, factor);
  return quotient;
}

Placement BatchSharding::carry(Operation *op, Value value,
                               const Shard &shard) const {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  auto groups =
      expand ? expand.getReassociationIndices()
             : cast<tensor::CollapseShapeOp>(op).getReassociationIndices();
  Value expanded = expand ? op->getResult(0) : op->getOperand(0);
  const auto *group = value != expanded
                          ? &groups[shard.dim]
                          : llvm::find_if(groups, [&](ArrayRef<int64_t> dims) {
                              return llvm::is_contained(dims, shard.dim);
                            });
  if (group == groups.end())
    return std::nullopt;
  ArrayRef<int64_t> dims = ArrayRef(*group).drop_while(
      [&](int64_t dim) { return isOne(getLength(expanded, dim)); });
  if (dims.empty() || (value == expanded && dims.front() != shard.dim))
    return std::nullopt;

  Segment samples = shard.segments.front();
  auto dim = static_cast<unsigned>(value == expanded ? group - groups.begin()
                                                     : dims.front());
  if (value == expanded) {
    samples.unit = samples.unit ? samples.unit : exprs.constant(1);
    for (int64_t inner : dims.drop_front())
      samples.unit = exprs.multiply(samples.unit, getLength(expanded, inner));
  } else {
    samples.unit = divide(getLength(expanded, dim), samples.count, exprs);
  }
  if (!samples.unit || !samples.unit->isLocalAtEntry())
    return std::nullopt;
  if (isOne(samples.unit))
    samples.unit = nullptr;
  return Shard{dim, {samples}};
}

std::optional<OpPlacement>
BatchSharding::placeReshape(Operation *op, Value value,
                            const Shard &shard) const {
  Placement other = carry(op, value, shard);
  if (!other)
    return std::nullopt;
  bool isOperand = value == op->getOperand(0);
  OpPlacement placement{{isOperand ? shard : other},
                        {isOperand ? other : shard}};
  placement.operands.resize(op->getNumOperands());
  return placement;
}

void BatchSharding::traceOrigins(Operation *op) {
  // Guidance joins two batches of one, which must not both go to one rank.
  if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
    Sharding::traceOrigins(op);
    origins.erase({concat, concat.getDim()});
    return;
  }
  Sharding::traceOrigins(op);
  if (!isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return;
  Value source = op->getOperand(0);
  for (unsigned dim = 0; dim < getNumFacts(source.getType()); ++dim)
    if (Placement natural = getNatural(source, dim))
      if (Placement folded = carry(op, source, *natural);
          folded && folded->segments.front().unit)
        origins[{op->getResult(0), folded->dim}].segments = folded->segments;
}

StringRef BatchSharding::getObstacle(AttentionOp op) const {
  unsigned dim = AttentionDims(op.getLayout()).batch;
  if (!isAnalysed(op->getBlock()))
    return "nothing is known of the op around it";
  LengthExpr samples = getLength(op.getQuery(), dim);
  if (isOne(samples))
    return "it has one sample";
  if (!getNatural(op.getQuery(), dim))
    return "their number does not follow from the sizes of the arguments";
  return {};
}

std::optional<OpPlacement> BatchSharding::placeSeed(Operation *seed) {
  auto op = cast<AttentionOp>(seed);
  if (!getObstacle(op).empty())
    return std::nullopt;
  Placement samples =
      getNatural(op.getQuery(), AttentionDims(op.getLayout()).batch);
  OpPlacement placement{{samples, samples, samples}, {samples}};
  if (op.getDocuments())
    placement.operands.emplace_back();
  for (Value mask : op.getMasks()) {
    LengthExpr size = getLength(mask, 0);
    Shard shard{0, samples->segments};
    shard.mayBeOne = mask != op.getKeyMask() && !size->isConstant() &&
                     size != sum(shard.segments) && get(mask) != shard;
    bool isBroadcast = mask != op.getKeyMask() && isOne(size);
    placement.operands.push_back(isBroadcast ? Placement() : shard);
  }
  return placement;
}
