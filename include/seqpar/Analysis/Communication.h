//===- Communication.h - Which functions run collectives --------*- C++ -*-===//

#ifndef SEQPAR_ANALYSIS_COMMUNICATION_H
#define SEQPAR_ANALYSIS_COMMUNICATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

/// Returns the public functions of `module` that have a body.
llvm::SmallVector<mlir::func::FuncOp> getEntries(mlir::ModuleOp module);

/// Returns the plan that `entry` begins with, or null.
PlanOp getFirstPlan(mlir::func::FuncOp entry);

/// Returns the functions of `module` that hold a collective, or refer to such a
/// function, however indirectly.
llvm::DenseSet<mlir::Operation *>
findCommunicatingFunctions(mlir::ModuleOp module);

} // namespace seqpar

#endif // SEQPAR_ANALYSIS_COMMUNICATION_H
