//===- Passes.h - Passes on tensor programs ---------------------*- C++ -*-===//

#ifndef SEQPAR_TRANSFORMS_PASSES_H
#define SEQPAR_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/Error.h"

namespace seqpar {

class MeshAttr;

/// Returns the mesh that `module` has after `--seqpar-parallelize`.
/// `named` is that pass's option `mesh`.
MeshAttr getSequenceMesh(mlir::ModuleOp module,
                         llvm::ArrayRef<std::string> named = {});

/// Marks arguments of the entries with `seqpar.sequence`, from items of the
/// form NAME=DIMENSION. An error's message continues the name of the option.
llvm::Error markSequences(mlir::ModuleOp module,
                          llvm::ArrayRef<std::string> items);

/// Returns a size for each axis of `mesh`, from items of the form AXIS=SIZE. An
/// error's message continues the name of the option.
llvm::Expected<llvm::SmallVector<int64_t>>
readMeshSizes(MeshAttr mesh, llvm::ArrayRef<std::string> named);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "seqpar/Transforms/Passes.h.inc"

} // namespace seqpar

#endif // SEQPAR_TRANSFORMS_PASSES_H
