//===- Products.h - A term as a product of others ---------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_PRODUCTS_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_PRODUCTS_H

#include "Terms.h"

namespace seqpar {

struct Multiplier {
  Term term;
  bool isDivisor = false;
};

/// Holds where the boolean `term` is `wanted`.
struct Condition {
  Term term;
  bool wanted = true;
};

/// `number` times the `factors` where all `conditions` hold, and otherwise
/// zero.
struct Product {
  Product &operator*=(const Product &other);

  /// Moves the factors and conditions that `isTaken` holds for to the result.
  Product take(llvm::function_ref<bool(const Term &)> isTaken);

  llvm::SmallVector<Term> getTerms() const;

  double number = 1;
  llvm::SmallVector<Multiplier, 2> factors = {};
  llvm::SmallVector<Condition, 0> conditions = {};
};

/// Takes `term` apart as far as that frees a number or a factor that
/// `isSought`, or as its factors have no tensor of their own anyway.
Product
readProduct(TermReader &reader, const Term &term,
            llvm::function_ref<bool(const Multiplier &)> isSought = nullptr);

/// The same for the terms of a sum, which are taken apart at least once: they
/// may have been stored, before they are summed.
Product
readTerms(TermReader &reader, const Accumulation &sum,
          llvm::function_ref<bool(const Multiplier &)> isSought = nullptr);

/// Leaves out negations.
Condition readCondition(TermReader &reader, Condition condition);

bool isAmong(TermReader &reader, const Condition &one,
             llvm::ArrayRef<Condition> all);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_PRODUCTS_H
