//===- PlainViews.cpp - Reshapes and broadcasts in one spelling -----------===//
//
// The sizes are symbolic, and count as equal if the forward fails otherwise.
// The op that says so may be one that is replaced, so the new ops check again.
//
//===----------------------------------------------------------------------===//

#include "PlainViews.h"

#include "DeadOps.h"
#include "Utils/CheckBuilder.h"
#include "Utils/ExprEmitter.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "seqpar/Analysis/LengthAnalysis.h"

using namespace mlir;
using namespace seqpar;

//===----------------------------------------------------------------------===//
// Broadcasts
//===----------------------------------------------------------------------===//

/// StableHLO's lowering wraps the scalars of a reduction in tensors.
static void unwrapScalars(linalg::GenericOp op) {
  for (auto read :
       llvm::make_early_inc_range(op.getBody()->getOps<tensor::ExtractOp>())) {
    auto wrapper = read.getTensor().getDefiningOp<tensor::FromElementsOp>();
    if (!wrapper || !read.getIndices().empty())
      continue;
    read.replaceAllUsesWith(wrapper.getElements().front());
    read.erase();
    if (wrapper.use_empty())
      wrapper.erase();
  }
}

/// Returns the loop of `op` that `index` is, for a dimension of `size`.
static AffineExpr findSubscript(LengthAnalysis &lengths, linalg::GenericOp op,
                                Value index, LengthExpr size) {
  auto isSize = [&](Value value, unsigned slot) {
    return lengths.getEntryFrame().facts.contains(value) &&
           lengths.getFactsOnSuccess(value)[slot] == size;
  };
  if (matchPattern(index, m_Zero()) &&
      size == lengths.getExprBuilder().constant(1))
    return getAffineConstantExpr(0, op.getContext());
  // torch-mlir asks at run time whether a dimension is 1, and then reads at 0.
  if (auto choice = index.getDefiningOp<arith::SelectOp>()) {
    auto test = choice.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
        !isSize(test.getLhs(), 0) || !matchPattern(test.getRhs(), m_One()) ||
        !matchPattern(choice.getTrueValue(), m_Zero()))
      return nullptr;
    index = choice.getFalseValue();
  }
  auto loop = index.getDefiningOp<linalg::IndexOp>();
  Value operand;
  unsigned dim = 0;
  if (!loop ||
      failed(cast<linalg::LinalgOp>(*op).mapIterationSpaceDimToOperandDim(
          loop.getDim(), operand, dim)) ||
      !isSize(operand, dim))
    return nullptr;
  return getAffineDimExpr(loop.getDim(), op.getContext());
}

static void readThroughMaps(LengthAnalysis &lengths, linalg::GenericOp op) {
  Block &body = *op.getBody();
  bool hasChanged = false;
  for (auto read :
       llvm::make_early_inc_range(body.getOps<tensor::ExtractOp>())) {
    Value tensor = read.getTensor();
    if (read.getIndices().empty() ||
        !lengths.getEntryFrame().facts.contains(tensor))
      continue;
    SmallVector<AffineExpr> subscripts;
    for (auto [index, size] :
         llvm::zip_equal(read.getIndices(), lengths.getFactsOnSuccess(tensor)))
      subscripts.push_back(findSubscript(lengths, op, index, size));
    if (llvm::is_contained(subscripts, nullptr))
      continue;
    unsigned position = op.getNumDpsInputs();
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    maps.insert(
        maps.begin() + position,
        AffineMap::get(op.getNumLoops(), 0, subscripts, op.getContext()));
    op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
    op.getInputsMutable().append(tensor);
    read.replaceAllUsesWith(
        body.insertArgument(position, read.getType(), read.getLoc()));
    read.erase();
    hasChanged = true;
  }
  for (Operation &nested : llvm::make_early_inc_range(llvm::reverse(body)))
    if (hasChanged && isOpTriviallyDead(&nested))
      nested.erase();
}

//===----------------------------------------------------------------------===//
// Reshapes
//===----------------------------------------------------------------------===//

