//===- ForeignOps.h - What is known of other dialects' ops ------*- C++ -*-===//

#ifndef SEQPAR_ANALYSIS_FOREIGNOPS_H
#define SEQPAR_ANALYSIS_FOREIGNOPS_H

#include "seqpar/Analysis/LengthExpr.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

/// Whether `op` is of none of the dialects that programs are written in.
bool isForeign(mlir::Operation *op);

/// Returns the dimensions along which `op` treats each row on its own, by
/// `RowwiseOpInterface` or by TOSA's rules of broadcasting.
llvm::SmallVector<RowwiseDim> getForeignRowwiseDims(
    mlir::Operation *op,
    llvm::function_ref<LengthExpr(mlir::Value, unsigned)> getLength);

/// Fails if an op in `root` gives answers through our interfaces that do not
/// fit it. MLIR does not verify external models.
llvm::LogicalResult verifyForeignOps(mlir::Operation *root);

} // namespace seqpar

#endif // SEQPAR_ANALYSIS_FOREIGNOPS_H
