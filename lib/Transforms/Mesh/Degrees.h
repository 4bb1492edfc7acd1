//===- Degrees.h - Which meshes even mode allows ----------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_MESH_DEGREES_H
#define SEQPAR_LIB_TRANSFORMS_MESH_DEGREES_H

#include "mlir/IR/BuiltinOps.h"
#include "seqpar/Dialect/SeqparDialect.h"

namespace seqpar {

/// Fails if `module` is in even mode and its mesh, which is bound, cannot give
/// equal shards of the rows and heads. The error lists degrees that can.
/// `written` is the mesh before it was bound.
llvm::LogicalResult checkDegrees(mlir::ModuleOp module, MeshAttr written);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_MESH_DEGREES_H
