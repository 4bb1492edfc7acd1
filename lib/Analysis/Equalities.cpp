//===- Equalities.cpp - Lengths that earlier ops showed equal -------------===//
//
// This is Gaussian elimination, one equation at a time. A new equality is
// reduced by the rules so far, and then solved for its term that is known last.
// So a length that follows from data is rewritten in terms of the arguments
// where it can be, and needs no plan of its own. An equality that cannot be
// solved in whole numbers is dropped, which only loses a proof.
//
//===----------------------------------------------------------------------===//

#include "Equalities.h"

#include <limits>

using namespace seqpar;

void Equalities::assume(LengthExpr a, LengthExpr b) {
  if (a == b)
    return;
  LengthExpr zero = reduce(exprs.subtract(a, b));
  LengthExprBuilder::Terms terms = LengthExprBuilder::getTerms(zero);
  if (terms.empty())
    return;
  auto *latest = llvm::max_element(terms, [](auto x, auto y) {
    auto key = [](LengthExpr it) {
      return std::tuple(getAnchorOrder(it), it->hasTotal, it->id);
    };
    return key(x.first) < key(y.first);
  });
  auto [term, divisor] = *latest;
  terms.erase(latest);

  // Dividing both sides is exact, because sizes of tensors do not wrap around.
  auto moveAcross = [divisor = divisor](int64_t &factor) {
    if (factor == std::numeric_limits<int64_t>::min() || factor % divisor != 0)
      return false;
    factor = -factor / divisor;
    return true;
  };
  int64_t constant = LengthExprBuilder::getConstantTerm(zero);
  if (!moveAcross(constant) ||
      !llvm::all_of(llvm::make_second_range(terms), moveAcross))
    return;
  rules[term] = exprs.sum(constant, std::move(terms));
  replaced.push_back(term);
}

void Equalities::assume(const List &zeros) {
  for (LengthExpr zero : zeros)
    assume(zero, exprs.constant(0));
}

LengthExpr Equalities::reduce(LengthExpr expr) const {
  for (bool hasChanged = !rules.empty(); std::exchange(hasChanged, false);) {
    for (auto [term, factor] : LengthExprBuilder::getTerms(expr)) {
      if (LengthExpr replacement = rules.lookup(term)) {
        expr = exprs.add(expr, exprs.subtract(replacement, term), factor);
        hasChanged = true;
      }
    }
  }
  return expr;
}

LengthExpr Equalities::simplify(LengthExpr expr) const {
  if (!expr->anchor)
    return expr;
  LengthExpr reduced = reduce(expr);
  return getAnchorOrder(reduced) < getAnchorOrder(expr) ? reduced : expr;
}

Equalities::List Equalities::truncate(size_t size) {
  List zeros;
  for (LengthExpr term : llvm::drop_begin(replaced, size)) {
    zeros.push_back(exprs.subtract(term, rules.lookup(term)));
    rules.erase(term);
  }
  replaced.truncate(size);
  return zeros;
}
