//===- Passes.cpp - C API of the passes and the pipeline ------------------===//

#include "seqpar-c/Passes.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "seqpar/Pipelines/Pipeline.h"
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

MlirLogicalResult mlirSeqparBuildPipeline(MlirOpPassManager manager,
                                          MlirStringRef options,
                                          MlirStringCallback callback,
                                          void *userData) {
  std::string reason;
  llvm::raw_string_ostream stream(reason);
  PipelineOptions parsed;
  if (succeeded(parsed.parseFromString(unwrap(options), stream))) {
    buildPipeline(*unwrap(manager), parsed);
    return mlirLogicalResultSuccess();
  }
  // LLVM prints what is wrong with a value itself.
  if (reason.empty())
    stream << "an option has an invalid value: " << unwrap(options);
  callback(wrap(StringRef(reason)), userData);
  return mlirLogicalResultFailure();
}
