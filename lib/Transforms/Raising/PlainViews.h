//===- PlainViews.h - Reshapes and broadcasts in one spelling ---*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_PLAINVIEWS_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_PLAINVIEWS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace seqpar {

/// Replaces the branches that stand for a concatenation, or for a broadcast
/// that changes nothing.
void recoverWholeTensorOps(mlir::func::FuncOp function);

/// Writes each chain of reshapes as at most one `expand_shape` and one
/// `collapse_shape`, and each `tensor.extract` at the loops of a linalg op as
/// an input of that op. Both then show which dimension is which.
void makeViewsPlain(mlir::func::FuncOp function);

/// Where dimensions are joined for some ops and then parted again, as the batch
/// and the rows are for a `linalg.matmul`, has those ops keep them apart.
void separateJoinedDims(mlir::func::FuncOp function);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_PLAINVIEWS_H
