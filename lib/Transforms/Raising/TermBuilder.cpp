//===- TermBuilder.cpp - Tensors whose elements are terms -----------------===//
//
// This is the reverse of Terms.cpp. The formula is copied into a body, down to
// the tensors whose axes all belong to the result, which become the inputs. The
// loops are chosen last, when all inputs are known, and an input whose
// dimension holds several loops is expanded to them. A body that only passes
// one input on in place needs no op.
//
//===----------------------------------------------------------------------===//

#include "TermBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace seqpar;

TermBuilder::TermBuilder(TermReader &reader, ExprEmitter &sizes, Location loc,
                         Place shape)
    : scalars(loc, loc.getContext()), reader(reader), sizes(sizes),
      tensors(loc, sizes.getBuilder()), shape(std::move(shape)) {
  scalars.createBlock(&body);
}

//===----------------------------------------------------------------------===//
// The element
//===----------------------------------------------------------------------===//

Value TermBuilder::getNumber(double number, Type type) {
  return arith::ConstantOp::create(scalars, FloatAttr::get(type, number));
}

Value TermBuilder::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  // Between bf16 and f16 there is no direct conversion.
  if (value.getType().getIntOrFloatBitWidth() == type.getIntOrFloatBitWidth())
    value = convert(value, scalars.getF32Type());
  return convertScalarToDtype(scalars, scalars.getLoc(), value, type,
                              /*isUnsignedCast=*/false);
}

Value TermBuilder::addInput(const Term &input, Type type) {
  inputs.push_back(input);
  return body.addArgument(type, scalars.getLoc());
}

Value TermBuilder::emit(const Term &given) {
  Term term = reader.skipMoves(given, /*skipsRounding=*/false);
  for (auto &[known, value] : emitted)
    if (known.value == term.value && known.place == term.place)
      return value;
  Type type = getElementTypeOrSelf(term.value);
  bool isTensor = isa<TensorType>(term.value.getType());
  Value value = term.value;
  if (SplatElementsAttr splat; matchPattern(term.value, m_Constant(&splat))) {
    value =
        arith::ConstantOp::create(scalars, splat.getSplatValue<TypedAttr>());
  } else if (isTensor &&
             reader.axes.includes(reader.axes.flatten(shape),
                                  reader.axes.flatten(term.place))) {
    value = addInput(term, type);
  } else if (isTensor || isInBody(term.value)) {
    // A tensor with other axes only repeats what its operands give.
    Computation step = reader.read(term, /*skipsRounding=*/false);
    SmallVector<Value> operands;
    for (auto [operand, old] : llvm::zip(step.operands, step.op->getOperands()))
      operands.push_back(convert(emit(operand), getElementTypeOrSelf(old)));
    value = step.is<linalg::IndexOp>()
                ? addInput({nullptr, {step.index}}, type)
                : clone(scalars, step.op,
                        getElementTypeOrSelf(step.op->getResult(0)), operands)
                      ->getResult(0);
  }
  return emitted.emplace_back(term, value).second;
}

Value TermBuilder::select(const Condition &condition, Value ifHolds,
                          Value otherwise) {
  if (!condition.wanted)
    std::swap(ifHolds, otherwise);
  return arith::SelectOp::create(scalars, emit(condition.term), ifHolds,
                                 otherwise);
}

Value TermBuilder::emit(const Product &product, Type type) {
  ArrayRef<Multiplier> factors = product.factors;
  bool isPlain =
      product.number == 1 && !factors.empty() && !factors.front().isDivisor;
  Type wide = isPlain && factors.size() == 1 ? type : scalars.getF32Type();
  Value value = isPlain ? convert(emit(factors.consume_front().term), wide)
                        : getNumber(product.number, wide);
  for (const Multiplier &factor : factors) {
    Value other = convert(emit(factor.term), wide);
    value = factor.isDivisor
                ? arith::DivFOp::create(scalars, value, other).getResult()
                : arith::MulFOp::create(scalars, value, other);
  }
  for (const Condition &condition : product.conditions)
    value = select(condition, value, getNumber(0, wide));
  return convert(value, type);
}

//===----------------------------------------------------------------------===//
// The loops
//===----------------------------------------------------------------------===//

/// Axes that stand side by side in all tensors share a loop.
void TermBuilder::findLoops() {
  auto areJoined = [&](Axis outer, Axis inner) {
    for (const Term &input : inputs)
      for (const Axes &index : input.place) {
        Axes flat = reader.axes.flatten(index);
        size_t first = llvm::find(flat, outer) - flat.begin();
        size_t second = llvm::find(flat, inner) - flat.begin();
        if (first != second && (first + 1 != second || second == flat.size()))
          return false;
      }
    return true;
  };
  for (const Axes &index : shape) {
    ReassociationIndices &group = loopsOfDims.emplace_back();
    auto addLoop = [&] {
      group.push_back(static_cast<int64_t>(loops.size()));
      loops.emplace_back();
    };
    addLoop();
    for (Axis axis : reader.axes.flatten(index)) {
      if (!loops.back().empty() && !areJoined(loops.back().back(), axis))
        addLoop();
      loops.back().push_back(axis);
    }
  }
}