static bool isReshape(Operation *op) {
  return isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp, tensor::ReshapeOp>(op) &&
         isa<RankedTensorType>(op->getOperand(0).getType()) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

namespace {
/// The finest shape of which two others both join neighbouring dimensions.
struct Refinement {
  static std::optional<Refinement> find(LengthExprBuilder &exprs, Facts from,
                                        Facts to);

  Facts sizes;
  SmallVector<ReassociationIndices> ofSource, ofResult;
};
} // namespace

std::optional<Refinement> Refinement::find(LengthExprBuilder &exprs, Facts from,
                                           Facts to) {
  if (from.empty() || to.empty())
    return std::nullopt;
  Refinement found;
  found.ofSource.resize(from.size());
  found.ofResult.resize(to.size());
  LengthExpr one = exprs.constant(1);
  for (size_t i = 0, j = 0; i < from.size() || j < to.size();) {
    LengthExpr a = i < from.size() ? from[i] : one,
               b = j < to.size() ? to[j] : one;
    LengthExpr part =
        a == one || a == b || (b != one && exprs.divide(b, a)) ? a : b;
    LengthExpr restOfA = a == part ? one : exprs.divide(a, part);
    LengthExpr restOfB = b == part ? one : exprs.divide(b, part);
    bool endsA = i < from.size() && a == part,
         endsB = j < to.size() && b == part;
    if (!restOfA || !restOfB || (!endsA && !endsB))
      return std::nullopt;
    auto dim = static_cast<int64_t>(found.sizes.size());
    found.sizes.push_back(part);
    found.ofSource[std::min(i, from.size() - 1)].push_back(dim);
    found.ofResult[std::min(j, to.size() - 1)].push_back(dim);
    if (i < from.size())
      from[i] = restOfA;
    if (j < to.size())
      to[j] = restOfB;
    i += endsA;
    j += endsB;
  }
  return found;
}

static SmallVector<int64_t> getStaticSizes(const Facts &sizes) {
  return llvm::map_to_vector(sizes, [](LengthExpr size) {
    return size->isConstant() ? size->constant : ShapedType::kDynamic;
  });
}

static Value buildReshape(LengthAnalysis &lengths, Operation *last,
                          Value source, const Refinement &shape) {
  CheckBuilder builder(last);
  ExprEmitter emitter(builder, builder.getLoc());
  const Frame &frame = lengths.getEntryFrame();
  for (Value end : {source, Value(last->getResult(0))})
    for (auto [given, size] :
         llvm::zip_equal(frame.getFacts(end), lengths.getFactsOnSuccess(end)))
      if (given != size)
        builder.checkEqual(
            emitter.emit(given), emitter.emit(size),
            "sizes differ: a reshape has {} where {} is expected");

  auto cast = [&](Value tensor, Type type) -> Value {
    return tensor.getType() == type
               ? tensor
               : tensor::CastOp::create(builder, type, tensor);
  };
  auto fine = RankedTensorType::get(getStaticSizes(shape.sizes),
                                    getElementTypeOrSelf(source));
  Value value =
      cast(source,
           tensor::CollapseShapeOp::inferCollapsedType(fine, shape.ofSource));
  if (shape.ofSource.size() != shape.sizes.size())
    value = tensor::ExpandShapeOp::create(
        builder, fine, value, shape.ofSource,
        llvm::map_to_vector(shape.sizes, [&](LengthExpr it) {
          return emitter.emitOrFold(it);
        }));
  if (shape.ofResult.size() != shape.sizes.size())
    value = tensor::CollapseShapeOp::create(builder, value, shape.ofResult);
  return cast(value, last->getResult(0).getType());
}

/// Returns what can take the place of the chain that ends at `last`, or null.
static Value shortenChain(LengthAnalysis &lengths, Operation *last) {
  constexpr size_t maxLength = 16;
  SmallVector<Operation *> chain;
  for (Operation *op = last; isReshape(op) && chain.size() < maxLength;
       op = op->getOperand(0).getDefiningOp())
    chain.push_back(op);
  Facts sizes = lengths.getFactsOnSuccess(last->getResult(0));
  for (; !chain.empty(); chain.pop_back()) {
    auto ops = llvm::filter_to_vector(
        chain, [](Operation *it) { return !isa<tensor::CastOp>(it); });
    bool isPlain =
        ops.size() == 2
            ? isa<tensor::CollapseShapeOp>(ops[0]) &&
                  isa<tensor::ExpandShapeOp>(ops[1])
            : ops.size() < 2 &&
                  llvm::none_of(ops, llvm::IsaPred<tensor::ReshapeOp>);
    Value source = chain.back()->getOperand(0);
    auto shape = Refinement::find(lengths.getExprBuilder(),
                                  lengths.getFactsOnSuccess(source), sizes);
    if (!shape || llvm::any_of(shape->sizes, [](LengthExpr it) {
          return it->isConstant() && it->constant < 0;
        }))
      continue;
    size_t needed = (shape->ofSource.size() != shape->sizes.size()) +
                    (shape->ofResult.size() != shape->sizes.size());
    return isPlain && needed >= ops.size()
               ? nullptr
               : buildReshape(lengths, last, source, *shape);
  }
  return nullptr;
}

void seqpar::makeViewsPlain(func::FuncOp function) {
  function.walk(unwrapScalars);
  SymbolTableCollection symbols;
  LengthAnalysis lengths(function, symbols);
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (lengths.getEntryFrame().conditions.contains(op->getBlock()))
      ops.push_back(op);
  });
  // New values have no facts, so they are put in place last.
  SmallVector<std::pair<Value, Value>> replacements;
  for (Operation *op : ops) {
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      readThroughMaps(lengths, generic);
    else if (Value plain = isReshape(op) ? shortenChain(lengths, op) : nullptr)
      replacements.emplace_back(op->getResult(0), plain);
  }
  replaceAndErase(function, replacements);
}
