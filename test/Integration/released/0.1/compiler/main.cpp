//===- main.cpp - A compiler that uses seqpar's passes --------------------===//
//
// It prints the module with its plans, for seqpar-compile or a lowering of its
// own to go on from.
//
//===----------------------------------------------------------------------===//

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Pipelines/Pipeline.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace {
/// A pass of our own: this compiler accepts no gather that hoisting has left.
struct RefuseGathers : PassWrapper<RefuseGathers, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RefuseGathers)

  void runOnOperation() override {
    getOperation().walk([&](seqpar::GatherLengthsOp gather) {
      gather.emitError("this gather is not part of a plan");
      signalPassFailure();
    });
  }
};
} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: example-compiler MODULE\n";
    return 1;
  }
  DialectRegistry registry;
  seqpar::registerAllDialects(registry);
  MLIRContext context(registry);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler printer(sources, &context);
  auto module = parseSourceFile<ModuleOp>(argv[1], sources, &context);
  if (!module)
    return 1;

  PassManager manager(&context);
  manager.addPass(seqpar::createParallelizePass());
  manager.addPass(seqpar::createCheckCollectivesPass());
  manager.addPass(seqpar::createExpandAttentionPass());
  manager.addPass(seqpar::createHoistLengthsPass());
  manager.addPass(createCSEPass());
  manager.addPass(std::make_unique<RefuseGathers>());
  if (failed(manager.run(*module)))
    return 1;
  module->print(llvm::outs());
  return 0;
}
