//===- ExprEmitter.cpp - Code that computes a symbolic length -------------===//
//
// An expression is a graph whose nodes may be shared. It is walked depth first,
// and each node becomes scalar ops after its operands have. The resolver is
// asked on the way down, so nothing below a node that it knows is emitted.
// Values are remembered from one call to the next, which is why the insertion
// point may not move back: they must dominate their later uses. A node that
// stands for an op of the program is a clone of that op. If it is a division
// that would be undefined, it divides by 1 instead.
//
//===----------------------------------------------------------------------===//

#include "ExprEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Analysis/Division.h"
#include "seqpar/Analysis/LengthAnalysis.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

Value seqpar::castBits(OpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  Location loc = value.getLoc();
  Type scalar = type.isIndex() ? value.getType() : type;
  if (scalar.isInteger())
    return arith::IndexCastUIOp::create(builder, loc, type, value);
  Type bits = builder.getIntegerType(scalar.getIntOrFloatBitWidth());
  if (type.isIndex())
    return castBits(builder,
                    arith::BitcastOp::create(builder, loc, bits, value), type);
  return arith::BitcastOp::create(builder, loc, type,
                                  castBits(builder, value, bits));
}

Value seqpar::readFact(OpBuilder &builder, Value value, unsigned slot) {
  Location loc = value.getLoc();
  if (isa<RankedTensorType>(value.getType()))
    return tensor::DimOp::create(builder, loc, value, slot);
  if (auto lengths = dyn_cast<LengthsType>(value.getType())) {
    if (slot == OwnLength)
      return LengthOp::create(builder, loc, value, lengths.getGroup());
    return TotalLengthOp::create(builder, loc, value, lengths.getGroup());
  }
  if (isWord(value.getType()))
    return castBits(builder, value, builder.getIndexType());
  return value;
}

ExprEmitter::ExprEmitter(const OpBuilder &builder, Location loc)
    : ExprEmitter(builder, loc, [](OpBuilder &at, LengthExpr expr) -> Value {
        if (expr->kind == LengthNode::Leaf)
          return readFact(at, expr->value, expr->slot);
        return nullptr;
      }) {}

OpFoldResult ExprEmitter::emitOrFold(LengthExpr root) {
  if (root->isConstant())
    return builder.getIndexAttr(root->constant);
  return emit(root);
}

Value ExprEmitter::emit(LengthExpr root) {
  // An expression can be as deep as the program is long, so no recursion.
  SmallVector<std::pair<LengthExpr, bool>> stack{{root, false}};
  while (!stack.empty()) {
    auto [expr, hasOperands] = stack.pop_back_val();
    if (values.contains(expr))
      continue;
    Value value;
    if (hasOperands) {
      value = compute(expr, llvm::map_to_vector(expr->operands, [&](auto it) {
                        return values.at(it);
                      }));
    } else if (!expr->isConstant()) {
      value = resolve(builder, expr);
    }
    if (value) {
      values[expr] = value;
      continue;
    }
    stack.emplace_back(expr, true);
    for (LengthExpr operand : llvm::reverse(expr->operands))
      stack.emplace_back(operand, false);
  }
  return values.at(root);
}

Value ExprEmitter::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(builder, loc, value);
}

Value ExprEmitter::compute(LengthExpr expr, ArrayRef<Value> operands) {
  switch (expr->kind) {
  case LengthNode::Sum:
    return computeSum(expr, operands);
  case LengthNode::Product: {
    Value product = operands.front();
    for (Value factor : operands.drop_front())
      product = arith::MulIOp::create(builder, loc, product, factor);
    return product;
  }
  case LengthNode::Rank:
    return RankOp::create(builder, loc, expr->group);
  case LengthNode::Size:
    return SizeOp::create(builder, loc, expr->group);
  case LengthNode::Share:
    return computeShare(operands[0], operands[1], operands[2]);
  case LengthNode::Apply:
    return computeApply(expr, operands);
  case LengthNode::Compare:
    return arith::CmpIOp::create(
        builder, loc, static_cast<arith::CmpIPredicate>(expr->constant),
        operands[0], operands[1]);
  case LengthNode::Not:
    return arith::XOrIOp::create(
        builder, loc, operands[0],
        arith::ConstantIntOp::create(builder, loc, /*value=*/1, /*width=*/1));
  case LengthNode::And:
    return arith::AndIOp::create(builder, loc, operands[0], operands[1]);
  case LengthNode::Select:
    return arith::SelectOp::create(builder, loc, operands[0], operands[1],
                                   operands[2]);
  case LengthNode::Leaf:
  case LengthNode::Total:
    break;
  }
  llvm_unreachable("the resolver gives leaves and totals");
}

Value ExprEmitter::computeSum(LengthExpr sum, ArrayRef<Value> terms) {
  Value result;
  if (sum->constant != 0 || terms.empty())
    result = getIndex(sum->constant);
  for (auto [term, factor] : llvm::zip_equal(terms, sum->coefficients)) {
    Value scaled = term;
    if (factor != 1)
      scaled = arith::MulIOp::create(builder, loc, term, getIndex(factor));
    result =
        result ? arith::AddIOp::create(builder, loc, result, scaled) : scaled;
  }
  return result;
}

Value ExprEmitter::computeShare(Value total, Value rank, Value size) {
  // The first `total % size` ranks are those for which this rounds up.
  Value rest = arith::SubIOp::create(builder, loc, total, rank);
  return arith::CeilDivSIOp::create(builder, loc, rest, size);
}

Value ExprEmitter::computeApply(LengthExpr apply, ArrayRef<Value> operands) {
  Operation *op = apply->prototype->clone();
  for (auto [operand, value] : llvm::zip_equal(op->getOpOperands(), operands))
    operand.set(castBits(builder, value, operand.get().getType()));
  // If the original runs with such a divisor, it reports that itself.
  if (isIntegerDivision(op) && !isSpeculatable(op)) {
    Value divisor = op->getOperand(1);
    Value one = arith::ConstantOp::create(
        builder, loc, builder.getIntegerAttr(divisor.getType(), 1));
    op->setOperand(1, arith::SelectOp::create(builder, loc,
                                              buildIsDefined(builder, op),
                                              divisor, one));
  }
  return castBits(builder, builder.insert(op)->getResult(0), apply->type);
}
