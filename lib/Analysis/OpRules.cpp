//===- OpRules.cpp - The lengths of each op's results ---------------------===//
//
// A rule returns the facts of its op's result. Any that it leaves null or out
// are unknown, which is always safe. What a rule assumes, something must check
// at run time even if the op's result is not used: see InsertChecks.cpp.
//
//===----------------------------------------------------------------------===//

#include "FrameState.h"
#include "VarianceState.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "seqpar/Analysis/Division.h"
#include "seqpar/Analysis/ForeignOps.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

static bool isScalar(Type type) {
  return type.isIntOrIndexOrFloat() && getNumFacts(type) == 1;
}

namespace {
class OpRules {
public:
  explicit OpRules(FrameState &state) : state(state), exprs(state.exprs) {}

  void apply(Operation *op);

private:
  bool isAtLeast(LengthExpr large, LengthExpr small);
  std::optional<bool> decide(LengthExpr condition);
  LengthExpr simplifySizes(Operation *op, const Facts &operands);
  Facts inferScalar(Operation *op);
  Facts inferTensor(Operation *op);
  Facts inferSeqpar(Operation *op);
  Facts inferSelect(arith::SelectOp op);
  Facts inferElementwise(Operation *op);
  Facts inferConcat(tensor::ConcatOp op);
  Facts inferAttention(AttentionOpInterface op);
  Facts inferRegroup(RegroupLengthsOp op);
  Facts inferExchange(ExchangeOpInterface op);
  void equateLoopRanges(linalg::LinalgOp op);
  void equateAsserted(cf::AssertOp op);

  /// Notes that `size` equals `known`, and keeps there the one known earlier.
  void merge(LengthExpr &known, LengthExpr size);

  /// Turns the size of a whole dimension into that of this rank's piece, or the
  /// reverse.
  void resize(LengthExpr &size, Value lengths, LengthsFact from,
              LengthsFact to);

  Facts lookupEach(ArrayRef<OpFoldResult> values);
  LengthExpr multiplyDims(const Facts &shape, ArrayRef<int64_t> dims);

  FrameState &state;
  LengthExprBuilder &exprs;
};
} // namespace

void OpRules::merge(LengthExpr &known, LengthExpr size) {
  if (known)
    state.equalities.assume(known, size);
  if (!known || getAnchorOrder(size) < getAnchorOrder(known))
    known = size;
}

void OpRules::resize(LengthExpr &size, Value lengths, LengthsFact from,
                     LengthsFact to) {
  Facts list = state.lookup(lengths);
  state.equalities.assume(size, list[from]);
  size = list[to];
}

Facts OpRules::lookupEach(ArrayRef<OpFoldResult> values) {
  Facts facts;
  for (OpFoldResult value : values)
    facts.push_back(state.lookupScalar(value));
  return facts;
}

LengthExpr OpRules::multiplyDims(const Facts &shape, ArrayRef<int64_t> dims) {
  LengthExpr product = exprs.constant(1);
  for (int64_t dim : dims)
    product = exprs.multiply(product, shape[dim]);
  return product;
}

