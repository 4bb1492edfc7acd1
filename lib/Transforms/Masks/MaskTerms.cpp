//===- MaskTerms.cpp - A bias as a conjunction of masks -------------------===//
//
// A float bias is first taken apart into the conditions under which it hides a
// key, and what it adds otherwise. The conditions are split at each "and", with
// negations pushed inwards. A comparison of positions is read as a linear form
// in query i and key j. It is dropped if it holds for all rows, and narrows the
// window if it bounds i - j. Each other condition is filed by the indices that
// it depends on, so what is not understood is still applied.
//
//===----------------------------------------------------------------------===//

#include "MaskTerms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace seqpar;
using Predicate = arith::CmpIPredicate;

namespace {
/// `query * i + key * j + offset`, for query i and key j.
struct Linear {
  int64_t query = 0;
  int64_t key = 0;
  LengthExpr offset = nullptr;
};

class TermFinder {
public:
  TermFinder(MaskElement &element, LengthAnalysis &lengths, LengthExpr queries,
             LengthExpr keys, bool hidesByLowest)
      : element(element), frame(lengths.getEntryFrame()),
        exprs(lengths.getExprBuilder()), queries(queries), keys(keys),
        hidesByLowest(hidesByLowest),
        builder(element.getValue().getLoc(), element.append()) {}

  MaskTerms run() {
    if (Value value = element.getValue(); isa<FloatType>(value.getType()))
      terms.addend = splitAddend(value);
    else
      require(value, true);
    return terms;
  }

private:
  std::optional<Linear> readLinear(Value value);
  std::optional<Linear> combine(const Linear &a, const Linear &b,
                                int64_t factor);
  bool requireNotNegative(const Linear &form);
  bool requireAtLeast(Value large, Value small, int64_t margin);
  bool requireComparison(arith::CmpIOp compare, bool wanted);
  /// Notes that a key is visible only if `condition` is `wanted`.
  void require(Value condition, bool wanted);
  bool hides(Value addend) const;
  Value splitAddend(Value value);

  /// Bounds the search, since it reads a value as often as that is used.
  bool takeStep() { return --stepsLeft >= 0; }

  MaskElement &element;
  const Frame &frame;
  LengthExprBuilder &exprs;
  LengthExpr queries;
  LengthExpr keys;
  bool hidesByLowest;
  ImplicitLocOpBuilder builder;
  MaskTerms terms;
  int stepsLeft = 4096;
};
} // namespace

/// Returns `a + factor * b`, if it cannot overflow 32 bits for any sequence
/// that could be attended to.
std::optional<Linear> TermFinder::combine(const Linear &a, const Linear &b,
                                          int64_t factor) {
  Linear sum{a.query + factor * b.query, a.key + factor * b.key,
             exprs.add(a.offset, b.offset, factor)};
  constexpr int64_t maxOffset = 1 << 28;
  int64_t constant = LengthExprBuilder::getConstantTerm(sum.offset);
  if (std::abs(sum.query) > 1 || std::abs(sum.key) > 1 ||
      constant > maxOffset || constant < -maxOffset)
    return std::nullopt;
  return sum;
}

std::optional<Linear> TermFinder::readLinear(Value value) {
  Type type = value.getType();
  if (!takeStep() ||
      (!type.isIndex() && !type.isInteger(64) && !type.isInteger(32)))
    return std::nullopt;
  Linear zero{0, 0, exprs.constant(0)};
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return combine(zero, {0, 0, exprs.constant(*constant)}, 1);
  if (value == element.getIndex(MaskElement::Queries))
    return Linear{1, 0, zero.offset};
  if (value == element.getIndex(MaskElement::Keys))
    return Linear{0, 1, zero.offset};
  if (auto facts = frame.facts.find(value);
      facts != frame.facts.end() && isWord(type))
    return combine(zero, {0, 0, facts->second.front()}, 1);

  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return readLinear(op->getOperand(0));
  if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<Linear> a = readLinear(op->getOperand(0)),
                        b = readLinear(op->getOperand(1));
  if (!a || !b)
    return std::nullopt;
  if (!isa<arith::MulIOp>(op))
    return combine(*a, *b, isa<arith::AddIOp>(op) ? 1 : -1);
  for (auto [form, factor] : {std::pair(*a, *b), std::pair(*b, *a)})
    if (factor.query == 0 && factor.key == 0 && factor.offset->isConstant())
      return combine(zero, form, factor.offset->constant);
  return std::nullopt;
}

