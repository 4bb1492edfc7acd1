//===- HoistLengths.cpp - One plan for each forward -----------------------===//
//
// An exchange of uneven shards needs the lengths of all ranks, and a program
// gathers them before each. To remember them between forwards would be wrong,
// as one rank's length may stay while another's changes. So this pass proves
// which lengths are equal within a forward, and gathers each once, in a plan.
//
// Each entry is analysed and rewritten on its own, by EntryRewriter.cpp. A
// callee may need other arguments for each caller, so it is edited as a copy,
// and the originals that are left unused go at the end.
//
//===----------------------------------------------------------------------===//

#include "EntryRewriter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Analysis/ForeignOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_HOISTLENGTHSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// An entry that is called from inside the module is an ordinary function
/// there, so those calls go to a copy that gets no first plan.
static void redirectCallsOfEntries(ModuleOp module, SymbolTable &symbols,
                                   ArrayRef<func::FuncOp> entries) {
  DenseSet<Operation *> isEntry(entries.begin(), entries.end());
  DenseMap<Operation *, func::FuncOp> copies;
  SmallVector<Operation *> worklist(module.getOps<func::FuncOp>());
  while (!worklist.empty()) {
    worklist.pop_back_val()->walk([&](Operation *op) {
      if (!isa<func::CallOp, func::ConstantOp>(op))
        return;
      auto call = dyn_cast<func::CallOp>(op);
      auto callee = symbols.lookup<func::FuncOp>(
          call ? call.getCallee() : cast<func::ConstantOp>(op).getValue());
      if (!isEntry.contains(callee))
        return;
      func::FuncOp &copy = copies[callee];
      if (!copy) {
        copy = callee.clone();
        copy.setPrivate();
        symbols.insert(copy, callee->getIterator());
        worklist.push_back(copy);
      }
      if (call)
        call.setCallee(copy.getName());
      else
        cast<func::ConstantOp>(op).setValue(copy.getName());
    });
  }
}

namespace {
struct HoistLengths : seqpar::impl::HoistLengthsPassBase<HoistLengths> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(verifyForeignOps(module)))
      return signalPassFailure();
    DenseSet<Operation *> communicating = findCommunicatingFunctions(module);
    auto entries =
        llvm::filter_to_vector(getEntries(module), [&](func::FuncOp entry) {
          return communicating.contains(entry) && !getFirstPlan(entry);
        });

    SymbolTableCollection symbols;
    redirectCallsOfEntries(module, symbols.getSymbolTable(module), entries);
    communicating = findCommunicatingFunctions(module);

    Variants variants(symbols.getSymbolTable(module));
    for (func::FuncOp entry : entries)
      if (failed(hoistLengths(entry, symbols, variants, communicating)))
        return signalPassFailure();
    variants.replaceUnusedOriginals();
  }
};
} // namespace
