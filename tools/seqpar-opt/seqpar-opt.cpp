//===- seqpar-opt.cpp - mlir-opt, with our dialect and passes -------------===//

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "seqpar/Pipelines/Pipeline.h"

int main(int argc, char **argv) {
  mlir::registerAllPasses();
  seqpar::registerPasses();
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  seqpar::registerDialect(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      argc, argv, "Runs seqpar's and MLIR's passes on a module\n", registry));
}
