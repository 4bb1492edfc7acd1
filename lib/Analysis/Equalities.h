//===- Equalities.h - Lengths that earlier ops showed equal -----*- C++ -*-===//

#ifndef SEQPAR_LIB_ANALYSIS_EQUALITIES_H
#define SEQPAR_LIB_ANALYSIS_EQUALITIES_H

#include "seqpar/Analysis/LengthExpr.h"

namespace seqpar {

/// A stack of linear equalities. Each is kept as a rule that replaces one term
/// with terms that are known no later, so applying the rules always ends.
class Equalities {
public:
  /// Expressions that are zero.
  using List = llvm::SmallVector<LengthExpr, 0>;

  explicit Equalities(LengthExprBuilder &exprs) : exprs(exprs) {}

  void assume(LengthExpr a, LengthExpr b);
  void assume(const List &zeros);

  /// Returns the one form of all expressions that are provably equal to `expr`.
  LengthExpr reduce(LengthExpr expr) const;

  /// Reduces `expr` only if that makes it known earlier. Otherwise its own form
  /// says more, such as that it is a share of a total.
  LengthExpr simplify(LengthExpr expr) const;

  size_t size() const { return replaced.size(); }

  /// Forgets all but the first `size` equalities, and returns the others.
  List truncate(size_t size);

private:
  LengthExprBuilder &exprs;
  llvm::DenseMap<LengthExpr, LengthExpr> rules;
  llvm::SmallVector<LengthExpr> replaced;
};

} // namespace seqpar

#endif // SEQPAR_LIB_ANALYSIS_EQUALITIES_H
