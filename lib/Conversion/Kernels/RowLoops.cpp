//===- RowLoops.cpp - A linalg op as rows of vectors ----------------------===//
//
// The last loops of the op run along a row, and are flattened into one column
// index. With reductions, those are the loops that no reduction depends on.
// Without, they are the fewest whose width fills whole vectors. Neither takes
// more than one dynamic loop.
//
// The body is then built in two parts. What does not depend on the column, such
// as the mean of a norm, is built once for the row. The rest is built for one
// vector of columns, by Vectorizer.cpp.
//
//===----------------------------------------------------------------------===//

#include "RowLoops.h"

#include "Ramps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace seqpar;

static bool isLinear(AffineMap map) {
  auto refuse = [](AffineExpr expr) {
    return WalkResult(success(!isa<AffineBinaryOpExpr>(expr) ||
                              expr.getKind() == AffineExprKind::Add ||
                              expr.getKind() == AffineExprKind::Mul));
  };
  return llvm::none_of(map.getResults(), [&](AffineExpr it) {
    return it.walk(refuse).wasInterrupted();
  });
}

bool RowLoops::fits(linalg::LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), isLinear) &&
         llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
           return op.getMatchingIndexingMap(&output).isPermutation();
         });
}

bool RowLoops::hasReductions(linalg::LinalgOp op) {
  return !op.getBlock()->getOps<ReduceRowOp>().empty();
}

/// The vectoriser then meets the loops' indices only as values.
static linalg::LinalgOp hoistIndices(linalg::LinalgOp op) {
  SmallVector<linalg::IndexOp> indices;
  op->walk([&](linalg::IndexOp index) { indices.push_back(index); });
  for (linalg::IndexOp index : llvm::reverse(indices))
    index->moveBefore(&op.getBlock()->front());
  return op;
}

RowLoops::RowLoops(OpBuilder &builder, linalg::LinalgOp op, unsigned numLanes,
                   bool areAccessesAligned)
    : LinalgLoops(builder, op), lanes(builder, loc, numLanes),
      accesses(lanes, areAccessesAligned), vectorizer(lanes, accesses),
      dependence(hoistIndices(op)) {
  // The kernel and its launch must decide alike, so only types count.
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  for (auto [loop, size] : llvm::enumerate(sizes))
    if (ShapedType::isStatic(size))
      ranges[loop] = getIndex(size);
  unsigned ofReductions = 0;
  for (auto reduction : op.getBlock()->getOps<ReduceRowOp>())
    ofReductions =
        std::max(ofReductions, dependence.countLeadingLoops(reduction));

  // Only the first loop along a row may be dynamic, so that the others can be
  // told from a column with constants.
  rowRank = sizes.size();
  for (int64_t width = 1; rowRank > ofReductions; width *= sizes[--rowRank]) {
    bool isDynamic = ShapedType::isDynamic(sizes[rowRank - 1]);
    if (!hasReductions(op) && width != 1 &&
        (width % numLanes == 0 || isDynamic))
      break;
    if (isDynamic) {
      --rowRank;
      break;
    }
  }
  for (auto [loop, size] : llvm::enumerate(sizes))
    if (size != 1)
      (loop < rowRank ? rows : columns).push_back(loop);
}

SmallVector<Value> RowLoops::getWidths() {
  SmallVector<Value> widths;
  if (!columns.empty())
    widths.push_back(multiplyRanges(1, columns));
  for (auto reduction : op.getBlock()->getOps<ReduceRowOp>())
    widths.push_back(reduction.getSize());
  return widths;
}

bool RowLoops::hasWholeVectors() {
  return llvm::all_of(getWidths(), [&](Value width) {
    return getConstantIntValue(width).value_or(0) % lanes.numLanes == 0;
  });
}

Value RowLoops::countVectors(Value width) {
  return lanes.make<arith::DivUIOp>(width, getIndex(lanes.numLanes));
}

Value RowLoops::countVectorsOfRow() {
  return columns.empty() ? getIndex(1)
                         : countVectors(multiplyRanges(1, columns));
}

Value RowLoops::countRows() {
  return lanes.make<arith::MulIOp>(
      multiplyRanges(1, rows),
      lanes.make<arith::MinUIOp>(multiplyRanges(1, columns), getIndex(1)));
}

Lanes RowLoops::getColumn(Value position) {
  return Ramp{
      lanes.make<arith::MulIOp>(position, lanes.getIndex(lanes.numLanes)),
      lanes.numLanes, llvm::to_vector<16>(llvm::seq<int64_t>(lanes.numLanes))};
}