static LengthExpr evaluate(LengthExprBuilder &exprs, AffineExpr expr,
                           ArrayRef<LengthExpr> dims,
                           ArrayRef<LengthExpr> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return exprs.constant(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  LengthExpr lhs = evaluate(exprs, binary.getLHS(), dims, symbols);
  LengthExpr rhs = evaluate(exprs, binary.getRHS(), dims, symbols);
  if (lhs && rhs && expr.getKind() == AffineExprKind::Add)
    return exprs.add(lhs, rhs);
  if (lhs && rhs && expr.getKind() == AffineExprKind::Mul)
    return exprs.multiply(lhs, rhs);
  return nullptr;
}

LengthExpr seqpar::evaluate(LengthExprBuilder &exprs, AffineMap map,
                            unsigned result, ArrayRef<LengthExpr> inputs) {
  return ::evaluate(exprs, map.getResult(result),
                    inputs.take_front(map.getNumDims()),
                    inputs.drop_front(map.getNumDims()));
}

/// Whether a copy of `op` may run where `op` itself would not.
static bool canRunEarly(Operation *op) {
  // These claim to be pure even if they divide by a symbol.
  if (auto map = op->getAttrOfType<AffineMapAttr>("map"))
    if (!llvm::all_of(map.getValue().getResults(),
                      [](AffineExpr it) { return it.isPureAffine(); }))
      return false;
  return op->getNumRegions() == 0 && isDeterministic(op) &&
         (isPure(op) || isIntegerDivision(op));
}

bool OpRules::isAtLeast(LengthExpr large, LengthExpr small) {
  if (large->isConstant() && small->isConstant())
    return large->constant >= small->constant;
  // Front ends write the largest integer for the end of a slice.
  return large == exprs.constant(std::numeric_limits<int64_t>::max()) ||
         ((small->isConstant() || isSize(small)) && isSize(large) &&
          isSize(exprs.subtract(large, small)));
}

/// Front ends guard sizes against being negative, as Python's may be.
std::optional<bool> OpRules::decide(LengthExpr condition) {
  using Predicate = arith::CmpIPredicate;
  auto compare = dyn_cast_if_present<arith::CmpIOp>(condition->prototype);
  if (!compare || !isWord(compare.getLhs().getType()))
    return std::nullopt;
  LengthExpr a = condition->operands[0], b = condition->operands[1];
  auto holds = [&](Predicate predicate) {
    LengthExpr one = exprs.constant(1);
    auto exceeds = [&](LengthExpr large, LengthExpr small) {
      return isAtLeast(large, exprs.add(small, one)) && isAtLeast(large, small);
    };
    switch (predicate) {
    case Predicate::eq:
      return a == b;
    case Predicate::ne:
      return exceeds(a, b) || exceeds(b, a);
    case Predicate::sge:
      return isAtLeast(a, b);
    case Predicate::sle:
      return isAtLeast(b, a);
    case Predicate::sgt:
      return a != b && exceeds(a, b);
    case Predicate::slt:
      return a != b && exceeds(b, a);
    default:
      return false;
    }
  };
  for (bool truth : {true, false})
    if (holds(truth ? compare.getPredicate()
                    : arith::invertPredicate(compare.getPredicate())))
      return truth;
  return std::nullopt;
}

/// For the arithmetic by which front ends infer the sizes of a view.
LengthExpr OpRules::simplifySizes(Operation *op, const Facts &operands) {
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op) &&
      llvm::all_of(operands, isSize))
    return exprs.divide(operands[0], operands[1]);
  if (isa<arith::MaxUIOp, arith::MinUIOp>(op) && operands[0] == operands[1])
    return operands[0];
  if (isa<arith::MaxSIOp, arith::MinSIOp>(op))
    for (bool large : {false, true})
      if (isAtLeast(operands[large], operands[!large]))
        return operands[large == isa<arith::MaxSIOp>(op)];
  return nullptr;
}

/// `op` takes scalars only, and gives one.
Facts OpRules::inferScalar(Operation *op) {
  Facts operands = state.lookupAll(op->getOperands());
  if (isWord(op->getResult(0).getType())) {
    if (APInt value; matchPattern(op, m_ConstantInt(&value)))
      return {exprs.constant(value.getSExtValue())};
    if (isa<arith::AddIOp>(op))
      return {exprs.add(operands[0], operands[1])};
    if (isa<arith::SubIOp>(op))
      return {exprs.subtract(operands[0], operands[1])};
    if (isa<arith::MulIOp>(op))
      return {exprs.multiply(operands[0], operands[1])};
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
        isWord(op->getOperand(0).getType()))
      return operands;
    if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
      if (LengthExpr value = evaluate(exprs, apply.getMap(), 0, operands))
        return {value};
    if (LengthExpr size = simplifySizes(op, operands))
      return {size};
  }
  return {canRunEarly(op) ? exprs.apply(op, operands) : nullptr};
}

Facts OpRules::inferSelect(arith::SelectOp op) {
  LengthExpr condition = state.lookupScalar(op.getCondition());
  if (std::optional<bool> truth = decide(condition))
    return state.lookup(*truth ? op.getTrueValue() : op.getFalseValue());
  Facts facts = state.lookup(op.getTrueValue());
  Facts others = state.lookup(op.getFalseValue());
  for (auto [fact, other] : llvm::zip_equal(facts, others))
    if (state.equalities.reduce(fact) != state.equalities.reduce(other))
      fact = exprs.select(condition, fact, other);
  return facts;
}

Facts OpRules::inferElementwise(Operation *op) {
  Facts shape(getNumFacts(op->getResult(0).getType()));
  for (Value operand : op->getOperands()) {
    if (!isa<RankedTensorType>(operand.getType()))
      continue;
    Facts sizes = state.lookup(operand);
    for (auto [known, size] : llvm::zip(shape, sizes))
      merge(known, size);
  }
  return shape;
}

Facts OpRules::inferConcat(tensor::ConcatOp op) {
  Facts shape(op.getRank());
  shape[op.getDim()] = exprs.constant(0);
  for (Value input : op.getInputs()) {
    Facts sizes = state.lookup(input);
    for (auto [dim, size] : llvm::enumerate(sizes)) {
      if (dim == op.getDim())
        shape[dim] = exprs.add(shape[dim], size);
      else
        merge(shape[dim], size);
    }
  }
  return shape;
}

