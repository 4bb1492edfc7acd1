//===- FloatClasses.cpp - Tests for infinite and normal floats ------------===//

#include "Workarounds.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

void seqpar::expandClassification(Operation *op) {
  auto type = dyn_cast<FloatType>(op->getOperand(0).getType());
  if (!type || !APFloat::semanticsHasInf(type.getFloatSemantics()))
    return;
  IRRewriter rewriter(op);
  Location loc = op->getLoc();
  Value magnitude = math::AbsFOp::create(rewriter, loc, op->getOperand(0));
  auto compare = [&](arith::CmpFPredicate predicate,
                     const APFloat &bound) -> Value {
    return arith::CmpFOp::create(
        rewriter, loc, predicate, magnitude,
        arith::ConstantFloatOp::create(rewriter, loc, type, bound));
  };
  APFloat infinity = APFloat::getInf(type.getFloatSemantics());
  if (isa<math::IsInfOp>(op))
    return rewriter.replaceOp(op, compare(arith::CmpFPredicate::OEQ, infinity));
  Value isFinite = compare(arith::CmpFPredicate::OLT, infinity);
  rewriter.replaceOpWithNewOp<arith::AndIOp>(
      op, isFinite,
      compare(arith::CmpFPredicate::OGE,
              APFloat::getSmallestNormalized(type.getFloatSemantics())));
}
