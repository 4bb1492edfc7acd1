//===- CpuRows.cpp - Rows of vectors on the CPU ---------------------------===//

#include "CpuRows.h"

using namespace mlir;
using namespace seqpar;

Value CpuRows::buildCost() {
  int64_t numOps = 0;
  op->walk([&](Operation *) { ++numOps; });
  Value width = getIndex(1);
  for (Value it : getWidths())
    width = lanes.make<arith::MaxUIOp>(width, it);
  return lanes.make<arith::MulIOp>(width, getIndex(numOps));
}

LogicalResult CpuRows::build(Value begin, Value end) {
  // LLVM makes better vectors of a width that may leave a remainder.
  if (lanes.numLanes != 1 &&
      (!hasWholeVectors() ||
       !getConstantIntValues(getAsOpFoldResult(getWidths()))))
    return failure();
  // Threads would have nothing to share.
  if (rows.empty() && !hasReductions(op))
    return failure();

  OpBuilder::InsertionGuard guard(builder);
  auto beginLoop = [&](Value first, Value count) {
    auto loop = scf::ForOp::create(builder, loc, first, count, getIndex(1));
    builder.setInsertionPointToStart(loop.getBody());
    return loop.getInductionVar();
  };
  setIndices(rows, beginLoop(begin, end));
  buildRow();
  Value zero = getIndex(0);
  store(buildColumns(beginLoop(zero, countVectorsOfRow())));
  return failure(accesses.splitsLoads() || accesses.splitsStores() ||
                 vectorizer.splitsRegions());
}
