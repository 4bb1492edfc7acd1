//===- InlineCalls.cpp - Upstream's inliner, among unknown ops ------------===//

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_INLINECALLSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;

/// Such an op might be a symbol table, on which upstream's inliner crashes.
static WalkResult hidesUsesOfSymbols(Operation *op) {
  return failure(!op->getDialect() && op->getNumRegions() == 1);
}

namespace {
struct InlineCalls : seqpar::impl::InlineCallsPassBase<InlineCalls> {
  void runOnOperation() override {
    if (getOperation().walk(hidesUsesOfSymbols).wasInterrupted())
      return markAllAnalysesPreserved();
    OpPassManager manager(ModuleOp::getOperationName());
    // Canonicalizing would fold away mistakes that are yet to be checked.
    manager.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    if (failed(runPipeline(manager, getOperation())))
      signalPassFailure();
  }
};
} // namespace
