//===- VarianceState.cpp - The variance analysis in one function ----------===//
//
// The rules go by an op's operands alone, and so would lose that two lengths
// are equal. To make up for it, each symbolic length has a bound: the only axes
// along which it can differ. Every result with that length narrows the bound,
// and so does a plan that checks it. The variance of a value is cut down to the
// bounds of its lengths. An undo log takes bounds back at the end of a block.
//
//===----------------------------------------------------------------------===//

#include "VarianceState.h"

using namespace mlir;
using namespace seqpar;

bool Variance::add(Cause cause) {
  cause.axes &= ~axes;
  if (cause.axes == 0)
    return false;
  axes |= cause.axes;
  causes.push_back(cause);
  return true;
}

bool Variance::join(const Variance &other) {
  bool hasGrown = false;
  for (const Cause &cause : other.causes)
    hasGrown |= add(cause);
  return hasGrown;
}

Variance Variance::operator|(const Variance &other) const {
  Variance both = *this;
  both.join(other);
  return both;
}

Variance Variance::within(AxisMask kept) const {
  Variance result;
  for (const Cause &cause : causes)
    result.add({cause.axes & kept, cause.source, cause.decider});
  return result;
}

Variance Variance::steering(Operation *decider) const {
  Variance result = *this;
  for (Cause &cause : result.causes)
    cause.decider = decider;
  return result;
}

bool ValueVariance::join(const ValueVariance &other) {
  dims.resize(std::max(dims.size(), other.dims.size()));
  bool hasGrown = contents.join(other.contents);
  for (auto [dim, added] : llvm::zip(dims, other.dims))
    hasGrown |= dim.join(added);
  return hasGrown;
}

Variance ValueVariance::getShape() const {
  Variance shape;
  for (const Variance &dim : dims)
    shape.join(dim);
  return shape;
}

VarianceState::VarianceState(VarianceFrame &frame,
                             const LengthExprBuilder &exprs)
    : frame(frame), exprs(exprs) {
  for (auto [position, size] : llvm::enumerate(exprs.getMesh().getSizes()))
    if (size != 1)
      allAxes |= 1U << position;
}

ValueVariance VarianceState::spread(Type type, const Variance &contents,
                                    const Variance &shape) {
  ValueVariance variance{contents, {}};
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (int64_t size : tensor.getShape())
      variance.dims.push_back(ShapedType::isDynamic(size) ? shape : Variance());
  return variance;
}

ValueVariance VarianceState::getUnknown(Value value) const {
  Variance anything(allAxes, value);
  return spread(value.getType(), anything, anything);
}

ArrayRef<LengthExpr> VarianceState::getFacts(Value value) const {
  if (!frame.lengths || isa<LengthsType>(value.getType()))
    return {};
  auto found = frame.lengths->facts.find(value);
  if (found == frame.lengths->facts.end())
    return {};
  return found->second;
}

AxisMask VarianceState::getBound(LengthExpr expr, unsigned &budget) const {
  AxisMask axes = expr->varying & bounds.lookup_or(expr, allAxes);
  if (axes == 0 || expr->operands.empty() || budget == 0)
    return axes;
  --budget;
  AxisMask ofOperands = 0;
  for (LengthExpr operand : expr->operands)
    ofOperands |= getBound(operand, budget);
  return axes & ofOperands;
}

void VarianceState::sharpen(Value value, ValueVariance &variance) const {
  for (auto [slot, fact] : llvm::enumerate(getFacts(value))) {
    // Looking at a few nodes keeps the time linear in the program.
    unsigned budget = 16;
    Variance &part =
        variance.dims.empty() ? variance.contents : variance.dims[slot];
    part = part.within(getBound(fact, budget));
  }
}

ValueVariance VarianceState::lookup(Value value) const {
  // In unstructured control flow, a use may be read before its definition.
  ValueVariance variance = spread(value.getType(), {}, {});
  variance.join(frame.values.lookup(value));
  sharpen(value, variance);
  return variance;
}

Variance VarianceState::lookupAll(ValueRange values) const {
  Variance all;
  for (Value value : values)
    all.join(lookup(value).getAll());
  return all;
}

bool VarianceState::define(Value value, ValueVariance variance) {
  variance.join(spread(value.getType(), {}, {}));
  sharpen(value, variance);
  ValueVariance &known = frame.values[value];
  bool hasGrown = known.join(variance);
  growth += hasGrown;
  // The arguments of a loop are defined outside the scope of their trip.
  if (isa<OpResult>(value))
    for (auto [slot, fact] : llvm::enumerate(getFacts(value)))
      addBound(
          {fact,
           (known.dims.empty() ? known.contents : known.dims[slot]).getAxes()});
  return hasGrown;
}

void VarianceState::addBound(Bound bound) {
  auto [expr, axes] = bound;
  AxisMask &known = bounds.try_emplace(expr, allAxes).first->second;
  if ((known & ~axes) == 0)
    return;
  overwritten.emplace_back(expr, known);
  known &= axes;
}

void VarianceState::addCheck(Bound bound) {
  size_t count = overwritten.size();
  addBound(bound);
  if (overwritten.size() != count)
    checks.push_back(bound);
}

void VarianceState::noteChecked(Operation *op, Value value, unsigned slot,
                                AxesAttr group) {
  AxisMask axes = getMask(group);
  if (frame.lengths && frame.lengths->conditions.contains(op->getBlock()) &&
      (frame.control.at(op->getBlock()).getAxes() & axes) == 0)
    addCheck({getFacts(value)[slot], ~axes});
}

SmallVector<VarianceState::Bound> VarianceState::restore(Mark mark) {
  while (overwritten.size() > mark.bounds) {
    auto [expr, axes] = overwritten.pop_back_val();
    bounds[expr] = axes;
  }
  SmallVector<Bound> added(llvm::drop_begin(checks, mark.checks));
  checks.truncate(mark.checks);
  return added;
}
