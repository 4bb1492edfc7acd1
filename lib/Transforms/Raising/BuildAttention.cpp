//===- BuildAttention.cpp - The fused op for a match ----------------------===//
//
// The match gives query, key and value as formulas over axes, not as tensors.
// Each is built in the layout of the op, which takes no work if the program has
// such a tensor already. All masks and added terms are applied, in their order,
// to a zero, and so make one bias, which RecognizeMasks.cpp takes apart later.
// The result is put back into the layout of the tensor that it replaces.
//
//===----------------------------------------------------------------------===//

#include "BuildAttention.h"

#include "DeadOps.h"
#include "TermBuilder.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Dialect/SeqparOps.h"

#include <cmath>

using namespace mlir;
using namespace seqpar;

namespace {
class AttentionBuilder {
public:
  AttentionBuilder(TermReader &reader, const AttentionMatch &match)
      : reader(reader), match(match),
        builder(match.scores.product->getLoc(),
                match.result.value.getDefiningOp()),
        sizes(builder, builder.getLoc()),
        heads(llvm::to_vector<2>(
            llvm::concat<const Axis>(match.keyHeads, match.group))) {}

  Value build();

private:
  Type chooseType();
  Layout chooseLayout();
  Place getPlace(Layout layout, const Axes &rows, const Axes &ofHeads,
                 const Axes &channels) const;
  Value buildOperand(const Product &product, const Place &place, Type type);
  Product getKey() const;
  Value buildBias();
  Value buildResult(const Term &attention);

  TermReader &reader;
  const AttentionMatch &match;
  ImplicitLocOpBuilder builder;
  ExprEmitter sizes;
  Axes heads;
};
} // namespace

/// A front end may put this on either product, where static sizes do not show
/// that the queries are the sequence.
static bool isOverSequence(Operation *op) {
  return op->hasAttr(SeqparDialect::sequenceAttrName);
}

/// Whether nothing sees more of `tensor` than its rounding to `type`.
static bool isRounded(Value tensor, Type type, int depthLeft = 8) {
  auto onlyPassesOn = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (readsOnlySize(use))
      return true;
    auto map = dyn_cast<linalg::LinalgOp>(user);
    auto movesElement = [](Operation &it) {
      return isa<arith::TruncFOp, linalg::YieldOp>(it);
    };
    return (map ? llvm::all_of(*map.getBlock(), movesElement)
                : isa<arith::TruncFOp, tensor::CastOp, tensor::CollapseShapeOp,
                      tensor::ExpandShapeOp>(user)) &&
           user->getNumResults() == 1 &&
           isRounded(user->getResult(0), type, depthLeft - 1);
  };
  return getElementTypeOrSelf(tensor) == type ||
         (depthLeft > 0 && llvm::all_of(tensor.getUses(), onlyPassesOn));
}

/// The op's result has the type of its operands, so 16 bits must do for both.
Type AttentionBuilder::chooseType() {
  SmallVector<Type> types;
  for (const Product *operand :
       {&match.scores.query, &match.scores.key, &match.value})
    for (const Multiplier &factor : operand->factors)
      types.push_back(getElementTypeOrSelf(
          reader.skipMoves(factor.term, /*skipsRounding=*/false).value));
  bool isNarrow = llvm::all_equal(types) &&
                  isa<BFloat16Type, Float16Type>(types.front()) &&
                  isRounded(match.result.value, types.front());
  return isNarrow ? types.front() : builder.getF32Type();
}

Place AttentionBuilder::getPlace(Layout layout, const Axes &rows,
                                 const Axes &ofHeads,
                                 const Axes &channels) const {
  AttentionDims dims(layout);
  Place place(4);
  place[dims.batch] = match.batch;
  place[dims.rows] = rows;
  place[dims.heads] = ofHeads;
  place[dims.channels] = channels;
  return place;
}

/// One in which the query needs no transposition, if there is one.
Layout AttentionBuilder::chooseLayout() {
  Term query = reader.skipMoves(match.scores.query.factors.front().term);
  for (Layout layout : {Layout::BSHD, Layout::BHSD, Layout::SBHD})
    if (reader.axes.flatten(query.place) ==
        reader.axes.flatten(
            getPlace(layout, match.queries, heads, match.scores.channels)))
      return layout;
  return Layout::BSHD;
}

