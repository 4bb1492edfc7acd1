//===- Parts.h - Elementwise ops across slices and joins --------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_FUSION_PARTS_H
#define SEQPAR_LIB_TRANSFORMS_FUSION_PARTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/BuiltinOps.h"

namespace seqpar {

/// Whether computing an element again costs less than a pass over memory.
bool isCheap(mlir::linalg::LinalgOp op);

/// Whether any part of the result of `op`, which may be null, is a smaller op
/// of the same kind.
bool canComputeInParts(mlir::linalg::GenericOp op);

/// Moves cheap ops past the slices and joins that keep them from fusing. A norm
/// and a rotary embedding then read each element of a head twice, and write it
/// once.
void computeInParts(mlir::ModuleOp module);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_FUSION_PARTS_H
