//===- LinalgLoops.cpp - The parts of loops for a linalg op ---------------===//

#include "LinalgLoops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace seqpar;

LinalgLoops::LinalgLoops(OpBuilder &builder, linalg::LinalgOp op)
    : builder(builder), op(op), loc(op.getLoc()) {
  for (const Range &range : op.createLoopRanges(builder, loc))
    ranges.push_back(getValueOrCreateConstantIndexOp(builder, loc, range.size));
  indices.assign(ranges.size(), getIndex(0));
}

SmallVector<unsigned> LinalgLoops::getLoops() const {
  SmallVector<unsigned> loops;
  for (auto [loop, range] : llvm::enumerate(ranges))
    if (!isOneInteger(range))
      loops.push_back(loop);
  return loops;
}

bool LinalgLoops::isIndependent(unsigned loop) {
  AffineExpr index = getAffineDimExpr(loop, op.getContext());
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
    return llvm::is_contained(op.getMatchingIndexingMap(&output).getResults(),
                              index);
  });
}

Value LinalgLoops::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(builder, loc, value);
}

Value LinalgLoops::multiplyRanges(int64_t factor, ArrayRef<unsigned> loops) {
  Value product = getIndex(factor);
  for (unsigned loop : loops)
    product = builder.createOrFold<arith::MulIOp>(loc, product, ranges[loop]);
  return product;
}

void LinalgLoops::setIndices(ArrayRef<unsigned> loops, Value flat) {
  for (unsigned loop : llvm::reverse(loops)) {
    indices[loop] = flat;
    if (loop == loops.front())
      break;
    indices[loop] = arith::RemUIOp::create(builder, loc, flat, ranges[loop]);
    flat = arith::DivUIOp::create(builder, loc, flat, ranges[loop]);
  }
}

SmallVector<Value> LinalgLoops::getSubscripts(OpOperand &operand) {
  SmallVector<Value> subscripts;
  AffineMap map = op.getMatchingIndexingMap(&operand);
  for (AffineExpr index : map.getResults())
    subscripts.push_back(getValueOrCreateConstantIndexOp(
        builder, loc,
        affine::makeComposedFoldedAffineApply(
            builder, loc, AffineMap::get(map.getNumDims(), 0, index),
            getAsOpFoldResult(indices))));
  return subscripts;
}

Value LinalgLoops::load(OpOperand &operand) {
  if (!isa<MemRefType>(operand.get().getType()))
    return operand.get();
  return memref::LoadOp::create(builder, loc, operand.get(),
                                getSubscripts(operand));
}

void LinalgLoops::store(Value element, OpOperand &operand) {
  memref::StoreOp::create(builder, loc, element, operand.get(),
                          getSubscripts(operand));
}

SmallVector<Value> LinalgLoops::buildBody(ArrayRef<Value> outputs) {
  IRMapping values;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    BlockArgument element = op.getMatchingBlockArgument(operand);
    Value known;
    if (op.isDpsInit(operand))
      known = outputs[operand->getOperandNumber() - op.getNumDpsInputs()];
    if (!element.use_empty())
      values.map(element, known ? known : load(*operand));
  }

  for (Operation &nested : op.getBlock()->without_terminator())
    builder.clone(nested, values);
  op.getBlock()->walk([&](linalg::IndexOp index) {
    Value copy = values.lookup(index.getResult());
    copy.replaceAllUsesWith(indices[index.getDim()]);
    copy.getDefiningOp()->erase();
    values.map(index.getResult(), indices[index.getDim()]);
  });
  return llvm::map_to_vector(
      op.getBlock()->getTerminator()->getOperands(),
      [&](Value result) { return values.lookupOrDefault(result); });
}