Value AttentionBuilder::buildOperand(const Product &product, const Place &place,
                                     Type type) {
  TermBuilder operand(reader, sizes, builder.getLoc(), place);
  return operand.finish(operand.emit(product, type));
}

/// A mask overwrites the scores of padding even if they are NaN, which a bias
/// does only where it is -inf. So other padding gets zeros for its keys.
Product AttentionBuilder::getKey() const {
  Product key = match.scores.key;
  Axes ofKey =
      reader.axes.flatten(Place{match.batch, match.keyHeads, match.keys});
  SmallVector<Condition> needed;
  for (const Adjustment &step : match.scores.adjustments)
    if (step.isMask() && std::isfinite(step.filling))
      needed.push_back(step.visible);
  // The padding may be one of several conditions that make up a mask.
  constexpr size_t maxConditions = 64;
  for (size_t i = 0; i < std::min(needed.size(), maxConditions); ++i) {
    Condition condition = needed[i];
    Computation parts = reader.read(condition.term);
    if (reader.axes.includes(ofKey, reader.getAxes(condition.term)))
      key.conditions.push_back(condition);
    else if (condition.wanted ? parts.is<arith::AndIOp>()
                              : parts.is<arith::OrIOp>())
      for (const Term &part : parts.operands)
        needed.push_back(readCondition(reader, {part, condition.wanted}));
  }
  return key;
}

Value AttentionBuilder::buildBias() {
  Axes used;
  for (const Adjustment &step : match.scores.adjustments)
    for (const Term &term : step.getTerms())
      used.append(reader.getAxes(term));
  Place place{match.batch, heads, match.queries, match.keys};
  for (Axes &index : llvm::drop_end(place))
    if (!reader.axes.overlap(index, used))
      index.clear();

  TermBuilder bias(reader, sizes, builder.getLoc(), place);
  Type type = builder.getF32Type();
  Value sum;
  for (const Adjustment &step : match.scores.adjustments) {
    if (step.isMask()) {
      Value visible = sum ? sum : bias.getNumber(0, type);
      sum = bias.select(step.visible, visible,
                        bias.getNumber(step.filling, type));
    } else {
      Value addend = bias.emit(step.addend, type);
      sum = sum ? arith::AddFOp::create(bias.scalars, sum, addend) : addend;
    }
  }
  return bias.finish(sum);
}

Value AttentionBuilder::buildResult(const Term &attention) {
  TermBuilder result(reader, sizes, builder.getLoc(), match.result.place);
  Product gated{1, {{attention}}};
  gated *= match.gate;
  Type type = getElementTypeOrSelf(match.result.value);
  Value element = result.emit(gated, type);
  if (match.start.value)
    element = arith::AddFOp::create(
        result.scalars, result.convert(result.emit(match.start), type),
        element);
  return builder.createOrFold<tensor::CastOp>(match.result.value.getType(),
                                              result.finish(element));
}

Value AttentionBuilder::build() {
  const Scores &scores = match.scores;
  Type type = chooseType();
  Layout layout = chooseLayout();
  Value query = buildOperand(
      scores.query, getPlace(layout, match.queries, heads, scores.channels),
      type);
  Value key = buildOperand(
      getKey(), getPlace(layout, match.keys, match.keyHeads, scores.channels),
      type);
  Value value = buildOperand(
      match.value,
      getPlace(layout, match.keys, match.keyHeads, match.valueChannels), type);
  AttentionMasks masks;
  if (!scores.adjustments.empty())
    masks.bias = buildBias();

  SmallVector<int64_t> shape(cast<ShapedType>(query.getType()).getShape());
  shape.back() = cast<ShapedType>(value.getType()).getShape().back();
  auto op = AttentionOp::create(
      builder, RankedTensorType::get(shape, type), layout, query, key, value,
      /*documents=*/nullptr,
      /*keyMask=*/nullptr, /*causal=*/false,
      builder.getF32FloatAttr(static_cast<float>(scores.scale)));
  op.getMasksMutable().assign(masks.list());
  if (isOverSequence(match.result.value.getDefiningOp()) ||
      llvm::any_of(match.replaced, isOverSequence))
    op->setDiscardableAttr(SeqparDialect::sequenceAttrName,
                           builder.getUnitAttr());
  return buildResult(
      {op, getPlace(layout, match.queries, heads, match.valueChannels)});
}

Value seqpar::buildAttention(TermReader &reader, const AttentionMatch &match) {
  return AttentionBuilder(reader, match).build();
}
