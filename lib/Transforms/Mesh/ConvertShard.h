//===- ConvertShard.h - From upstream's shard dialect to ours ---*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_MESH_CONVERTSHARD_H
#define SEQPAR_LIB_TRANSFORMS_MESH_CONVERTSHARD_H

#include "mlir/IR/BuiltinOps.h"
#include "seqpar/Dialect/SeqparDialect.h"

namespace seqpar {

/// Returns the mesh that the grid of `module` becomes, or null if it has no
/// grid that can be one.
MeshAttr getMeshOfGrid(mlir::ModuleOp module);

/// The op of `shard` that an op of ours was made from.
struct ShardOrigin {
  mlir::OperationName name;
  /// The place of its root in the group, or null if it has no root.
  mlir::Value root;
  /// What stands for its result, if upstream defines that on the root alone.
  mlir::Value resultOfRoot;
};
using ShardOrigins = llvm::DenseMap<mlir::Operation *, ShardOrigin>;

/// What `--seqpar-convert-shard` does. Returns the origin of each new
/// collective.
llvm::FailureOr<ShardOrigins> convertShard(mlir::ModuleOp module);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_MESH_CONVERTSHARD_H
