//===- Scores.h - What a softmax is taken of --------------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_SCORES_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_SCORES_H

#include "Products.h"

namespace seqpar {

/// One step from the scaled products to the operand of the softmax.
struct Adjustment {
  bool isMask() const { return visible.term.value != nullptr; }
  llvm::SmallVector<Term> getTerms() const {
    return isMask() ? llvm::SmallVector<Term>{visible.term} : addend.getTerms();
  }

  /// Either this is added,
  Product addend = {};
  /// or `filling` is written where this does not hold.
  Condition visible = {};
  double filling = 0;
};

/// The sum over `channels` of `scale * query * key`, with `adjustments` applied
/// in their order.
struct Scores {
  mlir::linalg::LinalgOp product;
  Axes channels;
  double scale = 1;
  Product query = {}, key = {};
  llvm::SmallVector<Adjustment, 2> adjustments = {};
};

/// `keys` is the index of the key. A key may depend on that, on its channel and
/// on `ofValues`, which are the axes of its value.
std::optional<Scores> readScores(TermReader &reader, const Term &term,
                                 double scale, const Axes &keys,
                                 const Axes &ofValues);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_SCORES_H
