//===- Terms.cpp - What an element of a tensor is computed from -----------===//
//
// A term is a value with a symbolic index. Reading it means to step back to the
// op that defines it, and to work out the indices of that op's operands. A
// move, which is a reshape, a transpose, a broadcast or a conversion, only
// changes the index, and is skipped. So each reading ends at arithmetic or at a
// reduction, whether that is an op on tensors or one step in a linalg body.
//
// Terms are read on demand and never stored as a graph. Two are equal if they
// are one element, or the same arithmetic on equal terms.
//
//===----------------------------------------------------------------------===//

#include "Terms.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace seqpar;

bool seqpar::isInBody(Value value) {
  return isa<linalg::LinalgOp>(value.getParentBlock()->getParentOp());
}

static bool isTensor(Value value) {
  return isa<RankedTensorType>(value.getType());
}

/// Returns an operand of the scalar or elementwise op that gives `user`.
static Term getOperand(const Term &user, Value operand) {
  return {operand,
          isTensor(operand) || isInBody(operand) ? user.place : Place()};
}

static Term getOperand(linalg::LinalgOp op, OpOperand &operand,
                       const Place &loops) {
  Term term{operand.get()};
  for (AffineExpr index : op.getMatchingIndexingMap(&operand).getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    term.place.push_back(loop ? loops[loop.getPosition()] : Axes());
  }
  return term;
}

static bool readsOnlyElement(Operation *op) {
  auto extract = dyn_cast<tensor::ExtractOp>(op);
  return extract && extract.getIndices().empty();
}

/// Whether the loops alone say which elements `op` reads.
static bool isPlain(linalg::LinalgOp op) {
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return false;
    for (auto [index, size] :
         llvm::zip_equal(map.getResults(), op.getShape(&operand)))
      if (!isa<AffineDimExpr>(index) && size != 1)
        return false;
  }
  return op.hasPureTensorSemantics() && isMemoryEffectFree(op) &&
         llvm::all_of(*op.getBlock(), [](Operation &nested) {
           return nested.getNumRegions() == 0 &&
                  (llvm::none_of(nested.getOperands(), isTensor) ||
                   readsOnlyElement(&nested));
         });
}

/// Returns the loops of `op` at its result `term`, and those that are left.
static std::pair<Place, SmallVector<unsigned>> getLoops(linalg::LinalgOp op,
                                                        const Term &term) {
  Place loops(op.getNumLoops());
  AffineMap map = op.getIndexingMapMatchingResult(cast<OpResult>(term.value));
  SmallVector<unsigned> left;
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges())) {
    if (auto dim =
            map.getResultPosition(getAffineDimExpr(loop, op->getContext())))
      loops[loop] = term.place[*dim];
    else if (size != 1)
      left.push_back(loop);
  }
  return {loops, left};
}

static Value getYielded(linalg::LinalgOp op, Value result) {
  return op.getBlock()->back().getOperand(
      cast<OpResult>(result).getResultNumber());
}

//===----------------------------------------------------------------------===//
// Moves
//===----------------------------------------------------------------------===//

Term TermReader::getElement(Value tensor) {
  Term term{tensor};
  for (LengthExpr size : lengths.getFactsOnSuccess(tensor))
    term.place.push_back(axes.create(size));
  return term;
}

linalg::LinalgOp TermReader::getProducer(const Term &term) const {
  auto op = term.value.getDefiningOp<linalg::LinalgOp>();
  return op && !hidden.contains(term.value) && isPlain(op) ? op : nullptr;
}

std::optional<Term> TermReader::enterMap(const Term &term) {
  linalg::LinalgOp op = getProducer(term);
  if (!op || op.getNumReductionLoops() != 0)
    return std::nullopt;
  auto [loops, left] = getLoops(op, term);
  if (!left.empty())
    return std::nullopt;
  return getOperand({term.value, loops}, getYielded(op, term.value));
}

std::optional<Term> TermReader::undoReshape(Operation *op, const Place &place) {
  Term source{op->getOperand(0)};
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
    for (ArrayRef<int64_t> group : expand.getReassociationIndices())
      source.place.push_back(axes.flatten(
          Place(ArrayRef(place).slice(group.front(), group.size()))));
    return source;
  }
  Facts sizes = lengths.getFactsOnSuccess(source.value);
  for (auto [index, group] : llvm::zip_equal(
           place,
           cast<tensor::CollapseShapeOp>(op).getReassociationIndices())) {
    std::optional<Place> parts =
        group.size() == 1
            ? Place{index}
            : axes.cut(index,
                       ArrayRef(sizes).slice(group.front(), group.size()));
    if (!parts)
      return std::nullopt;
    source.place.append(*parts);
  }
  // A single element has no groups.
  source.place.resize(sizes.size());
  return source;
}

