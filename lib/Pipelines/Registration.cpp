//===- Registration.cpp - Making the dialect and the passes known ---------===//

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "seqpar/Dialect/BufferizableOpInterfaceImpl.h"
#include "seqpar/Dialect/SeqparDialect.h"
#include "seqpar/Pipelines/Pipeline.h"
#include "seqpar/Transforms/Passes.h"

#include <mutex>

using namespace mlir;

void seqpar::registerDialect(DialectRegistry &registry) {
  registry.insert<SeqparDialect>();
  registerBufferizableOpInterfaceExternalModels(registry);
  registerAllGPUToLLVMIRTranslations(registry);
}

void seqpar::registerAllDialects(DialectRegistry &registry) {
  mlir::registerAllDialects(registry);
  registerAllExtensions(registry);
  registerDialect(registry);
}

void seqpar::registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    seqpar::registerTransformsPasses();
    seqpar::registerConversionPasses();
    PassPipelineRegistration<PipelineOptions>(
        "seqpar-pipeline", "Lower a program to the LLVM dialect",
        buildPipeline);
  });
}
