//===- Communication.cpp - Which functions run collectives ----------------===//

#include "seqpar/Analysis/Communication.h"

using namespace mlir;
using namespace seqpar;

SmallVector<func::FuncOp> seqpar::getEntries(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic() && !function.isExternal();
      });
}

PlanOp seqpar::getFirstPlan(func::FuncOp entry) {
  for (PlanOp plan : entry.front().getOps<PlanOp>())
    if (plan.getFirst())
      return plan;
  return {};
}

DenseSet<Operation *> seqpar::findCommunicatingFunctions(ModuleOp module) {
  DenseMap<StringAttr, SmallVector<func::FuncOp>> callers;
  SmallVector<func::FuncOp> worklist;
  for (auto function : module.getOps<func::FuncOp>()) {
    function.walk([&](Operation *op) {
      if (isa<CollectiveOpInterface>(op))
        worklist.push_back(function);
      op->getAttrDictionary().walk([&](FlatSymbolRefAttr callee) {
        callers[callee.getAttr()].push_back(function);
      });
    });
  }

  DenseSet<Operation *> communicating;
  while (!worklist.empty()) {
    func::FuncOp function = worklist.pop_back_val();
    if (communicating.insert(function).second)
      llvm::append_range(worklist, callers[function.getSymNameAttr()]);
  }
  return communicating;
}