SmallVector<unsigned> TermBuilder::getLoops(const Axes &index) const {
  SmallVector<unsigned> found;
  for (Axis axis : reader.axes.flatten(index))
    for (auto [number, loop] : llvm::enumerate(loops))
      if (!loop.empty() && loop.front() == axis)
        found.push_back(number);
  return found;
}

OpFoldResult TermBuilder::getSize(const Axes &index) {
  return sizes.emitOrFold(reader.axes.getSize(index));
}

Value TermBuilder::castTo(Value tensor, const Place &place) {
  auto dims = llvm::map_to_vector(place, [&](const Axes &index) {
    LengthExpr size = reader.axes.getSize(index);
    return size->isConstant() ? size->constant : ShapedType::kDynamic;
  });
  Type type = RankedTensorType::get(dims, getElementTypeOrSelf(tensor));
  return type == tensor.getType()
             ? tensor
             : tensor::CastOp::create(tensors, type, tensor);
}

std::pair<Value, AffineMap> TermBuilder::expandToLoops(const Term &input) {
  SmallVector<ReassociationIndices> groups;
  SmallVector<OpFoldResult> expanded;
  SmallVector<AffineExpr> indices;
  for (const Axes &index : input.place) {
    ReassociationIndices &group = groups.emplace_back();
    auto addDim = [&](AffineExpr subscript, const Axes &part) {
      group.push_back(static_cast<int64_t>(indices.size()));
      indices.push_back(subscript);
      expanded.push_back(getSize(part));
    };
    for (unsigned loop : getLoops(index))
      addDim(tensors.getAffineDimExpr(loop), loops[loop]);
    if (index.empty())
      addDim(tensors.getAffineConstantExpr(0), {});
  }
  Value tensor = castTo(input.value, input.place);
  if (indices.size() != groups.size())
    tensor = tensor::ExpandShapeOp::create(
        tensors,
        RankedTensorType::get(decomposeMixedValues(expanded).first,
                              getElementTypeOrSelf(tensor)),
        tensor, groups, expanded);
  return {tensor,
          AffineMap::get(loops.size(), 0, indices, tensors.getContext())};
}

void TermBuilder::replaceIndices() {
  scalars.setInsertionPointToStart(&body.front());
  for (size_t i = inputs.size(); i-- > 0;) {
    if (inputs[i].value)
      continue;
    Value index = arith::ConstantIndexOp::create(scalars, 0);
    for (auto [number, loop] :
         llvm::enumerate(getLoops(inputs[i].place.front()))) {
      Value digit = linalg::IndexOp::create(scalars, loop);
      if (number != 0) {
        Value size = getValueOrCreateConstantIndexOp(scalars, scalars.getLoc(),
                                                     getSize(loops[loop]));
        digit = arith::AddIOp::create(
            scalars, arith::MulIOp::create(scalars, index, size), digit);
      }
      index = digit;
    }
    body.getArgument(i).replaceAllUsesWith(index);
    body.eraseArgument(i);
    inputs.erase(&inputs[i]);
  }
}

Value TermBuilder::finish(Value element) {
  linalg::YieldOp::create(scalars, element);
  findLoops();
  replaceIndices();
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (const Term &input : inputs)
    std::tie(operands.emplace_back(), maps.emplace_back()) =
        expandToLoops(input);

  auto isInPlace = [&](AffineExpr index, unsigned loop) {
    return loops[loop].empty() ? isa<AffineConstantExpr>(index)
                               : index == tensors.getAffineDimExpr(loop);
  };
  Value result;
  if (inputs.size() == 1 && element == body.getArgument(0) &&
      llvm::equal(maps.front().getResults(), llvm::seq(loops.size()),
                  isInPlace)) {
    result = operands.front();
  } else {
    Value empty = tensor::EmptyOp::create(
        tensors,
        llvm::map_to_vector(loops, [&](auto &it) { return getSize(it); }),
        element.getType());
    maps.push_back(tensors.getMultiDimIdentityMap(loops.size()));
    auto map = linalg::GenericOp::create(
        tensors, empty.getType(), operands, empty, maps,
        SmallVector(loops.size(), utils::IteratorType::parallel));
    body.addArgument(element.getType(), tensors.getLoc());
    map.getRegion().takeBody(body);
    result = map.getResult(0);
  }
  if (loops.size() != shape.size())
    result = tensor::CollapseShapeOp::create(tensors, result, loopsOfDims);
  return result;
}
