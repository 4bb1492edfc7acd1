//===- Passes.h - Passes on tensor programs ---------------------*- C++ -*-===//

#ifndef SEQPAR_TRANSFORMS_PASSES_H
#define SEQPAR_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace seqpar {

class MeshAttr;

/// Returns the mesh that `module` has after `--seqpar-parallelize`.
MeshAttr getSequenceMesh(mlir::ModuleOp module);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "seqpar/Transforms/Passes.h.inc"

} // namespace seqpar

#endif // SEQPAR_TRANSFORMS_PASSES_H
