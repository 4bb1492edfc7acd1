//===- RowLoops.h - A linalg op as rows of vectors --------------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_KERNELS_ROWLOOPS_H
#define SEQPAR_LIB_CONVERSION_KERNELS_ROWLOOPS_H

#include "LinalgLoops.h"
#include "Vectorizer.h"
#include "seqpar/Analysis/LoopDependence.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

/// Splits the loops of an op into those that select a row and those along it,
/// and builds the work on a row and on a vector of its columns. Each device
/// shares out the rows and the vectors.
class RowLoops : protected LinalgLoops {
public:
  /// Whether each iteration of `op` writes elements of its own.
  static bool fits(mlir::linalg::LinalgOp op);
  static bool hasReductions(mlir::linalg::LinalgOp op);

  virtual ~RowLoops() = default;

  /// Whether the lanes divide the static ones of `getWidths`.
  bool hasWholeVectors();
  /// That of the row, if it has columns, and of each reduction.
  llvm::SmallVector<mlir::Value> getWidths();

protected:
  RowLoops(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
           unsigned numLanes, bool areAccessesAligned);

  /// What the op writes at some columns.
  struct Results {
    llvm::SmallVector<Lanes> loops;
    llvm::SmallVector<Lanes> elements;
  };

  /// Builds all that is the same along the row at `indices`.
  void buildRow();
  /// These build vector number `position` of the row. With one lane, a vector
  /// is a scalar.
  mlir::Value buildTerms(ReduceRowOp reduction, mlir::Value position);
  Results buildColumns(mlir::Value position);
  void store(const Results &results);

  /// Returns the result for the row.
  virtual mlir::Value buildReduction(ReduceRowOp reduction) = 0;

  mlir::Value countVectors(mlir::Value width);
  /// A row without columns has one.
  mlir::Value countVectorsOfRow();
  /// That of the rows, or zero if they are empty.
  mlir::Value countRows();

  /// The neutral terms of `reduction`, and the combination of a vector's.
  mlir::Value getNeutral(ReduceRowOp reduction);
  mlir::Value combine(ReduceRowOp reduction, mlir::Value a, mlir::Value b);
  mlir::Value combineLanes(ReduceRowOp reduction, mlir::Value terms);
  /// Combines vectors `first`, `first + step` and so on, in a loop.
  mlir::Value buildReductionLoop(ReduceRowOp reduction, mlir::Value first,
                                 int64_t step);

  LaneBuilder lanes;
  Accesses accesses;
  Vectorizer vectorizer;
  LoopDependence dependence;
  /// Without the loops of one trip.
  llvm::SmallVector<unsigned> rows;
  llvm::SmallVector<unsigned> columns;

private:
  Lanes getColumn(mlir::Value position);
  Lanes apply(mlir::AffineExpr expr, llvm::ArrayRef<Lanes> loops);
  llvm::SmallVector<Lanes> getSubscripts(mlir::OpOperand &operand,
                                         llvm::ArrayRef<Lanes> loops);
  /// Builds the ops of the body that depend on the columns, or the others.
  void buildBody(llvm::ArrayRef<Lanes> loops, bool ofColumns);

  unsigned rowRank = 0;
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_KERNELS_ROWLOOPS_H
