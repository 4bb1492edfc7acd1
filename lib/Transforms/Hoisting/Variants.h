//===- Variants.h - Edited copies of functions ------------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_HOISTING_VARIANTS_H
#define SEQPAR_LIB_TRANSFORMS_HOISTING_VARIANTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace seqpar {

/// Adds edited copies of functions to a module, without repeating any.
class Variants {
public:
  explicit Variants(mlir::SymbolTable &symbols) : symbols(symbols) {}

  /// Returns `copy` as a private function, or an earlier variant that is equal.
  mlir::func::FuncOp add(mlir::func::FuncOp original,
                         mlir::OwningOpRef<mlir::func::FuncOp> copy);

  /// Erases each private original that is no longer used, and gives its name to
  /// its first variant. A function with one variant so seems edited in place.
  void replaceUnusedOriginals();

private:
  mlir::SymbolTable &symbols;
  llvm::MapVector<mlir::func::FuncOp, llvm::SmallVector<mlir::func::FuncOp>>
      variants;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_HOISTING_VARIANTS_H
