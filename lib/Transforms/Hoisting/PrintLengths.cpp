//===- PrintLengths.cpp - Show the length analysis to FileCheck -----------===//

#include "seqpar/Analysis/Communication.h"
#include "seqpar/Analysis/LengthAnalysis.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_PRINTLENGTHSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Prints a function once for each way in which it is called.
static void printGathers(const Frame &frame, DenseSet<const Frame *> &printed) {
  if (!printed.insert(&frame).second)
    return;
  func::FuncOp function = frame.function;
  function.walk([&](Operation *op) {
    if (const Frame *callee = frame.callees.lookup(op))
      printGathers(*callee, printed);
    auto gather = dyn_cast<GatherLengthsOp>(op);
    if (!gather)
      return;
    llvm::outs() << "  gather in @" << function.getName() << ": ";
    if (frame.conditions.contains(op->getBlock()))
      llvm::outs() << *frame.getFacts(gather)[OwnLength] << '\n';
    else
      llvm::outs() << "not analysed\n";
  });
}

namespace {
struct PrintLengths : seqpar::impl::PrintLengthsPassBase<PrintLengths> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    for (func::FuncOp entry : getEntries(getOperation())) {
      llvm::outs() << "lengths of @" << entry.getName() << '\n';
      LengthAnalysis analysis(entry, symbols);
      DenseSet<const Frame *> printed;
      printGathers(analysis.getEntryFrame(), printed);
    }
    markAllAnalysesPreserved();
  }
};
} // namespace
