//===- ForwardStores.cpp - Keep scalars out of buffers --------------------===//

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "seqpar/Conversion/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_FORWARDSTORESPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;

/// Does nothing unless the buffer is only loaded from and stored to, at
/// constant places and in its own block.
static void forwardStores(memref::AllocOp alloc) {
  SmallVector<Operation *> users(alloc->getUsers());
  auto getPlace = [](Operation *op) {
    ValueRange indices =
        op->getOperands().drop_front(isa<memref::StoreOp>(op) ? 2 : 1);
    return getConstantIntValues(getAsOpFoldResult(indices));
  };
  auto isAccess = [&](Operation *op) {
    auto store = dyn_cast<memref::StoreOp>(op);
    return store ? store.getMemRef() == alloc.getResult()
                 : isa<memref::LoadOp, memref::DeallocOp>(op);
  };
  if (!llvm::all_of(users, [&](Operation *op) {
        return isAccess(op) && op->getBlock() == alloc->getBlock() &&
               getPlace(op);
      }))
    return;

  llvm::sort(users,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  std::map<std::optional<SmallVector<int64_t>>, Value> contents;
  bool isStillRead = false;
  for (Operation *op : users) {
    if (auto store = dyn_cast<memref::StoreOp>(op)) {
      contents[getPlace(op)] = store.getValue();
    } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
      Value known = contents[getPlace(op)];
      isStillRead |= !known;
      if (known)
        load.replaceAllUsesWith(known);
    }
  }
  if (isStillRead)
    return;
  for (Operation *op : users)
    op->erase();
  alloc.erase();
}

namespace {
struct ForwardStores : seqpar::impl::ForwardStoresPassBase<ForwardStores> {
  void runOnOperation() override {
    SmallVector<memref::AllocOp> allocs;
    getOperation().walk(
        [&](memref::AllocOp alloc) { allocs.push_back(alloc); });
    llvm::for_each(allocs, forwardStores);
  }
};
} // namespace