/// Returns whether no term is needed beyond the window, which this narrows.
bool TermFinder::requireNotNegative(const Linear &form) {
  LengthExpr least = form.offset;
  for (auto [factor, rows] :
       {std::pair(form.query, queries), std::pair(form.key, keys)})
    if (factor < 0)
      least = exprs.add(least, exprs.add(rows, exprs.constant(-1)), factor);
  if (least->isConstant() && least->constant >= 0)
    return true;
  if (form.query != -form.key || !form.offset->isConstant() ||
      form.offset->constant < 0)
    return false;
  std::optional<int64_t> &bound = form.key > 0 ? terms.before : terms.after;
  bound =
      std::min(bound.value_or(form.offset->constant), form.offset->constant);
  return true;
}

/// For `large >= small + margin`.
bool TermFinder::requireAtLeast(Value large, Value small, int64_t margin) {
  auto distance = small.getDefiningOp<math::AbsIOp>();
  std::optional<Linear> a = readLinear(large),
                        b = readLinear(distance ? distance.getOperand()
                                                : small);
  if (!a || !b)
    return false;
  a->offset = exprs.add(a->offset, exprs.constant(-margin));
  auto holds = [&](int64_t sign) {
    std::optional<Linear> form = combine(*a, *b, -sign);
    return form && requireNotNegative(*form);
  };
  return holds(1) && (!distance || holds(-1));
}

bool TermFinder::requireComparison(arith::CmpIOp compare, bool wanted) {
  Value a = compare.getLhs(), b = compare.getRhs();
  Predicate predicate = wanted ? compare.getPredicate()
                               : arith::invertPredicate(compare.getPredicate());
  switch (predicate) {
  case Predicate::sge:
  case Predicate::sgt:
    return requireAtLeast(a, b, predicate == Predicate::sgt);
  case Predicate::sle:
  case Predicate::slt:
    return requireAtLeast(b, a, predicate == Predicate::slt);
  case Predicate::eq:
    return requireAtLeast(a, b, 0) && requireAtLeast(b, a, 0);
  default:
    break;
  }
  // Of indices themselves, unsigned comparisons are the signed ones.
  auto isIndex = [&](Value it) {
    return isa<BlockArgument>(it) && element.holds(it);
  };
  if (predicate == Predicate::ne || !isIndex(a) || !isIndex(b))
    return false;
  if (predicate == Predicate::ule || predicate == Predicate::ult)
    std::swap(a, b);
  return requireAtLeast(
      a, b, predicate == Predicate::ult || predicate == Predicate::ugt);
}

/// Returns a constant, also one that is converted from another type.
static std::optional<APFloat> readFloat(Value value) {
  if (APFloat number(0.0); matchPattern(value, m_ConstantFloat(&number)))
    return number;
  Operation *op = value.getDefiningOp();
  std::optional<APFloat> number =
      isa_and_present<arith::ExtFOp, arith::TruncFOp>(op)
          ? readFloat(op->getOperand(0))
          : std::nullopt;
  bool isInexact = false;
  if (number)
    number->convert(cast<FloatType>(value.getType()).getFloatSemantics(),
                    APFloat::rmNearestTiesToEven, &isInexact);
  return number;
}

/// For a comparison with zero of a condition that was made a number, returns
/// that condition, and what it is where the comparison holds.
static std::optional<std::pair<Value, bool>> findCondition(Operation *op) {
  using arith::CmpFPredicate;
  std::optional<bool> truth;
  if (auto compare = dyn_cast_if_present<arith::CmpIOp>(op)) {
    Predicate kind = compare.getPredicate();
    if (matchPattern(compare.getRhs(), m_Zero()) &&
        (kind == Predicate::ne || kind == Predicate::eq))
      truth = kind == Predicate::ne;
  } else if (auto floats = dyn_cast_if_present<arith::CmpFOp>(op)) {
    CmpFPredicate kind = floats.getPredicate();
    if (std::optional<APFloat> number = readFloat(floats.getRhs());
        number && number->isZero() &&
        (kind == CmpFPredicate::UNE || kind == CmpFPredicate::OEQ))
      truth = kind == CmpFPredicate::UNE;
  }
  if (!truth)
    return std::nullopt;
  Operation *cast = op->getOperand(0).getDefiningOp();
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(cast))
    cast = cast->getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::ExtUIOp, arith::UIToFPOp>(cast) ||
      !cast->getOperand(0).getType().isInteger(1))
    return std::nullopt;
  return std::pair(cast->getOperand(0), *truth);
}