Lanes RowLoops::apply(AffineExpr expr, ArrayRef<Lanes> loops) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return loops[loop.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return lanes.getIndex(constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Lanes a = apply(binary.getLHS(), loops), b = apply(binary.getRHS(), loops);
  return expr.getKind() == AffineExprKind::Add
             ? computeIndex<arith::AddIOp>(lanes, a, b)
             : computeIndex<arith::MulIOp>(lanes, a, b);
}

SmallVector<Lanes> RowLoops::getSubscripts(OpOperand &operand,
                                           ArrayRef<Lanes> loops) {
  return llvm::map_to_vector(op.getMatchingIndexingMap(&operand).getResults(),
                             [&](AffineExpr it) { return apply(it, loops); });
}

void RowLoops::buildBody(ArrayRef<Lanes> loops, bool ofColumns) {
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Value element = op.getMatchingBlockArgument(operand);
    bool varies = llvm::any_of(
        llvm::seq<unsigned>(rowRank, loops.size()),
        [&](unsigned loop) { return dependence.dependsOn(element, loop); });
    if (element.use_empty() || varies != ofColumns)
      continue;
    vectorizer.set(element, isa<MemRefType>(operand->get().getType())
                                ? accesses.load(operand->get(),
                                                getSubscripts(*operand, loops))
                                : Lanes(operand->get()));
  }
  for (Operation &nested : op.getBlock()->without_terminator()) {
    if ((dependence.countLeadingLoops(&nested) > rowRank) != ofColumns)
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(nested))
      vectorizer.set(index, loops[index.getDim()]);
    else if (auto reduction = dyn_cast<ReduceRowOp>(nested))
      vectorizer.set(reduction, buildReduction(reduction));
    else
      vectorizer.build(&nested);
  }
}

void RowLoops::buildRow() {
  buildBody(llvm::to_vector_of<Lanes>(indices), /*ofColumns=*/false);
}

Value RowLoops::buildTerms(ReduceRowOp reduction, Value position) {
  vectorizer.set(reduction.getColumn(), getColumn(position));
  Lanes terms = vectorizer.build(*reduction.getBody()).front();
  return lanes.numLanes == 1 ? lanes.getUniform(terms) : lanes.getVector(terms);
}

RowLoops::Results RowLoops::buildColumns(Value position) {
  auto loops = llvm::to_vector_of<Lanes>(indices);
  Lanes rest = getColumn(position);
  for (unsigned loop : llvm::reverse(columns)) {
    loops[loop] = rest;
    if (loop == columns.front())
      break;
    loops[loop] = computeIndex<arith::RemUIOp>(lanes, rest, ranges[loop]);
    rest = computeIndex<arith::DivUIOp>(lanes, rest, ranges[loop]);
  }
  buildBody(loops, /*ofColumns=*/true);
  return {loops, vectorizer.get(op.getBlock()->back().getOperands())};
}

void RowLoops::store(const Results &results) {
  for (auto [element, output] :
       llvm::zip_equal(results.elements, op.getDpsInitsMutable()))
    accesses.store(element, output.get(), getSubscripts(output, results.loops));
}

Value RowLoops::getNeutral(ReduceRowOp reduction) {
  Value neutral = arith::getIdentityValue(reduction.getKind(),
                                          reduction.getType(), builder, loc);
  return lanes.numLanes == 1 ? neutral : lanes.getVector(neutral);
}

/// LLVM keeps a float sum or product in order, unless it may regroup it.
static Value allowRegrouping(Value result) {
  if (auto op = result.getDefiningOp<arith::ArithFastMathInterface>())
    op->setAttr(op.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(result.getContext(),
                                              arith::FastMathFlags::reassoc));
  return result;
}

Value RowLoops::combine(ReduceRowOp reduction, Value a, Value b) {
  return arith::getReductionOp(reduction.getKind(), builder, loc, a, b);
}

Value RowLoops::combineLanes(ReduceRowOp reduction, Value terms) {
  if (lanes.numLanes == 1)
    return terms;
  return allowRegrouping(
      vector::getVectorReductionOp(reduction.getKind(), builder, loc, terms));
}

Value RowLoops::buildReductionLoop(ReduceRowOp reduction, Value first,
                                   int64_t step) {
  auto buildTrip = [&](OpBuilder &, Location, Value position, ValueRange sums) {
    Value terms = buildTerms(reduction, position);
    scf::YieldOp::create(builder, loc,
                         allowRegrouping(combine(reduction, sums[0], terms)));
  };
  Value count = countVectors(reduction.getSize());
  Value stride = getIndex(step);
  return scf::ForOp::create(builder, loc, first, count, stride,
                            getNeutral(reduction), buildTrip)
      .getResult(0);
}
