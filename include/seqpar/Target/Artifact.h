//===- Artifact.h - Writing what the runtime loads --------------*- C++ -*-===//

#ifndef SEQPAR_TARGET_ARTIFACT_H
#define SEQPAR_TARGET_ARTIFACT_H

#include "mlir/IR/BuiltinOps.h"
#include "seqpar/Pipelines/Pipeline.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace seqpar {

/// Runs the pipeline on a copy of `module`, and replaces the file `path` with
/// the artifact, whole or not at all. The artifact is for this kind of machine,
/// and carries `module` so that seqpar-compile can rebuild it. Errors are
/// diagnostics.
llvm::LogicalResult writeArtifact(mlir::ModuleOp module,
                                  const PipelineOptions &options,
                                  llvm::StringRef path);

namespace steps {

/// The two steps of `writeArtifact`, with the same `options` and `source`,
/// which is the text or bytecode of the module before the first.
llvm::LogicalResult lowerForArtifact(mlir::ModuleOp module,
                                     const PipelineOptions &options,
                                     llvm::MemoryBufferRef source);
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
linkArtifact(mlir::ModuleOp lowered, const PipelineOptions &options,
             llvm::MemoryBufferRef source);

} // namespace steps
} // namespace seqpar

#endif // SEQPAR_TARGET_ARTIFACT_H
