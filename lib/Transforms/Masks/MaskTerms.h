//===- MaskTerms.h - A bias as a conjunction of masks -----------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_MASKS_MASKTERMS_H
#define SEQPAR_LIB_TRANSFORMS_MASKS_MASKTERMS_H

#include "MaskElement.h"
#include "seqpar/Analysis/LengthAnalysis.h"

namespace seqpar {

/// What a bias comes to. The values are scalars of its element, and each is
/// null where it would change nothing.
struct MaskTerms {
  /// A window.
  std::optional<int64_t> before, after;
  /// Conditions: of the sample and the key alone, of anything but the key, and
  /// the others.
  mlir::Value ofKeys, ofQueries, ofPairs;
  /// What is added to the scores that are visible.
  mlir::Value addend;
};

/// `queries` and `keys` are the numbers of rows, in the frame of `lengths`.
/// `seesOwnKey` says that query i has a key i, which no other mask hides.
MaskTerms findMaskTerms(MaskElement &element, LengthAnalysis &lengths,
                        LengthExpr queries, LengthExpr keys, bool seesOwnKey);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_MASKS_MASKTERMS_H
