//===- DeadOps.h - Erasing tensors that only give sizes ---------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_DEADOPS_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_DEADOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace seqpar {

/// Whether `use` only gives its user a size.
bool readsOnlySize(mlir::OpOperand &use);

/// Erases those of `ops` whose elements nothing reads, and then likewise the
/// ops that give their tensors.
void eraseDeadOps(mlir::func::FuncOp function,
                  llvm::DenseSet<mlir::Operation *> ops);

/// Replaces each first value by the second, and erases what that leaves dead.
void replaceAndErase(
    mlir::func::FuncOp function,
    llvm::ArrayRef<std::pair<mlir::Value, mlir::Value>> replacements,
    llvm::DenseSet<mlir::Operation *> alsoDead = {});

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_DEADOPS_H
