//===- LengthAnalysis.h - Which lengths of a forward are equal --*- C++ -*-===//

#ifndef SEQPAR_ANALYSIS_LENGTHANALYSIS_H
#define SEQPAR_ANALYSIS_LENGTHANALYSIS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "seqpar/Analysis/LengthExpr.h"

namespace seqpar {

class Equalities;

/// What is known of a value: a scalar's value, a ranked tensor's dimensions, or
/// a list's `OwnLength` and `TotalLength`. Other types have no facts.
using Facts = llvm::SmallVector<LengthExpr, 4>;
enum LengthsFact : uint8_t { OwnLength, TotalLength };

unsigned getNumFacts(mlir::Type type);

/// A function, for all calls whose arguments have the same facts.
struct Frame {
  /// Every value of an analysed block has facts.
  const Facts &getFacts(mlir::Value value) const { return facts.at(value); }

  mlir::func::FuncOp function;
  llvm::DenseMap<mlir::Value, Facts> facts;

  /// The analysed blocks: each with the condition under which it runs at least
  /// once when its parent op does, or null if it always does. Unstructured
  /// control flow and the regions of unknown ops are not analysed.
  llvm::DenseMap<mlir::Block *, LengthExpr> conditions;

  /// Lacks the external and the recursive calls.
  llvm::DenseMap<mlir::Operation *, const Frame *> callees;
};

/// Gives every length in a forward as a `LengthExpr`, by interpreting the entry
/// and its callees on symbols.
///
/// A loop is first assumed to keep the lengths that it carries, and is read
/// again without each assumption that its body does not prove. Ops whose
/// operands must have equal sizes teach equalities to the code after them,
/// since the forward ends there otherwise.
///
/// Upstream's dataflow framework has one state for a function however it is
/// called, and ValueBounds does not follow calls or elementwise ops.
class LengthAnalysis {
public:
  LengthAnalysis(mlir::func::FuncOp entry,
                 mlir::SymbolTableCollection &symbols);
  ~LengthAnalysis();

  const Frame &getEntryFrame() const { return frames.front(); }
  LengthExprBuilder &getExprBuilder() { return exprs; }

  /// Returns the facts of a value of the entry, in one form for all that are
  /// equal in a forward that succeeds.
  Facts getFactsOnSuccess(mlir::Value value);

private:
  LengthExpr reduceOnSuccess(LengthExpr expr);

  LengthExprBuilder exprs;
  /// What the entry's body has shown by its end.
  std::unique_ptr<Equalities> equalities;
  std::deque<Frame> frames;
};

} // namespace seqpar

#endif // SEQPAR_ANALYSIS_LENGTHANALYSIS_H
