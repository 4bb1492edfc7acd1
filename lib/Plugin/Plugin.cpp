//===- Plugin.cpp - The dialect and the passes, for mlir-opt --------------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "seqpar/Pipelines/Pipeline.h"

/// MLIR aborts at a second copy of a dialect or a pass.
static bool isBuiltIn() {
  static bool answer = [] {
    bool isKnown = mlir::PassPipelineInfo::lookup("seqpar-pipeline") != nullptr;
    if (isKnown)
      llvm::errs() << "warning: this tool has seqpar built in, and ignores the "
                      "plugin, which is for mlir-opt\n";
    return isKnown;
  }();
  return answer;
}

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "seqpar", SEQPAR_VERSION,
          [](mlir::DialectRegistry *registry) {
            if (isBuiltIn())
              return;
            seqpar::registerDialect(*registry);
            seqpar::registerPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "seqpar", SEQPAR_VERSION, [] {
            if (!isBuiltIn())
              seqpar::registerPasses();
          }};
}
