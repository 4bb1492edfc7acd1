//===- Softmax.cpp - The weights of an attention --------------------------===//
//
// A softmax is exp(x) over the sum of the same exp(x) for all keys. Whatever is
// first subtracted from a whole row cancels, so it need not be the maximum,
// unless a guard relies on that.
//
//===----------------------------------------------------------------------===//

#include "Softmax.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace seqpar;

static constexpr double infinity = std::numeric_limits<double>::infinity();

namespace {
/// A comparison of `term` with `number`, as what it gives for each order.
struct Comparison {
  Term term;
  double number;
  bool ifLess, ifEqual, ifGreater;
};

class SoftmaxReader {
public:
  SoftmaxReader(TermReader &reader, const Axes &keys)
      : reader(reader), keys(keys) {}

  std::optional<Softmax> take(Product &product, size_t weight);

private:
  template <typename... Combiner>
  std::optional<Accumulation> readOverKeys(const Term &term) {
    std::optional<Accumulation> found = reader.readReduction(term, &keys);
    return found && isa<Combiner...>(found->combiner) ? found : std::nullopt;
  }
  std::optional<Comparison> readComparison(const Condition &condition);

  /// Returns what a sum of exponentials takes them of.
  std::optional<Softmax> readSum(const Term &term);
  std::optional<Softmax> readGuardedSum(const Term &term);
  std::optional<Softmax> readLogarithmicForm();

  bool isScore(const Term &term);
  bool isMaximum(const Term &term, int depthLeft = TermReader::maxDepth);
  bool isShiftedByMaximum();
  bool isSum(const Term &term);
  /// Whether `condition` holds for each query that sees a key.
  bool holdsWithKeys(const Condition &condition);

  TermReader &reader;
  const Axes &keys;
  /// The operand of the exponential in the numerator.
  Softmax numerator;
  /// What the sums that guards test leave out.
  SmallVector<Condition, 0> untested;
};
} // namespace

static std::optional<Softmax> readExponential(TermReader &reader,
                                              const Term &term) {
  Computation power = reader.read(term);
  if (!power.is<math::ExpOp, math::Exp2Op>())
    return std::nullopt;
  return Softmax{power.operands[0],
                 power.is<math::ExpOp>() ? 1 : llvm::numbers::ln2};
}

