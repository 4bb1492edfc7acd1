//===- ConvertShard.h - From upstream's shard dialect to ours ---*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_MESH_CONVERTSHARD_H
#define SEQPAR_LIB_TRANSFORMS_MESH_CONVERTSHARD_H

#include "mlir/IR/BuiltinOps.h"
#include "seqpar/Dialect/SeqparDialect.h"

namespace seqpar {

/// Returns the mesh that the grid of `module` becomes, or null if it has no
/// grid that can be one.
MeshAttr getMeshOfGrid(mlir::ModuleOp module);

/// What `--seqpar-convert-shard` does.
llvm::LogicalResult convertShard(mlir::ModuleOp module);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_MESH_CONVERTSHARD_H