static bool isConstant(Value condition, bool truth) {
  return truth ? matchPattern(condition, m_One())
               : matchPattern(condition, m_Zero());
}

void TermFinder::require(Value condition, bool wanted) {
  if (isConstant(condition, wanted))
    return;
  Operation *op = takeStep() ? condition.getDefiningOp() : nullptr;
  if (wanted ? isa_and_present<arith::AndIOp, arith::MulIOp>(op)
             : isa_and_present<arith::OrIOp>(op)) {
    for (Value operand : op->getOperands())
      require(operand, wanted);
    return;
  }
  if (isa_and_present<arith::XOrIOp>(op) && isConstant(op->getOperand(1), true))
    return require(op->getOperand(0), !wanted);
  if (auto found = findCondition(op))
    return require(found->first, found->second == wanted);
  if (auto select = dyn_cast_if_present<arith::SelectOp>(op))
    for (bool side : {true, false})
      if (isConstant(side ? select.getFalseValue() : select.getTrueValue(),
                     !wanted)) {
        require(select.getCondition(), side);
        return require(side ? select.getTrueValue() : select.getFalseValue(),
                       wanted);
      }
  if (auto compare = dyn_cast_if_present<arith::CmpIOp>(op);
      compare && requireComparison(compare, wanted))
    return;

  constexpr MaskElement::Dims ofKeyMask =
      1 << MaskElement::Batch | 1 << MaskElement::Keys;
  MaskElement::Dims dims = element.getDims(condition);
  Value &term = (dims & ~ofKeyMask) == 0               ? terms.ofKeys
                : (dims & 1 << MaskElement::Keys) == 0 ? terms.ofQueries
                                                       : terms.ofPairs;
  if (!wanted)
    condition = arith::XOrIOp::create(
        builder, condition, arith::ConstantIntOp::create(builder, 1, 1));
  term = term ? arith::AndIOp::create(builder, term, condition) : condition;
}

bool TermFinder::hides(Value addend) const {
  std::optional<APFloat> number = readFloat(addend);
  // Such a number leaves no trace of a score either. JAX writes one.
  constexpr double absorbing = -1e30;
  return number && number->isNegative() &&
         (number->isInfinity() ||
          (hidesByLowest &&
           (number->isLargest() ||
            FloatAttr::getValueAsDouble(*number) <= absorbing)));
}

/// Returns what `value` is where it hides no key, or null for zero.
Value TermFinder::splitAddend(Value value) {
  if (std::optional<APFloat> number = readFloat(value);
      number && number->isZero())
    return nullptr;
  Operation *op =
      takeStep() && element.holds(value) ? value.getDefiningOp() : nullptr;
  if (auto select = dyn_cast_if_present<arith::SelectOp>(op))
    for (bool side : {true, false})
      if (hides(side ? select.getFalseValue() : select.getTrueValue())) {
        require(select.getCondition(), side);
        return splitAddend(side ? select.getTrueValue()
                                : select.getFalseValue());
      }
  if (!isa_and_present<arith::AddFOp, arith::ExtFOp, arith::TruncFOp>(op))
    return value;
  auto parts = llvm::map_to_vector(op->getOperands(),
                                   [&](Value it) { return splitAddend(it); });
  llvm::erase(parts, nullptr);
  if (parts.size() != op->getNumOperands())
    return parts.empty() ? nullptr : parts.front();
  Operation *rest = builder.clone(*op);
  rest->setOperands(parts);
  return rest->getResult(0);
}

MaskTerms seqpar::findMaskTerms(MaskElement &element, LengthAnalysis &lengths,
                                LengthExpr queries, LengthExpr keys,
                                bool seesOwnKey) {
  // The lowest float hides a key only from a query that sees another.
  if (seesOwnKey) {
    MaskTerms terms =
        TermFinder(element, lengths, queries, keys, /*hidesByLowest=*/true)
            .run();
    if (!terms.ofKeys && !terms.ofQueries && !terms.ofPairs && !terms.addend)
      return terms;
  }
  return TermFinder(element, lengths, queries, keys, /*hidesByLowest=*/false)
      .run();
}