Facts OpRules::inferTensor(Operation *op) {
  return TypeSwitch<Operation *, Facts>(op)
      .Case([&](tensor::DimOp dim) -> Facts {
        Facts shape = state.lookup(dim.getSource());
        LengthExpr index = state.lookupScalar(dim.getIndex());
        if (!index->isConstant() ||
            static_cast<uint64_t>(index->constant) >= shape.size())
          return {};
        return {shape[index->constant]};
      })
      .Case<tensor::CastOp, tensor::BitcastOp>(
          [&](auto cast) { return state.lookup(cast.getSource()); })
      .Case([&](tensor::ScatterOp it) { return state.lookup(it.getDest()); })
      .Case([&](tensor::ConcatOp concat) { return inferConcat(concat); })
      .Case<tensor::EmptyOp, tensor::SplatOp, tensor::GenerateOp>([&](auto it) {
        // The dynamic sizes are the last operands.
        auto type = cast<RankedTensorType>(it.getType());
        return lookupEach(getMixedValues(
            type.getShape(),
            op->getOperands().take_back(type.getNumDynamicDims()),
            op->getContext()));
      })
      .Case([&](tensor::ExtractSliceOp slice) {
        Facts shape;
        llvm::SmallBitVector dropped = slice.getDroppedDims();
        for (auto [dim, size] : llvm::enumerate(slice.getMixedSizes()))
          if (!dropped[dim])
            shape.push_back(state.lookupScalar(size));
        return shape;
      })
      .Case([&](tensor::PadOp pad) {
        Facts shape = state.lookup(pad.getSource());
        for (auto [size, low, high] :
             llvm::zip(shape, lookupEach(pad.getMixedLowPad()),
                       lookupEach(pad.getMixedHighPad())))
          size = exprs.add(exprs.add(size, low), high);
        return shape;
      })
      .Case([&](tensor::CollapseShapeOp collapse) {
        Facts source = state.lookup(collapse.getSrc());
        Facts shape;
        for (const auto &dims : collapse.getReassociationIndices())
          shape.push_back(multiplyDims(source, dims));
        return shape;
      })
      .Case([&](tensor::ExpandShapeOp expand) {
        Facts shape = lookupEach(expand.getMixedOutputShape());
        for (auto [size, dims] : llvm::zip(state.lookup(expand.getSrc()),
                                           expand.getReassociationIndices()))
          state.equalities.assume(size, multiplyDims(shape, dims));
        return shape;
      })
      .Case([&](tensor::ReshapeOp reshape) {
        auto sizes = reshape.getShape().getDefiningOp<tensor::FromElementsOp>();
        if (!sizes || !isWord(sizes.getType().getElementType()) ||
            !isa<RankedTensorType>(reshape.getType()))
          return Facts();
        Facts shape = state.lookupAll(sizes.getElements());
        auto type = cast<RankedTensorType>(reshape.getType());
        for (auto [size, inType] : llvm::zip_equal(shape, type.getShape()))
          if (ShapedType::isStatic(inType))
            size = exprs.constant(inType);
        if (isa<RankedTensorType>(reshape.getSource().getType()))
          state.equalities.assume(
              exprs.multiply(state.lookup(reshape.getSource())),
              exprs.multiply(shape));
        return shape;
      })
      .Case([&](tensor::GatherOp gather) {
        Facts shape = state.lookup(gather.getIndices());
        shape.pop_back();
        Facts source = state.lookup(gather.getSource());
        bool keepsDims =
            getNumFacts(gather.getType()) == shape.size() + source.size();
        for (auto [dim, size] : llvm::enumerate(source)) {
          bool isGathered = llvm::is_contained(gather.getGatherDims(),
                                               static_cast<int64_t>(dim));
          if (!isGathered || keepsDims)
            shape.push_back(isGathered ? nullptr : size);
        }
        return shape;
      })
      .Default([](Operation *) { return Facts(); });
}

Facts OpRules::inferAttention(AttentionOpInterface op) {
  AttentionDims dims(op.getLayout());
  Facts query = state.lookup(op.getQuery());
  Facts key = state.lookup(op.getKey());
  Facts value = state.lookup(op.getValue());
  for (unsigned dim : {dims.batch, dims.rows, dims.heads})
    merge(key[dim], value[dim]);
  merge(query[dims.batch], key[dims.batch]);
  merge(query[dims.channels], key[dims.channels]);
  query[dims.channels] = value[dims.channels];
  return query;
}

