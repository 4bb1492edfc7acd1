//===- PrintVariance.cpp - Show the variance analysis to FileCheck --------===//

#include "seqpar/Analysis/Communication.h"
#include "seqpar/Analysis/VarianceAnalysis.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"

namespace seqpar {
#define GEN_PASS_DEF_PRINTVARIANCEPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

static void printResults(func::FuncOp entry, SymbolTableCollection &symbols) {
  LengthAnalysis lengths(entry, symbols);
  VarianceAnalysis analysis(lengths, symbols);
  auto describe = [&](const Variance &variance) {
    return describeGroup(lengths.getExprBuilder().getAxes(variance.getAxes()));
  };
  llvm::outs() << "variance of @" << entry.getName() << '\n';
  entry.walk([&](func::ReturnOp exit) {
    for (auto [index, value] : llvm::enumerate(exit.getOperands())) {
      ValueVariance variance = analysis.getEntryFrame().values.lookup(value);
      llvm::outs() << "  " << getResultName(entry, index) << ": "
                   << describe(variance.contents);
      if (!variance.dims.empty())
        llvm::outs() << " shape ["
                     << llvm::join(llvm::map_range(variance.dims, describe),
                                   ", ")
                     << ']';
      llvm::outs() << '\n';
    }
  });
}

namespace {
struct PrintVariance : seqpar::impl::PrintVariancePassBase<PrintVariance> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    for (func::FuncOp entry : getEntries(getOperation()))
      printResults(entry, symbols);
    markAllAnalysesPreserved();
  }
};
} // namespace