/// Rounding to fewer bits than these is quantization, which a model means.
static bool isWideFloat(Type type) {
  return isa<BFloat16Type, Float16Type, Float32Type, Float64Type>(
      getElementTypeOrSelf(type));
}

std::optional<Term> TermReader::undoMove(const Term &term, bool skipsRounding) {
  if (auto argument = dyn_cast<BlockArgument>(term.value)) {
    auto op = dyn_cast<linalg::LinalgOp>(argument.getOwner()->getParentOp());
    OpOperand *operand = op ? op.getMatchingOpOperand(argument) : nullptr;
    if (!op || (op.isDpsInit(operand) && op.getNumReductionLoops() != 0))
      return std::nullopt;
    return getOperand(op, *operand, term.place);
  }
  Operation *op = term.value.getDefiningOp();
  if (hidden.contains(term.value) ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>))
    return std::nullopt;
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    return undoReshape(op, term.place);
  if (readsOnlyElement(op))
    return Term{op->getOperand(0)};
  bool converts =
      isa<arith::ExtFOp>(op) || (skipsRounding && isa<arith::TruncFOp>(op));
  if (isa<tensor::CastOp, tensor::SplatOp>(op) ||
      (converts && isWideFloat(op->getOperand(0).getType()) &&
       isWideFloat(term.value.getType())))
    return getOperand(term, op->getOperand(0));

  // A map is a move if its body only passes an element on.
  std::optional<Term> inner = enterMap(term);
  while (inner && isInBody(inner->value))
    inner = undoMove(*inner, skipsRounding);
  return inner;
}

Term TermReader::skipMoves(Term term, bool skipsRounding) {
  while (std::optional<Term> earlier = undoMove(term, skipsRounding))
    term = std::move(*earlier);
  return term;
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

Computation TermReader::read(const Term &given, bool skipsRounding) {
  Term term = skipMoves(given, skipsRounding);
  if (std::optional<Term> inner = enterMap(term))
    term = skipMoves(*inner, skipsRounding);
  Operation *op = term.value.getDefiningOp();
  if (auto index = dyn_cast_if_present<linalg::IndexOp>(op))
    return {op, {}, term.place[index.getDim()]};
  if (!op || hidden.contains(term.value) ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>) ||
      !(isInBody(term.value) || OpTrait::hasElementwiseMappableTraits(op)) ||
      !isMemoryEffectFree(op) || op->getNumResults() != 1)
    return {};
  return {op, llvm::map_to_vector<2>(op->getOperands(), [&](Value operand) {
            return getOperand(term, operand);
          })};
}

static std::optional<double> compute(Operation *op, ArrayRef<double> x) {
  auto round = [&](double number) {
    auto type = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
    return type ? FloatAttr::get(type, number).getValueAsDouble() : number;
  };
  return TypeSwitch<Operation *, std::optional<double>>(op)
      .Case([&](arith::AddFOp) { return round(x[0] + x[1]); })
      .Case([&](arith::SubFOp) { return round(x[0] - x[1]); })
      .Case([&](arith::MulFOp) { return round(x[0] * x[1]); })
      .Case([&](arith::DivFOp) { return round(x[0] / x[1]); })
      .Case([&](arith::NegFOp) { return -x[0]; })
      .Case([&](math::SqrtOp) { return round(std::sqrt(x[0])); })
      .Case([&](math::RsqrtOp) { return round(1 / std::sqrt(x[0])); })
      .Case([&](math::PowFOp) { return round(std::pow(x[0], x[1])); })
      .Case<arith::SIToFPOp, arith::TruncFOp, arith::ExtSIOp,
            arith::IndexCastOp>([&](auto) { return round(x[0]); })
      .Default(std::nullopt);
}

std::optional<double> TermReader::readNumber(const Term &term, int depthLeft) {
  Value value = skipMoves(term, /*skipsRounding=*/false).value;
  if (APFloat number(0.0); matchPattern(value, m_ConstantFloat(&number)) &&
                           isWideFloat(value.getType()))
    return number.convertToDouble();
  if (APInt number; matchPattern(value, m_ConstantInt(&number)))
    return number.signedRoundToDouble();
  if (isWord(value.getType()) && !isInBody(value))
    if (LengthExpr fact = lengths.getEntryFrame().getFacts(value).front();
        fact->isConstant())
      return static_cast<double>(fact->constant);

  Computation computation = read(term, /*skipsRounding=*/false);
  if (!computation.op || depthLeft == 0)
    return std::nullopt;
  SmallVector<double> operands;
  for (const Term &operand : computation.operands) {
    std::optional<double> number = readNumber(operand, depthLeft - 1);
    if (!number)
      return std::nullopt;
    operands.push_back(*number);
  }
  if (Attribute constant; matchPattern(computation.op, m_Constant(&constant)))
    return readNumber({computation.op->getResult(0)}, depthLeft - 1);
  return compute(computation.op, operands);
}

