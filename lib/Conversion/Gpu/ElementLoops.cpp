//===- ElementLoops.cpp - Loops over elements, as GPU kernels -------------===//

#include "ElementLoops.h"

#include "Kernels/Captures.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

bool seqpar::isElementLoop(scf::ForOp loop) {
  bool touchesElements = false;
  WalkResult walk = loop.walk([&](Operation *op) {
    bool isAccess = isa<memref::LoadOp, memref::StoreOp>(op);
    touchesElements |= isAccess;
    bool isScalarWork =
        llvm::all_of(op->getResultTypes(),
                     [](Type type) { return type.isIntOrIndexOrFloat(); }) &&
        !isa<GroupOpInterface, linalg::LinalgOp>(op) &&
        (isa<scf::SCFDialect>(op->getDialect()) || isMemoryEffectFree(op));
    return WalkResult(success(isAccess || isScalarWork || isa<CheckOp>(op)));
  });
  return loop.getNumResults() == 0 && touchesElements && !walk.wasInterrupted();
}

/// Returns the load of `store (maxsi (load, x))` at one place, or null.
static memref::LoadOp getRaisedLoad(memref::StoreOp store) {
  auto maximum = store.getValue().getDefiningOp<arith::MaxSIOp>();
  if (!maximum || !maximum->hasOneUse())
    return {};
  for (Value operand : maximum->getOperands())
    if (auto load = operand.getDefiningOp<memref::LoadOp>();
        load && load->hasOneUse() && load->getBlock() == store->getBlock() &&
        load.getMemRef() == store.getMemRef() &&
        load.getIndices() == store.getIndices())
      return load;
  return {};
}

static SmallVector<memref::StoreOp> findStores(Operation *root) {
  SmallVector<memref::StoreOp> stores;
  root->walk([&](memref::StoreOp store) { stores.push_back(store); });
  return stores;
}

bool seqpar::onlyRaisesMaxima(scf::ForOp loop, DominanceInfo &dominance) {
  SmallVector<memref::StoreOp> stores = findStores(loop);
  if (stores.size() != 1 || !isZeroInteger(loop.getLowerBound()) ||
      !isOneInteger(loop.getStep()) || !loop.getStep().getType().isIndex() ||
      loop.getUnsignedCmp() ||
      !stores.front().getValue().getType().isInteger(64))
    return false;
  memref::LoadOp raised = getRaisedLoad(stores.front());
  auto findOtherRead = [&](memref::LoadOp load) {
    return WalkResult(
        success(load == raised || load.getMemRef() != raised.getMemRef()));
  };
  return raised && !loop.walk(findOtherRead).wasInterrupted() &&
         isExclusive(raised.getMemRef(), Captures(loop).passed, dominance);
}

Value seqpar::buildTripCount(OpBuilder &builder, scf::ForOp loop) {
  return builder.createOrFold<arith::MaxSIOp>(
      loop.getLoc(), loop.getUpperBound(), loop.getLowerBound());
}

void seqpar::shareAmongThreads(scf::ForOp loop) {
  memref::StoreOp store = findStores(loop).front();
  memref::LoadOp load = getRaisedLoad(store);
  auto maximum = store.getValue().getDefiningOp<arith::MaxSIOp>();
  IRRewriter rewriter(store);
  memref::AtomicRMWOp::create(
      rewriter, store.getLoc(), arith::AtomicRMWKind::maxs,
      maximum.getLhs() == load ? maximum.getRhs() : maximum.getLhs(),
      store.getMemRef(), store.getIndices());
  store.erase();
  maximum.erase();
  load.erase();

  rewriter.setInsertionPoint(loop);
  Value trip =
      buildThreadLoop(rewriter, loop.getLoc(), buildTripCount(rewriter, loop));
  loop.getBody()->getTerminator()->erase();
  rewriter.inlineBlockBefore(loop.getBody(),
                             rewriter.getBlock()->getTerminator(), trip);
  loop.erase();
}
