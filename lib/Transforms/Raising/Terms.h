//===- Terms.h - What an element of a tensor is computed from ---*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_TERMS_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_TERMS_H

#include "Axes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "seqpar/Analysis/LengthAnalysis.h"

namespace seqpar {

/// A function of axes: the element at `place` of a tensor, or a scalar in the
/// body of a linalg op whose loops are at `place`. Other scalars have no place.
struct Term {
  mlir::Value value;
  Place place = {};
};

/// The scalar or elementwise op that gives a term. Null if there is none.
struct Computation {
  template <typename... Op>
  bool is() const {
    return llvm::isa_and_present<Op...>(op);
  }

  mlir::Operation *op = nullptr;
  llvm::SmallVector<Term, 2> operands = {};
  /// For a `linalg.index`.
  Axes index = {};
};

/// A term that combines `start` with `body`, for all values of `over`.
struct Accumulation {
  mlir::linalg::LinalgOp op;
  mlir::Operation *combiner;
  Term start, body;
  Axes over;
};

/// Reads terms backwards, one op at a time, and changes nothing. How the
/// elements are laid out, and how the arithmetic is grouped into ops, makes no
/// difference to what it reads.
class TermReader {
public:
  explicit TermReader(LengthAnalysis &lengths)
      : axes(lengths.getExprBuilder()), lengths(lengths) {}

  /// Returns any element of `tensor`, with new axes.
  Term getElement(mlir::Value tensor);

  /// Returns the earliest term with the same value, but for its width.
  Term skipMoves(Term term, bool skipsRounding = true);

  /// Has `tensor` read as if it were an argument.
  void hide(mlir::Value tensor) { hidden.insert(tensor); }

  Computation read(const Term &given, bool skipsRounding = true);
  std::optional<double> readNumber(const Term &term) {
    return readNumber(term, maxDepth);
  }

  /// The loops get new axes, or else must run over just `over`.
  std::optional<Accumulation> readReduction(const Term &given,
                                            const Axes *over = nullptr);

  /// Returns the axes that `term` may depend on.
  Axes getAxes(const Term &term) { return getAxes(term, maxDepth); }
  bool dependsOn(const Term &term, const Axes &some) {
    return axes.overlap(getAxes(term), some);
  }

  /// Whether the two are provably equal, but for rounding.
  bool areSame(const Term &a, const Term &b) { return areSame(a, b, maxDepth); }

  /// How far any search goes back. The work can double with each step.
  static constexpr int maxDepth = 10;

  AxisTable axes;
  LengthAnalysis &lengths;

private:
  std::optional<Term> undoMove(const Term &term, bool skipsRounding);
  std::optional<Term> undoReshape(mlir::Operation *op, const Place &place);
  std::optional<Term> enterMap(const Term &term);
  mlir::linalg::LinalgOp getProducer(const Term &term) const;

  std::optional<double> readNumber(const Term &term, int depthLeft);
  Axes getAxes(const Term &given, int depthLeft);
  bool areSame(const Term &first, const Term &second, int depthLeft);

  llvm::DenseSet<mlir::Value> hidden;
};

/// Whether `value` is a scalar that the body of a linalg op computes.
bool isInBody(mlir::Value value);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_TERMS_H
