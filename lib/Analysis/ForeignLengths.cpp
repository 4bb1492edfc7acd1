//===- ForeignLengths.cpp - The lengths of other dialects' results --------===//
//
// An op of a dialect that we do not know may say what its sizes are, through
// our interfaces, upstream's traits, or upstream's reification of shapes.
//
//===----------------------------------------------------------------------===//

#include "FrameState.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Analysis/ForeignOps.h"

using namespace mlir;
using namespace seqpar;

/// Returns the value of a size that reification has built in `scratch`, if it
/// only adds and multiplies.
static LengthExpr readReified(FrameState &state, Block &scratch,
                              OpFoldResult size) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return state.exprs.constant(*constant);
  auto value = dyn_cast_if_present<Value>(size);
  if (!value || !isWord(value.getType()))
    return nullptr;
  if (value.getParentBlock() != &scratch)
    return state.frame.facts.contains(value) ? state.lookupScalar(value)
                                             : nullptr;
  Operation *op = value.getDefiningOp();
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> index = dim.getConstantIndex();
    Facts shape = state.frame.facts.contains(dim.getSource())
                      ? state.lookup(dim.getSource())
                      : Facts();
    return index && static_cast<uint64_t>(*index) < shape.size() ? shape[*index]
                                                                 : nullptr;
  }
  Facts operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(readReified(state, scratch, operand)))
      return nullptr;
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return evaluate(state.exprs, apply.getMap(), 0, operands);
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return state.exprs.add(operands[0], operands[1],
                           isa<arith::AddIOp>(op) ? 1 : -1);
  if (isa<arith::MulIOp>(op))
    return state.exprs.multiply(operands);
  return isa<arith::IndexCastOp>(op) ? operands.front() : nullptr;
}

static Facts reifyShape(FrameState &state, OpResult result) {
  Block scratch;
  OpBuilder builder(result.getContext());
  builder.setInsertionPointToStart(&scratch);
  auto op = cast<ReifyRankedShapedTypeOpInterface>(result.getOwner());
  unsigned number = result.getResultNumber();
  // An op may answer for all of its results, for one, or for one dimension.
  ReifiedRankedShapedTypeDims shapes;
  SmallVector<OpFoldResult> sizes;
  if (failed(op.reifyResultShapes(builder, shapes)))
    for (unsigned dim = 0; dim < getNumFacts(result.getType()); ++dim)
      sizes.push_back(
          op.reifyDimOfResult(builder, number, dim).value_or(OpFoldResult()));
  else if (shapes.size() == op->getNumResults())
    sizes = shapes[number];
  return llvm::map_to_vector<4>(sizes, [&](OpFoldResult it) {
    return it ? readReified(state, scratch, it) : nullptr;
  });
}

Facts seqpar::inferForeignShape(FrameState &state, OpResult result) {
  Operation *op = result.getOwner();
  Facts shape;
  if (auto lengths = dyn_cast<LengthsOpInterface>(op)) {
    AffineMap map = lengths.getResultSizes(result.getResultNumber());
    Facts operands;
    for (Value operand : op->getOperands())
      if (isa<RankedTensorType>(operand.getType()) || isWord(operand.getType()))
        operands.append(state.lookup(operand));
    if (map && map.getNumInputs() == operands.size())
      for (unsigned dim = 0; dim < map.getNumResults(); ++dim)
        shape.push_back(evaluate(state.exprs, map, dim, operands));
  } else if (isa<ReifyRankedShapedTypeOpInterface>(op)) {
    shape = reifyShape(state, result);
  }
  if (unsigned rank = getNumFacts(result.getType()); shape.size() != rank)
    shape.assign(rank, nullptr);

  auto getLength = [&](Value tensor, unsigned dim) {
    return state.equalities.reduce(state.lookup(tensor)[dim]);
  };
  for (const RowwiseDim &dims : getForeignRowwiseDims(op, getLength))
    for (auto [operand, dim] :
         llvm::zip_equal(op->getOperands(), dims.operands))
      if (LengthExpr &size = shape[dims.results[result.getResultNumber()]];
          !size && dim != RowwiseDim::none)
        size = state.lookup(operand)[dim];
  return shape;
}
