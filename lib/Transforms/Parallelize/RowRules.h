//===- RowRules.h - Which ops treat each row on its own ---------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWRULES_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWRULES_H

#include "seqpar/Analysis/LengthAnalysis.h"

namespace seqpar {

/// The lengths of the sequences that were joined to make a dimension. Each is
/// split on its own, and a rank holds its shares one after the other.
using Segments = llvm::SmallVector<LengthExpr, 2>;

/// How a tensor is sharded.
struct Rows {
  bool operator==(const Rows &other) const {
    return dim == other.dim && segments == other.segments;
  }
  bool operator!=(const Rows &other) const { return !(*this == other); }

  unsigned dim;
  Segments segments;
};

/// Nothing stands for the whole tensor, on every rank.
using Placement = std::optional<Rows>;

/// Dimensions that an op runs along together, with no row depending on another.
struct Factor {
  static constexpr int none = -1;

  /// For each operand and result, its dimension or `none`. An operand without
  /// one is needed whole.
  llvm::SmallVector<int> operands;
  llvm::SmallVector<int> results;
};

/// Returns the factors of `op`, whose values have facts in `frame`.
llvm::SmallVector<Factor> getFactors(mlir::Operation *op, const Frame &frame);

/// Returns the value of an offset, size or stride of a slice.
LengthExpr getFact(mlir::OpFoldResult value, const Frame &frame,
                   LengthExprBuilder &exprs);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWRULES_H
