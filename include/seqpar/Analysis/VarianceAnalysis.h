//===- VarianceAnalysis.h - What can differ between ranks -------*- C++ -*-===//

#ifndef SEQPAR_ANALYSIS_VARIANCEANALYSIS_H
#define SEQPAR_ANALYSIS_VARIANCEANALYSIS_H

#include "seqpar/Analysis/LengthAnalysis.h"

namespace seqpar {

/// The mesh axes along which something can differ, and why.
class Variance {
public:
  struct Cause {
    AxisMask axes;
    /// Where the difference begins. Null if that is `decider` itself.
    mlir::Value source;
    /// The branch or loop that it steers, if it passes through one.
    mlir::Operation *decider = nullptr;
  };

  Variance() = default;
  Variance(AxisMask axes, mlir::Value source) { add({axes, source}); }

  AxisMask getAxes() const { return axes; }
  llvm::ArrayRef<Cause> getCauses() const { return causes; }

  /// Returns whether that added an axis. Each axis keeps its first cause.
  bool join(const Variance &other);
  Variance operator|(const Variance &other) const;
  Variance within(AxisMask kept) const;
  Variance steering(mlir::Operation *decider) const;

private:
  bool add(Cause cause);

  AxisMask axes = 0;
  llvm::SmallVector<Cause, 1> causes;
};

struct ValueVariance {
  bool join(const ValueVariance &other);
  Variance getShape() const;
  Variance getAll() const { return contents | getShape(); }

  /// Of a scalar, a tensor's elements, or a whole list of lengths.
  Variance contents;
  /// Of each dimension of a ranked tensor.
  llvm::SmallVector<Variance, 0> dims;
};

/// A function, for all calls that look the same to both analyses.
struct VarianceFrame {
  mlir::func::FuncOp function;
  /// Null where the length analysis did not follow the call.
  const Frame *lengths = nullptr;

  /// Among the ranks that compute the value together. The bodies of pure ops
  /// that do not communicate are left out.
  llvm::DenseMap<mlir::Value, ValueVariance> values;

  /// Of whether, and how often, each block runs.
  llvm::DenseMap<mlir::Block *, Variance> control;

  /// For calls, and for ops that take a function's address.
  llvm::DenseMap<mlir::Operation *, const VarianceFrame *> callees;
};

/// Says along which axes each value of a forward can differ, following control
/// dependence. An axis that is bound to 1 has no differences.
///
/// Ranks, arguments that are not replicated, and the results of unknown ops and
/// of external or recursive calls differ. Reducing or gathering over a group
/// ends the difference along its axes, and so does a check by a plan.
class VarianceAnalysis {
public:
  VarianceAnalysis(LengthAnalysis &lengths,
                   mlir::SymbolTableCollection &symbols);

  const VarianceFrame &getEntryFrame() const { return frames.front(); }

private:
  std::deque<VarianceFrame> frames;
};

} // namespace seqpar

#endif // SEQPAR_ANALYSIS_VARIANCEANALYSIS_H
