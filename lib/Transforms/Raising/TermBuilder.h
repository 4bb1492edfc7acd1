//===- TermBuilder.h - Tensors whose elements are terms ---------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_TERMBUILDER_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_TERMBUILDER_H

#include "Products.h"
#include "Utils/ExprEmitter.h"

namespace seqpar {

/// Builds one tensor, with at most one `linalg.generic`. Its element is
/// computed first, with `scalars` and the methods here.
class TermBuilder {
public:
  /// The tensor has a dimension for each of `shape`. It is built where `sizes`
  /// are.
  TermBuilder(TermReader &reader, ExprEmitter &sizes, mlir::Location loc,
              Place shape);

  mlir::Value emit(const Term &given);
  mlir::Value emit(const Product &product, mlir::Type type);
  mlir::Value select(const Condition &condition, mlir::Value ifHolds,
                     mlir::Value otherwise);
  mlir::Value getNumber(double number, mlir::Type type);
  mlir::Value convert(mlir::Value value, mlir::Type type);

  /// Returns the tensor that has `element` in each place.
  mlir::Value finish(mlir::Value element);

private:
  mlir::Region body;

public:
  mlir::ImplicitLocOpBuilder scalars;

private:
  /// What an argument of the body stands for: an element of a tensor, or
  /// without a value, an index.
  mlir::Value addInput(const Term &input, mlir::Type type);

  void findLoops();
  /// Returns the loops that make up `index`.
  llvm::SmallVector<unsigned> getLoops(const Axes &index) const;
  mlir::OpFoldResult getSize(const Axes &index);
  mlir::Value castTo(mlir::Value tensor, const Place &place);
  std::pair<mlir::Value, mlir::AffineMap> expandToLoops(const Term &input);
  void replaceIndices();

  TermReader &reader;
  ExprEmitter &sizes;
  mlir::ImplicitLocOpBuilder tensors;
  Place shape;
  llvm::SmallVector<Term> inputs;
  /// A dimension of size 1 has a loop without axes.
  Place loops;
  llvm::SmallVector<mlir::ReassociationIndices> loopsOfDims;
  llvm::SmallVector<std::pair<Term, mlir::Value>> emitted;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_TERMBUILDER_H
