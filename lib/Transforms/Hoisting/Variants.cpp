//===- Variants.cpp - Edited copies of functions --------------------------===//

#include "Variants.h"

using namespace mlir;
using namespace seqpar;

func::FuncOp Variants::add(func::FuncOp original,
                           OwningOpRef<func::FuncOp> copy) {
  SmallVector<func::FuncOp> &known = variants[original];
  for (func::FuncOp variant : known)
    if (OperationEquivalence::isRegionEquivalentTo(
            &variant.getBody(), &copy->getBody(),
            OperationEquivalence::IgnoreLocations))
      return variant;

  func::FuncOp previous = known.empty() ? original : known.back();
  copy->setPrivate();
  known.push_back(copy.release());
  symbols.insert(known.back(), std::next(previous->getIterator()));
  return known.back();
}

/// Calls `visit` with the name of each symbol that the ops in `op` refer to.
static void forEachReference(Operation *op,
                             function_ref<void(StringAttr)> visit) {
  // Unlike upstream's search, this also enters the regions of unknown ops.
  op->walk([&](Operation *nested) {
    nested->getAttrDictionary().walk(
        [&](SymbolRefAttr symbol) { visit(symbol.getRootReference()); });
  });
}

void Variants::replaceUnusedOriginals() {
  if (variants.empty())
    return;
  DenseMap<StringAttr, int64_t> uses;
  forEachReference(symbols.getOp(), [&](StringAttr name) { ++uses[name]; });

  // Callees got their variants first, so this order frees them in time.
  DenseMap<StringAttr, StringAttr> renamed;
  for (auto &[original, copies] : llvm::reverse(variants)) {
    StringAttr name = original.getSymNameAttr();
    if (!original.isPrivate() || uses.lookup(name) != 0)
      continue;
    forEachReference(original, [&](StringAttr callee) { --uses[callee]; });
    symbols.erase(original);
    func::FuncOp heir = copies.front();
    renamed[heir.getSymNameAttr()] = name;
    symbols.remove(heir);
    heir.setSymNameAttr(name);
    symbols.insert(heir);
  }
  variants.clear();

  symbols.getOp()->walk([&](func::CallOp call) {
    if (StringAttr name = renamed.lookup(call.getCalleeAttr().getAttr()))
      call.setCallee(name);
  });
}
