//===- main.cpp - A compiler that uses seqpar's passes --------------------===//
//
// It shards a module that may hold an op of its own dialect. Then it writes an
// artifact, or prints the module with its plans, for seqpar-compile or a
// lowering of its own to go on from.
//
//===----------------------------------------------------------------------===//

#include "ExampleDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Pipelines/Pipeline.h"
#include "seqpar/Target/Artifact.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace example;

namespace {
/// Tells seqpar that our op can be sharded along any dimension but its last.
struct NormalizeIsRowwise
    : seqpar::RowwiseOpInterface::ExternalModel<NormalizeIsRowwise,
                                                NormalizeOp> {
  SmallVector<seqpar::RowwiseDim> getRowwiseDims(Operation *op) const {
    SmallVector<seqpar::RowwiseDim> dims;
    for (int dim = 0; dim + 1 < cast<NormalizeOp>(op).getType().getRank();
         ++dim)
      dims.push_back({/*operands=*/{dim}, /*results=*/{dim}});
    return dims;
  }
};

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

static LogicalResult shard(ModuleOp module) {
  PassManager manager(module.getContext());
  manager.addPass(seqpar::createParallelizePass());
  manager.addPass(seqpar::createCheckCollectivesPass());
  manager.addPass(seqpar::createExpandAttentionPass());
  manager.addPass(seqpar::createHoistLengthsPass());
  // Only now, so that seqpar's passes have met our op as it is.
  manager.addPass(createLowerToLinalgPass());
  manager.addPass(createCSEPass());
  manager.addPass(std::make_unique<RefuseGathers>());
  return manager.run(module);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    llvm::errs()
        << "usage: example-compiler MODULE [ARTIFACT [AXIS=SIZE...]]\n";
    return 1;
  }
  DialectRegistry registry;
  seqpar::registerAllDialects(registry);
  registry.insert<ExampleDialect>();
  registry.addExtension(+[](MLIRContext *context, ExampleDialect *) {
    NormalizeOp::attachInterface<NormalizeIsRowwise>(*context);
  });
  MLIRContext context(registry);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler printer(sources, &context);
  auto module = parseSourceFile<ModuleOp>(argv[1], sources, &context);
  if (!module || failed(shard(*module)))
    return 1;

  if (argc == 2) {
    module->print(llvm::outs());
    return 0;
  }
  seqpar::PipelineOptions options;
  options.mesh = std::vector<std::string>(argv + 3, argv + argc);
  return failed(seqpar::writeArtifact(*module, options, argv[2])) ? 1 : 0;
}
