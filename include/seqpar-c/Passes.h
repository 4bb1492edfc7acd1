//===- Passes.h - C API of the passes and the pipeline ------------*- C -*-===//

#ifndef SEQPAR_C_PASSES_H
#define SEQPAR_C_PASSES_H

#include "mlir-c/Pass.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes the passes and `seqpar-pipeline` known to `mlirParsePassPipeline`,
/// which is how a pass gets options. Further calls do nothing.
MLIR_CAPI_EXPORTED void mlirRegisterSeqparPasses(void);

/// These run on modules, with their default options.
MLIR_CAPI_EXPORTED MlirPass mlirCreateSeqparParallelizePass(void);
MLIR_CAPI_EXPORTED MlirPass mlirCreateSeqparBindMeshPass(void);
MLIR_CAPI_EXPORTED MlirPass mlirCreateSeqparExpandAttentionPass(void);
MLIR_CAPI_EXPORTED MlirPass mlirCreateSeqparCheckCollectivesPass(void);
MLIR_CAPI_EXPORTED MlirPass mlirCreateSeqparHoistLengthsPass(void);
MLIR_CAPI_EXPORTED MlirPass mlirCreateSeqparLowerToRuntimePass(void);

/// Adds our dialect, and all of upstream that the pipeline needs.
MLIR_CAPI_EXPORTED void
mlirSeqparRegisterAllDialects(MlirDialectRegistry registry);

/// Adds all of the lowering to a pass manager on modules. `options` are those
/// of `seqpar-pipeline`, such as "device=cpu sizes=2,4". The reason for a
/// failure goes to `callback`.
MLIR_CAPI_EXPORTED MlirLogicalResult
mlirSeqparBuildPipeline(MlirOpPassManager manager, MlirStringRef options,
                        MlirStringCallback callback, void *userData);

/// Runs the pipeline with `options` on a copy of `module`, and replaces the
/// file `path` with an artifact for the runtime. Errors are diagnostics.
MLIR_CAPI_EXPORTED MlirLogicalResult mlirSeqparWriteArtifact(
    MlirModule module, MlirStringRef options, MlirStringRef path);

#ifdef __cplusplus
}
#endif

#endif // SEQPAR_C_PASSES_H
