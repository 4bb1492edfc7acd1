//===- VarianceState.h - The variance analysis in one function --*- C++ -*-===//

#ifndef SEQPAR_LIB_ANALYSIS_VARIANCESTATE_H
#define SEQPAR_LIB_ANALYSIS_VARIANCESTATE_H

#include "seqpar/Analysis/VarianceAnalysis.h"

namespace seqpar {

/// The variance of a value only grows, which ends every loop of the analysis.
/// Symbolic lengths sharpen it: values that are provably equal differ only
/// where all of them can.
class VarianceState {
public:
  /// A length, and the only axes along which it can differ.
  using Bound = std::pair<LengthExpr, AxisMask>;

  VarianceState(VarianceFrame &frame, const LengthExprBuilder &exprs);

  AxisMask getAllAxes() const { return allAxes; }
  AxisMask getMask(AxesAttr group) const {
    return exprs.getMask(group) & allAxes;
  }

  ValueVariance lookup(mlir::Value value) const;
  Variance lookupAll(mlir::ValueRange values) const;

  /// Adds to the variance of `value`, and returns whether that grew.
  bool define(mlir::Value value, ValueVariance variance);
  /// Counts the calls of `define` that returned true.
  size_t getGrowth() const { return growth; }

  /// `contents` in the contents of a value of `type`, and `shape` in each of
  /// its dynamic dimensions.
  static ValueVariance spread(mlir::Type type, const Variance &contents,
                              const Variance &shape);
  ValueVariance getUnknown(mlir::Value value) const;

  /// Notes that a plan checks fact `slot` of `value` within `group` before
  /// `op`. Does nothing where hoisting cannot add that check.
  void noteChecked(mlir::Operation *op, mlir::Value value, unsigned slot,
                   AxesAttr group);
  void addCheck(Bound bound);

  /// Bounds hold for the rest of the block that shows them.
  struct Mark {
    size_t bounds;
    size_t checks;
  };
  Mark getMark() const { return {overwritten.size(), checks.size()}; }
  /// Forgets the bounds since `mark`, and returns those that plans check.
  llvm::SmallVector<Bound> restore(Mark mark);

  VarianceFrame &frame;
  /// What was found to decide how the blocks of a region repeat. A region that
  /// is read again starts from this, or time would double with each level.
  llvm::DenseMap<mlir::Region *, Variance> steering;

private:
  llvm::ArrayRef<LengthExpr> getFacts(mlir::Value value) const;
  void addBound(Bound bound);
  AxisMask getBound(LengthExpr expr, unsigned &budget) const;
  void sharpen(mlir::Value value, ValueVariance &variance) const;

  const LengthExprBuilder &exprs;
  AxisMask allAxes = 0;
  size_t growth = 0;
  llvm::DenseMap<LengthExpr, AxisMask> bounds;
  llvm::SmallVector<Bound> overwritten;
  llvm::SmallVector<Bound> checks;
};

/// Defines the results of `op` from its operands alone.
void applyVarianceRules(VarianceState &state, mlir::Operation *op);

/// Whether the results of `op` are a function of the values that it uses, and
/// of the rank.
bool isDeterministic(mlir::Operation *op);

} // namespace seqpar

#endif // SEQPAR_LIB_ANALYSIS_VARIANCESTATE_H