std::optional<Comparison>
SoftmaxReader::readComparison(const Condition &condition) {
  Computation compare = reader.read(condition.term);
  for (bool side : {true, false}) {
    std::optional<double> number =
        compare.is<arith::CmpFOp>() ? reader.readNumber(compare.operands[side])
                                    : std::nullopt;
    if (!number || std::isnan(*number))
      continue;
    auto holds = [&](double order) {
      return condition.wanted ==
             arith::applyCmpPredicate(
                 cast<arith::CmpFOp>(compare.op).getPredicate(),
                 APFloat(side ? order : -order), APFloat(0.0));
    };
    return Comparison{compare.operands[!side], *number, holds(-1), holds(0),
                      holds(1)};
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// The sum
//===----------------------------------------------------------------------===//

std::optional<Softmax> SoftmaxReader::readSum(const Term &term) {
  std::optional<Accumulation> sum = readOverKeys<arith::AddFOp>(term);
  if (!sum || reader.readNumber(sum->start) != 0)
    return std::nullopt;
  Product terms = readProduct(reader, sum->body, [&](const Multiplier &it) {
    return readExponential(reader, it.term).has_value();
  });
  if (terms.number != 1 || terms.factors.size() != 1 ||
      terms.factors.front().isDivisor)
    return std::nullopt;
  std::optional<Softmax> softmax =
      readExponential(reader, terms.factors.front().term);
  if (softmax)
    softmax->summed = terms.conditions;
  return softmax;
}

std::optional<Softmax> SoftmaxReader::readGuardedSum(const Term &term) {
  // After the shift by the maximum, a sum is 0 or at least 1, if it does not
  // leave out the key that has the maximum.
  constexpr double negligible = 2e-6;
  Computation guard = reader.read(term);
  for (bool side : {true, false}) {
    if (guard.is<arith::SelectOp>() &&
        reader.readNumber(guard.operands[side ? 2 : 1]) &&
        holdsWithKeys(readCondition(reader, {guard.operands[0], side})))
      return readSum(guard.operands[side ? 1 : 2]);
    if (!guard.is<arith::AddFOp, arith::MaximumFOp, arith::MaxNumFOp>())
      continue;
    std::optional<double> least = reader.readNumber(guard.operands[side]);
    if (least && *least >= 0 &&
        *least <= (guard.is<arith::AddFOp>() ? negligible : 1) &&
        isShiftedByMaximum()) {
      std::optional<Softmax> sum = readSum(guard.operands[!side]);
      if (sum)
        sum->assumedMasks = sum->summed;
      return sum;
    }
  }
  return readSum(term);
}

/// For exp(x - log(sum(exp(x)))), also with a shift inside the logarithm.
std::optional<Softmax> SoftmaxReader::readLogarithmicForm() {
  Computation difference = reader.read(numerator.operand);
  if (!difference.is<arith::SubFOp>() || numerator.scale != 1)
    return std::nullopt;
  const Term &operand = difference.operands[0];
  auto readLogarithm = [&](const Term &term) -> std::optional<Softmax> {
    Computation logarithm = reader.read(term);
    if (!logarithm.is<math::LogOp>() || reader.dependsOn(term, keys))
      return std::nullopt;
    // JAX takes the magnitude of the sum.
    Computation inner = reader.read(logarithm.operands[0]);
    std::optional<Softmax> sum =
        readSum((inner.is<math::AbsFOp>() ? inner : logarithm).operands[0]);
    return sum && sum->scale == 1 ? sum : std::nullopt;
  };
  if (std::optional<Softmax> sum = readLogarithm(difference.operands[1]))
    return reader.areSame(sum->operand, operand) ? sum : std::nullopt;

  Computation shifted = reader.read(difference.operands[1]);
  for (bool side : {false, true}) {
    std::optional<Softmax> sum = shifted.is<arith::AddFOp>()
                                     ? readLogarithm(shifted.operands[side])
                                     : std::nullopt;
    Computation inner = sum ? reader.read(sum->operand) : Computation();
    if (inner.is<arith::SubFOp>() &&
        reader.areSame(inner.operands[0], operand) &&
        reader.areSame(inner.operands[1], shifted.operands[!side]) &&
        !reader.dependsOn(inner.operands[1], keys))
      return sum;
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Guards
//===----------------------------------------------------------------------===//

/// Whether `term` is the operand of the exponential, before or after its shift.
bool SoftmaxReader::isScore(const Term &term) {
  Computation shift = reader.read(numerator.operand);
  return reader.areSame(term, numerator.operand) ||
         (shift.is<arith::SubFOp>() &&
          reader.areSame(term, shift.operands[0]) &&
          !reader.dependsOn(shift.operands[1], keys));
}

/// Whether `term` is the largest score, for a query that sees a key.
bool SoftmaxReader::isMaximum(const Term &term, int depthLeft) {
  constexpr double belowAllScores = -1e30;
  auto isLow = [&](const Term &it) {
    return reader.readNumber(it).value_or(0) <= belowAllScores;
  };
  if (auto maximum = readOverKeys<arith::MaximumFOp, arith::MaxNumFOp>(term))
    return isLow(maximum->start) && isScore(maximum->body);
  Computation guard = depthLeft > 0 ? reader.read(term) : Computation();
  for (bool side : {true, false}) {
    if (guard.is<arith::MaximumFOp, arith::MaxNumFOp>() &&
        isLow(guard.operands[side]))
      return isMaximum(guard.operands[!side], depthLeft - 1);
    if (guard.is<arith::SelectOp>() &&
        holdsWithKeys(readCondition(reader, {guard.operands[0], side})))
      return isMaximum(guard.operands[side ? 1 : 2], depthLeft - 1);
  }
  return false;
}

bool SoftmaxReader::isShiftedByMaximum() {
  Computation shift = reader.read(numerator.operand);
  return shift.is<arith::SubFOp>() && isMaximum(shift.operands[1]);
}

bool SoftmaxReader::isSum(const Term &term) {
  std::optional<Softmax> sum = readSum(term);
  if (!sum || sum->scale != numerator.scale ||
      !reader.areSame(sum->operand, numerator.operand) ||
      reader.dependsOn(term, keys))
    return false;
  untested.append(sum->summed);
  return true;
}

bool SoftmaxReader::holdsWithKeys(const Condition &condition) {
  // Some score is not -inf.
  if (auto some = condition.wanted
                      ? readOverKeys<arith::OrIOp>(condition.term)
                      : readOverKeys<arith::AndIOp>(condition.term)) {
    auto test =
        readComparison(readCondition(reader, {some->body, condition.wanted}));
    std::optional<double> start = reader.readNumber(some->start);
    return test && test->number == -infinity && test->ifGreater && start &&
           (*start == 0) == condition.wanted && isScore(test->term);
  }
  std::optional<Comparison> test = readComparison(condition);
  if (!test)
    return false;
  Computation magnitude = reader.read(test->term);
  if (magnitude.is<math::AbsFOp>())
    return test->number == infinity && test->ifLess &&
           isMaximum(magnitude.operands[0], /*depthLeft=*/2);
  return test->ifGreater && ((test->number == -infinity &&
                              isMaximum(test->term, /*depthLeft=*/2)) ||
                             (test->number == 0 && isSum(test->term)));
}

//===----------------------------------------------------------------------===//
// The whole
//===----------------------------------------------------------------------===//

std::optional<Softmax> SoftmaxReader::take(Product &product, size_t weight) {
  Multiplier factor = product.factors[weight];
  if (factor.isDivisor)
    return std::nullopt;
  product.factors.erase(&product.factors[weight]);
  Term term = reader.skipMoves(factor.term);
  std::optional<Softmax> softmax;
  if (auto op = term.value.getDefiningOp<linalg::SoftmaxOp>()) {
    if (reader.axes.flatten(term.place[op.getDimension()]) !=
        reader.axes.flatten(keys))
      return std::nullopt;
    softmax = numerator = {{op.getInput(), term.place}};
  } else if (std::optional<Softmax> power = readExponential(reader, term)) {
    numerator = *power;
    softmax = readLogarithmicForm();
  } else {
    return std::nullopt;
  }
  for (size_t i = 0; !softmax && i < product.factors.size(); ++i) {
    const Multiplier &divisor = product.factors[i];
    std::optional<Softmax> sum =
        divisor.isDivisor ? readGuardedSum(divisor.term) : std::nullopt;
    if (sum && sum->scale == numerator.scale &&
        reader.areSame(sum->operand, numerator.operand) &&
        !reader.dependsOn(divisor.term, keys)) {
      softmax = sum;
      product.factors.erase(&divisor);
    }
  }
  llvm::erase_if(product.conditions, [&](const Condition &it) {
    return !reader.dependsOn(it.term, keys) && holdsWithKeys(it);
  });
  for (const Condition &condition : untested)
    if (softmax && !isAmong(reader, condition, softmax->summed))
      softmax->assumedMasks.push_back(condition);
  return softmax;
}

bool seqpar::isOfSoftmax(TermReader &reader, const Multiplier &factor) {
  if (!factor.isDivisor)
    return reader.skipMoves(factor.term)
               .value.getDefiningOp<linalg::SoftmaxOp>() ||
           readExponential(reader, factor.term);
  // A reciprocal may have been stored.
  Computation guard = reader.read(factor.term);
  guard.operands.push_back(factor.term);
  return !guard.is<arith::MulFOp, arith::DivFOp>() &&
         llvm::any_of(guard.operands, [&](const Term &it) {
           return reader.readReduction(it).has_value();
         });
}

std::optional<Softmax> seqpar::takeSoftmax(TermReader &reader, Product &product,
                                           size_t weight, const Axes &keys) {
  return SoftmaxReader(reader, keys).take(product, weight);
}
