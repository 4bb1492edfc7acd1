//===- RowRules.h - Which ops treat each row on its own ---------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWRULES_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWRULES_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "seqpar/Analysis/LengthAnalysis.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

using Factor = RowwiseDim;

/// Returns the factors of `op`, whose values have facts in `frame`.
llvm::SmallVector<Factor> getFactors(mlir::Operation *op, const Frame &frame);

/// Returns the dimensions that `loop` runs along, if it indexes them plainly. A
/// result has none if the loop reduces.
std::optional<Factor> getLoopFactor(mlir::linalg::LinalgOp op, unsigned loop);

/// Returns the value of an offset, size or stride of a slice.
LengthExpr getFact(mlir::OpFoldResult value, const Frame &frame,
                   LengthExprBuilder &exprs);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWRULES_H