std::optional<Accumulation> TermReader::readReduction(const Term &given,
                                                      const Axes *over) {
  Term term = skipMoves(given);
  linalg::LinalgOp op = getProducer(term);
  if (!op || op.getNumReductionLoops() == 0)
    return std::nullopt;
  OpOperand *init =
      op.getDpsInitOperand(cast<OpResult>(term.value).getResultNumber());
  Value total = op.getMatchingBlockArgument(init);
  Operation *combiner = getYielded(op, term.value).getDefiningOp();
  if (!combiner || combiner->getNumOperands() != 2 ||
      llvm::count(combiner->getOperands(), total) != 1)
    return std::nullopt;
  Value body = combiner->getOperand(combiner->getOperand(0) == total);

  // A running total has no value as a function of the axes.
  SmallPtrSet<Value, 8> running(llvm::from_range, op.getRegionOutputArgs());
  for (Operation &nested : *op.getBlock())
    if (llvm::any_of(nested.getOperands(),
                     [&](Value it) { return running.contains(it); }))
      running.insert_range(nested.getResults());
  if (running.contains(body))
    return std::nullopt;

  auto [loops, left] = getLoops(op, term);
  Facts sizes;
  for (unsigned loop : left) {
    Value operand;
    unsigned dim = 0;
    if (failed(op.mapIterationSpaceDimToOperandDim(loop, operand, dim)))
      return std::nullopt;
    sizes.push_back(lengths.getFactsOnSuccess(operand)[dim]);
  }
  Axes reduced = over ? *over : Axes();
  for (LengthExpr size : over ? Facts() : sizes)
    reduced.append(axes.create(size));
  std::optional<Place> parts = axes.cut(reduced, sizes);
  if (!parts)
    return std::nullopt;
  for (auto [loop, index] : llvm::zip_equal(left, *parts))
    loops[loop] = index;
  return Accumulation{op,
                      combiner,
                      {init->get(), term.place},
                      getOperand({term.value, loops}, body),
                      reduced};
}

//===----------------------------------------------------------------------===//
// Comparing terms
//===----------------------------------------------------------------------===//

Axes TermReader::getAxes(const Term &given, int depthLeft) {
  Term term = skipMoves(given);
  if (SplatElementsAttr splat; matchPattern(term.value, m_Constant(&splat)))
    return {};
  Axes all = axes.flatten(term.place);
  // Within a body the search must go on, since its loops are no bound.
  Computation computation =
      depthLeft > 0 || isInBody(term.value) ? read(term) : Computation();
  if (!computation.op || depthLeft < -maxDepth)
    return all;
  Axes found = computation.index;
  for (const Term &operand : computation.operands)
    if (!axes.includes(found, all))
      found.append(getAxes(operand, depthLeft - 1));
  return axes.intersect(all, found);
}

bool TermReader::areSame(const Term &first, const Term &second, int depthLeft) {
  Term a = skipMoves(first), b = skipMoves(second);
  auto isSameIndex = [&](const Axes &x, const Axes &y) {
    return axes.flatten(x) == axes.flatten(y);
  };
  if (a.value == b.value && llvm::equal(a.place, b.place, isSameIndex))
    return true;
  if (std::optional<double> number = readNumber(a))
    return number == readNumber(b);
  if (depthLeft == 0)
    return false;
  auto areSameOperands = [&](const Term &x, const Term &y) {
    return areSame(x, y, depthLeft - 1);
  };
  if (std::optional<Accumulation> x = readReduction(a)) {
    std::optional<Accumulation> y = readReduction(b, &x->over);
    return y && x->combiner->getName() == y->combiner->getName() &&
           areSameOperands(x->start, y->start) &&
           areSameOperands(x->body, y->body) && dependsOn(x->body, x->over);
  }
  Computation x = read(a), y = read(b);
  if (x.is<linalg::IndexOp>() && y.is<linalg::IndexOp>())
    return isSameIndex(x.index, y.index);
  return x.op && y.op && x.op->getName() == y.op->getName() &&
         x.op->getAttrDictionary() == y.op->getAttrDictionary() &&
         getElementTypeOrSelf(x.op->getResult(0)) ==
             getElementTypeOrSelf(y.op->getResult(0)) &&
         llvm::equal(x.operands, y.operands, areSameOperands);
}
