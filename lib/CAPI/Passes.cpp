//===- Passes.cpp - C API of the passes and the pipeline ------------------===//

#include "seqpar-c/Passes.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "seqpar/Target/Artifact.h"
#include "seqpar/Transforms/Passes.h"

using namespace mlir;
using namespace seqpar;

void mlirRegisterSeqparPasses() { registerPasses(); }

MlirPass mlirCreateSeqparParallelizePass() {
  return wrap(createParallelizePass().release());
}

MlirPass mlirCreateSeqparBindMeshPass() {
  return wrap(createBindMeshPass().release());
}

MlirPass mlirCreateSeqparExpandAttentionPass() {
  return wrap(createExpandAttentionPass().release());
}

MlirPass mlirCreateSeqparCheckCollectivesPass() {
  return wrap(createCheckCollectivesPass().release());
}

MlirPass mlirCreateSeqparHoistLengthsPass() {
  return wrap(createHoistLengthsPass().release());
}

MlirPass mlirCreateSeqparLowerToRuntimePass() {
  return wrap(createLowerToRuntimePass().release());
}

void mlirSeqparRegisterAllDialects(MlirDialectRegistry registry) {
  seqpar::registerAllDialects(*unwrap(registry));
}

/// Returns what is wrong with `text`, or nothing.
static std::string parseOptions(StringRef text, PipelineOptions &options) {
  std::string reason;
  llvm::raw_string_ostream stream(reason);
  // LLVM prints what is wrong with a value itself.
  if (failed(options.parseFromString(text, stream)) && reason.empty())
    stream << "an option has an invalid value: " << text;
  return reason;
}

MlirLogicalResult mlirSeqparBuildPipeline(MlirOpPassManager manager,
                                          MlirStringRef options,
                                          MlirStringCallback callback,
                                          void *userData) {
  PipelineOptions parsed;
  std::string reason = parseOptions(unwrap(options), parsed);
  if (reason.empty())
    buildPipeline(*unwrap(manager), parsed);
  else
    callback(wrap(StringRef(reason)), userData);
  return wrap(success(reason.empty()));
}

MlirLogicalResult mlirSeqparWriteArtifact(MlirModule module,
                                          MlirStringRef options,
                                          MlirStringRef path) {
  PipelineOptions parsed;
  if (std::string reason = parseOptions(unwrap(options), parsed);
      !reason.empty())
    return wrap(LogicalResult(emitError(unwrap(module).getLoc(), reason)));
  return wrap(writeArtifact(unwrap(module), parsed, unwrap(path)));
}
