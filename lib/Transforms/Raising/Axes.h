//===- Axes.h - Indices that outlast transposes and reshapes ----*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_AXES_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_AXES_H

#include "seqpar/Analysis/LengthExpr.h"

namespace seqpar {

/// A variable that runs from 0 to its size, which is not 1.
using Axis = unsigned;

/// An index, as digits with the most significant first. Without any, it is 0.
using Axes = llvm::SmallVector<Axis, 2>;

/// An index for each dimension of a tensor, or for each loop of an op.
using Place = llvm::SmallVector<Axes, 4>;

/// An axis is split in two when a reshape shows that it has parts. Indices that
/// were made earlier stay valid, but must be flattened to be compared.
class AxisTable {
public:
  explicit AxisTable(LengthExprBuilder &exprs) : exprs(exprs) {}

  /// Returns an index that runs over `size` elements.
  Axes create(LengthExpr size);

  /// Returns the same index in axes that have not been split.
  Axes flatten(llvm::ArrayRef<Axis> index) const;
  Axes flatten(const Place &place) const;

  LengthExpr getSize(llvm::ArrayRef<Axis> index) const;

  /// The axis from `create` that `axis` is a part of.
  Axis getRoot(Axis axis) const { return entries[axis].root; }

  /// Returns the place of element number `index` among `sizes`, whose product
  /// is its size. Fails if their borders would lie within a digit.
  std::optional<Place> cut(llvm::ArrayRef<Axis> index,
                           llvm::ArrayRef<LengthExpr> sizes);

  /// These take indices as sets of axes, and keep the order of the first.
  Axes intersect(llvm::ArrayRef<Axis> a, llvm::ArrayRef<Axis> b) const;
  Axes subtract(llvm::ArrayRef<Axis> a, llvm::ArrayRef<Axis> b) const;
  bool overlap(llvm::ArrayRef<Axis> a, llvm::ArrayRef<Axis> b) const {
    return !intersect(a, b).empty();
  }
  bool includes(llvm::ArrayRef<Axis> all, llvm::ArrayRef<Axis> some) const {
    return subtract(some, all).empty();
  }

private:
  struct Entry {
    LengthExpr size;
    Axis root;
    Axes parts = {};
  };

  void split(Axis axis, LengthExpr outer, LengthExpr inner);

  LengthExprBuilder &exprs;
  llvm::SmallVector<Entry> entries;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_AXES_H
