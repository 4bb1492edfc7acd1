//===- Products.cpp - A term as a product of others -----------------------===//
//
// Multiplications commute, so a scale, a divisor or a mask may stand anywhere
// among them. This reads them all into one flat list. Constants are folded into
// one number, a division marks its factor, and a choice between a value and
// zero becomes a condition. A tensor that the program has anyway stays one
// factor where nothing is gained by opening it, or it would be computed twice.
//
//===----------------------------------------------------------------------===//

#include "Products.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

using namespace mlir;
using namespace seqpar;

Product &Product::operator*=(const Product &other) {
  number *= other.number;
  factors.append(other.factors);
  conditions.append(other.conditions);
  return *this;
}

Product Product::take(function_ref<bool(const Term &)> isTaken) {
  auto move = [&](auto &from, auto &to) {
    for (auto &it : std::exchange(from, {}))
      (isTaken(it.term) ? to : from).push_back(it);
  };
  Product taken;
  move(factors, taken.factors);
  move(conditions, taken.conditions);
  return taken;
}

SmallVector<Term> Product::getTerms() const {
  SmallVector<Term> terms;
  for (const Multiplier &factor : factors)
    terms.push_back(factor.term);
  for (const Condition &condition : conditions)
    terms.push_back(condition.term);
  return terms;
}

Condition seqpar::readCondition(TermReader &reader, Condition condition) {
  Computation computation = reader.read(condition.term);
  for (bool side : {false, true})
    if (computation.is<arith::XOrIOp>())
      if (std::optional<double> bit =
              reader.readNumber(computation.operands[side]))
        return readCondition(reader, {computation.operands[!side],
                                      condition.wanted == (*bit == 0)});
  return condition;
}

bool seqpar::isAmong(TermReader &reader, const Condition &one,
                     ArrayRef<Condition> all) {
  return llvm::any_of(all, [&](const Condition &other) {
    return one.wanted == other.wanted && reader.areSame(one.term, other.term);
  });
}

namespace {
struct Parts {
  Product product;
  bool hasSought = false;
};

struct ProductReader {
  Parts read(const Multiplier &factor, int depthLeft);
  std::optional<Parts> takeApart(const Multiplier &factor, int depthLeft);
  bool isGuard(const Condition &keeps, double otherwise, const Product &weights,
               int depthLeft);

  TermReader &reader;
  function_ref<bool(const Multiplier &)> isSought;
};
} // namespace

/// Whether only `weights` that are not finite are replaced, as by nan_to_num.
/// That is a guard for a query without keys, whose weights are NaN.
bool ProductReader::isGuard(const Condition &keeps, double otherwise,
                            const Product &weights, int depthLeft) {
  Computation test = reader.read(keeps.term);
  auto isNormalized = [&](const Multiplier &it) {
    return it.isDivisor ||
           reader.skipMoves(it.term).value.getDefiningOp<linalg::SoftmaxOp>();
  };
  if (!test.is<arith::CmpFOp>() || llvm::none_of(weights.factors, isNormalized))
    return false;
  bool isForNan = reader.areSame(test.operands[0], test.operands[1]);
  double bound = isForNan ? 0 : reader.readNumber(test.operands[1]).value_or(0);
  auto isSame = [&](const Multiplier &a, const Multiplier &b) {
    return a.isDivisor == b.isDivisor && reader.areSame(a.term, b.term);
  };
  return (isForNan ? otherwise == 0 : std::isinf(bound)) &&
         arith::applyCmpPredicate(cast<arith::CmpFOp>(test.op).getPredicate(),
                                  APFloat(0.0),
                                  APFloat(bound)) == keeps.wanted &&
         llvm::equal(read({test.operands[0]}, depthLeft - 1).product.factors,
                     weights.factors, isSame);
}

std::optional<Parts> ProductReader::takeApart(const Multiplier &factor,
                                              int depthLeft) {
  Computation computation = reader.read(factor.term);
  ArrayRef<Term> operands = computation.operands;
  auto readOperand = [&](size_t i, bool inverts = false) {
    return read({operands[i], factor.isDivisor != inverts}, depthLeft - 1);
  };
  if (computation.is<arith::MulFOp, arith::DivFOp>()) {
    Parts parts = readOperand(0);
    Parts more = readOperand(1, computation.is<arith::DivFOp>());
    parts.product *= more.product;
    parts.hasSought |= more.hasSought;
    return parts;
  }
  if (computation.is<arith::NegFOp>()) {
    Parts parts = readOperand(0);
    parts.product.number *= -1;
    return parts;
  }
  if (factor.isDivisor)
    return std::nullopt;
  if (computation.is<arith::UIToFPOp>() &&
      getElementTypeOrSelf(operands[0].value).isInteger(1))
    return Parts{{1, {}, {readCondition(reader, {operands[0]})}}};
  for (bool side : {true, false}) {
    std::optional<double> otherwise =
        computation.is<arith::SelectOp>()
            ? reader.readNumber(operands[side ? 2 : 1])
            : std::nullopt;
    if (!otherwise)
      continue;
    Parts parts = readOperand(side ? 1 : 2);
    if (parts.hasSought && isGuard(readCondition(reader, {operands[0], side}),
                                   *otherwise, parts.product, depthLeft))
      return parts;
    if (*otherwise != 0)
      continue;
    parts.product.conditions.push_back(
        readCondition(reader, {operands[0], side}));
    return parts;
  }
  return std::nullopt;
}

Parts ProductReader::read(const Multiplier &factor, int depthLeft) {
  if (std::optional<double> number = reader.readNumber(factor.term))
    return {{factor.isDivisor ? 1 / *number : *number}};
  Parts whole{{1, {factor}}, isSought && isSought(factor)};
  std::optional<Parts> parts = whole.hasSought || depthLeft == 0
                                   ? std::nullopt
                                   : takeApart(factor, depthLeft);
  if (parts && (parts->hasSought || parts->product.getTerms().size() < 2 ||
                isInBody(reader.skipMoves(factor.term).value)))
    return *parts;
  return whole;
}

Product seqpar::readProduct(TermReader &reader, const Term &term,
                            function_ref<bool(const Multiplier &)> isSought) {
  return ProductReader{reader, isSought}
      .read({term}, TermReader::maxDepth)
      .product;
}

Product seqpar::readTerms(TermReader &reader, const Accumulation &sum,
                          function_ref<bool(const Multiplier &)> isSought) {
  Product product = readProduct(reader, sum.body, isSought);
  if (product.factors.size() != 1)
    return product;
  std::optional<Parts> parts = ProductReader{reader, isSought}.takeApart(
      product.factors.front(), TermReader::maxDepth);
  if (parts) {
    product.factors.clear();
    product *= parts->product;
  }
  return product;
}
