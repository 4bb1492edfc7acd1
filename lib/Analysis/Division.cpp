//===- Division.cpp - When integer division traps -------------------------===//

#include "seqpar/Analysis/Division.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"

using namespace mlir;

static bool isSignedDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
             arith::FloorDivSIOp, index::DivSOp, index::RemSOp,
             index::CeilDivSOp, index::FloorDivSOp>(op);
}

bool seqpar::isIntegerDivision(Operation *op) {
  return isSignedDivision(op) ||
         isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp, index::DivUOp,
             index::RemUOp, index::CeilDivUOp>(op);
}

Value seqpar::buildIsDefined(OpBuilder &builder, Operation *division) {
  Location loc = division->getLoc();
  Value dividend = division->getOperand(0);
  Value divisor = division->getOperand(1);
  Type type = divisor.getType();
  unsigned width = type.isIndex() ? IndexType::kInternalStorageBitWidth
                                  : type.getIntOrFloatBitWidth();
  auto differs = [&](Value value, const APInt &from) {
    return builder.createOrFold<arith::CmpIOp>(
        loc, arith::CmpIPredicate::ne, value,
        arith::ConstantOp::create(builder, loc, IntegerAttr::get(type, from)));
  };
  Value isNonZero = differs(divisor, APInt::getZero(width));
  if (!isSignedDivision(division))
    return isNonZero;
  Value isNotLowest = differs(dividend, APInt::getSignedMinValue(width));
  Value fits = builder.createOrFold<arith::OrIOp>(
      loc, isNotLowest, differs(divisor, APInt::getAllOnes(width)));
  return builder.createOrFold<arith::AndIOp>(loc, isNonZero, fits);
}
