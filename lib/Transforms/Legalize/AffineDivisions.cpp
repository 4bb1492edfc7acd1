//===- AffineDivisions.cpp - Affine maps that divide by a symbol ----------===//

#include "Workarounds.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

void seqpar::expandAffine(Operation *op, AffineMap map) {
  if (llvm::all_of(map.getResults(),
                   [](AffineExpr it) { return it.isPureAffine(); }))
    return;
  IRRewriter rewriter(op);
  auto values =
      affine::expandAffineMap(rewriter, op->getLoc(), map, op->getOperands());
  if (!values)
    return;
  Value result = values->front();
  for (Value value : llvm::drop_begin(*values)) {
    if (isa<affine::AffineMinOp>(op))
      result = arith::MinSIOp::create(rewriter, op->getLoc(), result, value);
    else
      result = arith::MaxSIOp::create(rewriter, op->getLoc(), result, value);
  }
  rewriter.replaceOp(op, result);
}