Facts OpRules::inferRegroup(RegroupLengthsOp op) {
  LengthExpr own = state.lookup(op.getSource())[OwnLength];
  if (!op.getSummed().getNames().empty())
    own = exprs.total(own, op.getSummed());
  return {own, own ? exprs.total(own, op.getType().getGroup()) : nullptr};
}

Facts OpRules::inferExchange(ExchangeOpInterface op) {
  Facts shape = state.lookup(op.getExchanged());
  if (std::optional<Partition> cut = op.getCut()) {
    if (cut->isKeyHeads)
      shape[cut->dim] = nullptr;
    else
      resize(shape[cut->dim], cut->lengths, TotalLength, OwnLength);
  }
  if (std::optional<Partition> joined = op.getJoined())
    resize(shape[joined->dim], joined->lengths, OwnLength, TotalLength);
  return shape;
}

Facts OpRules::inferSeqpar(Operation *op) {
  return TypeSwitch<Operation *, Facts>(op)
      .Case([&](RankOp rank) { return Facts{exprs.rank(rank.getGroup())}; })
      .Case([&](SizeOp size) { return Facts{exprs.size(size.getGroup())}; })
      .Case([&](SplitLengthsOp split) {
        LengthExpr total = state.lookupScalar(split.getTotal());
        return Facts{exprs.share(total, split.getGroup()), total};
      })
      .Case([&](GatherLengthsOp gather) {
        LengthExpr own = state.lookupScalar(gather.getLength());
        return Facts{own, exprs.total(own, gather.getGroup())};
      })
      .Case([&](RegroupLengthsOp regroup) { return inferRegroup(regroup); })
      .Case([&](LengthOp read) {
        return Facts{state.lookup(read.getLengths())[OwnLength]};
      })
      .Case([&](TotalLengthOp read) {
        return Facts{state.lookup(read.getLengths())[TotalLength]};
      })
      .Case([&](ExchangeOpInterface it) { return inferExchange(it); })
      .Case([&](AttentionOpInterface it) { return inferAttention(it); })
      .Default([](Operation *) { return Facts(); });
}

void OpRules::equateLoopRanges(linalg::LinalgOp op) {
  Facts ranges(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<RankedTensorType>(operand.get().getType()))
      continue;
    for (auto [size, index] :
         llvm::zip(state.lookup(operand.get()),
                   op.getMatchingIndexingMap(&operand).getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        merge(ranges[loop.getPosition()], size);
  }
}

void OpRules::equateAsserted(cf::AssertOp op) {
  LengthExpr condition = state.lookupScalar(op.getArg());
  auto compare = dyn_cast_if_present<arith::CmpIOp>(condition->prototype);
  if (compare && compare.getPredicate() == arith::CmpIPredicate::eq &&
      llvm::all_of(condition->operands, isSize))
    state.equalities.assume(condition->operands[0], condition->operands[1]);
}

void OpRules::apply(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    equateLoopRanges(structured);
  if (auto assertion = dyn_cast<cf::AssertOp>(op))
    equateAsserted(assertion);

  auto withInits = dyn_cast<DestinationStyleOpInterface>(op);
  auto select = dyn_cast<arith::SelectOp>(op);
  auto plan = dyn_cast<PlanOp>(op);
  for (OpResult result : op->getResults()) {
    Facts facts;
    if (withInits) {
      facts = state.lookup(withInits.getTiedOpOperand(result)->get());
    } else if (select && isScalar(select.getCondition().getType())) {
      facts = inferSelect(select);
    } else if (plan) {
      PlanLength item = plan.getLengthItems()[result.getResultNumber()];
      LengthExpr own = state.lookupScalar(item.length);
      facts = {own, exprs.total(own, item.group)};
    } else if (isa_and_present<SeqparDialect>(op->getDialect())) {
      facts = inferSeqpar(op);
    } else if (isa_and_present<tensor::TensorDialect>(op->getDialect())) {
      facts = inferTensor(op);
    } else if (isa<RankedTensorType>(result.getType())) {
      if (op->hasTrait<OpTrait::Elementwise>() ||
          op->hasTrait<OpTrait::SameOperandsAndResultShape>())
        facts = inferElementwise(op);
      else if (isForeign(op))
        facts = inferForeignShape(state, result);
    } else if (op->getNumResults() == 1 && isScalar(result.getType()) &&
               llvm::all_of(op->getOperandTypes(), isScalar)) {
      facts = inferScalar(op);
    }
    state.define(result, facts);
  }
}

void seqpar::applyOpRules(FrameState &state, Operation *op) {
  OpRules(state).apply(op);
}
