//===- Softmax.h - The weights of an attention ------------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_SOFTMAX_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_SOFTMAX_H

#include "Products.h"

namespace seqpar {

/// The softmax over the keys of `scale * operand`.
struct Softmax {
  Term operand;
  double scale = 1;
  /// What the sum of the exponentials leaves out.
  llvm::SmallVector<Condition, 0> summed = {};
  /// What the guards take for masks of the scores. Otherwise a guard could also
  /// act on a query that sees a key.
  llvm::SmallVector<Condition, 0> assumedMasks = {};
};

/// Whether `factor` can be the exponential or the sum of a softmax, or all of
/// it.
bool isOfSoftmax(TermReader &reader, const Multiplier &factor);

/// Takes a softmax over `keys` out of `product`. Its exponential is the factor
/// with the number `weight`. Guards go too that are for a query without keys.
std::optional<Softmax> takeSoftmax(TermReader &reader, Product &product,
                                   size_t weight, const Axes &keys);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_SOFTMAX_H
