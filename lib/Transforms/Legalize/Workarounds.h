//===- Workarounds.h - Small ops that upstream lowers unsafely --*- C++ -*-===//
//
// Each has a file of its own, to be deleted when upstream no longer needs it.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_LIB_TRANSFORMS_LEGALIZE_WORKAROUNDS_H
#define SEQPAR_LIB_TRANSFORMS_LEGALIZE_WORKAROUNDS_H

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace seqpar {

/// Upstream cuts selectors and cases to 32 bits.
void expandSwitch(mlir::cf::SwitchOp op);
void expandSwitch(mlir::scf::IndexSwitchOp op);

/// A division by a symbol must be an `arith` op to be checked.
void expandAffine(mlir::Operation *op, mlir::AffineMap map);

/// Upstream lowers neither `math.isinf` nor `math.isnormal` to LLVM.
void expandClassification(mlir::Operation *op);

/// Upstream crashes on a dimension that expands into several dynamic ones.
void expandReshape(mlir::memref::ExpandShapeOp op);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_LEGALIZE_WORKAROUNDS_H
