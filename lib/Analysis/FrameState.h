//===- FrameState.h - The analysis at one point of a function ---*- C++ -*-===//

#ifndef SEQPAR_LIB_ANALYSIS_FRAMESTATE_H
#define SEQPAR_LIB_ANALYSIS_FRAMESTATE_H

#include "Equalities.h"
#include "seqpar/Analysis/LengthAnalysis.h"

namespace seqpar {

struct FrameState {
  FrameState(Frame &frame, LengthExprBuilder &exprs)
      : frame(frame), exprs(exprs), equalities(exprs) {}

  /// The facts of `value`, as far as they are known at this point.
  Facts lookup(mlir::Value value);
  LengthExpr lookupScalar(mlir::OpFoldResult value);

  /// The facts of all `values`, one after the other.
  Facts lookupAll(mlir::ValueRange values);

  /// Records the facts of `value`. Its type overrides them where it is static,
  /// and a fact that is null or missing becomes a new leaf.
  void define(mlir::Value value, llvm::ArrayRef<LengthExpr> facts = {});

  /// Defines `values` from `facts` in the order of `lookupAll`. A fact that
  /// depends on a leaf with an id from `firstHidden` on, which is out of scope
  /// here, becomes a new leaf, the same one for equal facts.
  void defineAll(mlir::ValueRange values, llvm::ArrayRef<LengthExpr> facts,
                 unsigned firstHidden);

  Frame &frame;
  LengthExprBuilder &exprs;
  Equalities equalities;
};

/// Defines the results of `op` from its operands alone.
void applyOpRules(FrameState &state, mlir::Operation *op);

/// For a ranked result of another dialect's op. What is unknown is null.
Facts inferForeignShape(FrameState &state, mlir::OpResult result);

/// Returns null if that result of `map` divides.
LengthExpr evaluate(LengthExprBuilder &exprs, mlir::AffineMap map,
                    unsigned result, llvm::ArrayRef<LengthExpr> inputs);

} // namespace seqpar

#endif // SEQPAR_LIB_ANALYSIS_FRAMESTATE_H
