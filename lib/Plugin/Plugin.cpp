//===- Plugin.cpp - The dialect and the passes, for mlir-opt --------------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "seqpar/Pipelines/Pipeline.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "seqpar", SEQPAR_VERSION,
          [](mlir::DialectRegistry *registry) {
            seqpar::registerDialect(*registry);
            seqpar::registerPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "seqpar", SEQPAR_VERSION,
          seqpar::registerPasses};
}
