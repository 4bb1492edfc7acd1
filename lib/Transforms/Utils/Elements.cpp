//===- Elements.cpp - One element of the result of a dense op -------------===//
//
// Each op is read backwards: from the indices of an element of its result to
// those of the elements that it needs. A slice or reshape becomes arithmetic on
// the indices, a concatenation or insertion a branch on one of them, a
// `linalg.generic` a copy of its body, and a reduction a `reduce_row` around
// that copy. Only one op is expanded at a time. The reads that it leaves can be
// expanded in turn, so a chain of ops becomes one scalar formula with no
// tensors in between, and the caller chooses where to stop. Indices are folded
// as they are built, so a branch on a constant one is never made.
//
//===----------------------------------------------------------------------===//

#include "Elements.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;
using Indices = SmallVector<Value>;
using Predicate = arith::CmpIPredicate;

//===----------------------------------------------------------------------===//
// Which ops have such elements
//===----------------------------------------------------------------------===//

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getShape();
}

/// Whether the indices of an element of the result give those of all operands,
/// but for the reduced loops.
static bool hasPlainMaps(linalg::GenericOp op) {
  return op.getNumResults() == 1 &&
         llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
           return map.isProjectedPermutation(/*allowZeroInResults=*/true);
         });
}

bool seqpar::isMap(linalg::GenericOp op) {
  return op && hasPlainMaps(op) &&
         op.getIndexingMapsArray().back().isPermutation() &&
         !op.payloadUsesValueFromOperand(op.getDpsInitOperand(0));
}

static Operation *getCombiner(linalg::GenericOp op) {
  Value old = op.getRegionOutputArgs().front();
  Operation *combiner = op.getBody()->back().getOperand(0).getDefiningOp();
  return old.hasOneUse() && *old.user_begin() == combiner &&
                 combiner->hasOneUse()
             ? combiner
             : nullptr;
}

static std::optional<arith::AtomicRMWKind> getKind(Operation *combiner) {
  using Kind = arith::AtomicRMWKind;
  auto is = [](Kind kind) { return [kind](auto) { return kind; }; };
  return TypeSwitch<Operation *, std::optional<Kind>>(combiner)
      .Case<arith::AddFOp>(is(Kind::addf))
      .Case<arith::AddIOp>(is(Kind::addi))
      .Case<arith::MulFOp>(is(Kind::mulf))
      .Case<arith::MaximumFOp>(is(Kind::maximumf))
      .Case<arith::MinimumFOp>(is(Kind::minimumf))
      .Case<arith::MaxSIOp>(is(Kind::maxs))
      .Case<arith::MinSIOp>(is(Kind::mins))
      .Default(std::nullopt);
}

static SmallVector<int64_t> getReducedSizes(linalg::GenericOp op) {
  return llvm::to_vector(
      llvm::drop_begin(op.getStaticLoopRanges(), op.getNumParallelLoops()));
}

static bool isRowReduction(linalg::GenericOp op) {
  unsigned kept = op.getNumParallelLoops();
  AffineMap map = op.getIndexingMapsArray().back();
  if (!hasPlainMaps(op) || kept == op.getNumLoops() ||
      map !=
          AffineMap::getMultiDimIdentityMap(op.getNumLoops(), op.getContext())
              .getMajorSubMap(kept) ||
      ShapedType::isDynamicShape(ArrayRef(getReducedSizes(op)).drop_front()))
    return false;
  Operation *combiner = getCombiner(op);
  if (!combiner || !getKind(combiner))
    return false;
  // Narrow terms are combined in 32 bits, which only these do not notice.
  Type type = combiner->getResult(0).getType();
  return isa<arith::MaximumFOp, arith::MinimumFOp>(combiner) ||
         (!type.isIndex() && type.getIntOrFloatBitWidth() >= 32);
}

int64_t seqpar::countTerms(linalg::GenericOp reduction) {
  SmallVector<int64_t> sizes = getReducedSizes(reduction);
  return ShapedType::isDynamicShape(sizes) ? ShapedType::kDynamic
                                           : ShapedType::getNumElements(sizes);
}

static ElementKind getKindOfGeneric(linalg::GenericOp op) {
  // A check in the body must run as often as before.
  if (!isMemoryEffectFree(op) || !op.getBody()->getOps<ReduceRowOp>().empty())
    return ElementKind::Opaque;
  if (isMap(op))
    return ElementKind::Map;
  return isRowReduction(op) ? ElementKind::Reduction : ElementKind::Opaque;
}

/// Whether an index can be taken apart and put together with constants.
static bool hasStaticStrides(Value expanded,
                             ArrayRef<ReassociationIndices> groups) {
  return llvm::all_of(groups, [&](ArrayRef<int64_t> group) {
    return llvm::all_of(group.drop_front(), [&](int64_t dim) {
      return getShape(expanded)[dim] > 0;
    });
  });
}

static bool joinsChannels(tensor::ConcatOp op) {
  constexpr size_t maxParts = 8;
  auto isStatic = [&](Value tensor) {
    return llvm::all_of(getShape(tensor).drop_front(op.getDim()),
                        [](int64_t size) { return size > 0; });
  };
  return op.getInputs().size() <= maxParts &&
         llvm::all_of(op.getInputs(), isStatic);
}

/// Whether `op` puts channels into a new tensor. To fuse an update of another
/// would mean to write all of that.
static bool assemblesChannels(tensor::InsertSliceOp op) {
  if (op.getDroppedDims().any() || op.getStaticSizes().empty())
    return false;
  Value start = op.getDest();
  for (int parts = 1; parts < 8; ++parts)
    if (auto earlier = start.getDefiningOp<tensor::InsertSliceOp>())
      start = earlier.getDest();
  if (!isa_and_present<linalg::FillOp, tensor::EmptyOp>(start.getDefiningOp()))
    return false;
  for (auto [dim, offset, size, stride] : llvm::enumerate(
           op.getStaticOffsets(), op.getMixedSizes(), op.getStaticStrides())) {
    if (offset < 0 || stride <= 0)
      return false;
    if (dim + 1 == op.getStaticSizes().size())
      return op.getStaticSizes().back() > 0 && getShape(op).back() > 0;
    FailureOr<bool> isWhole = ValueBoundsConstraintSet::areEqual(
        size, {start, static_cast<int64_t>(dim)});
    if (offset != 0 || stride != 1 || !isWhole.value_or(false))
      return false;
  }
  return false;
}

ElementKind seqpar::getElementKind(Operation *op) {
  auto is = [](ElementKind kind, bool condition = true) {
    return condition ? kind : ElementKind::Opaque;
  };
  using Kind = ElementKind;
  return TypeSwitch<Operation *, Kind>(op)
      .Case(getKindOfGeneric)
      .Case<tensor::CastOp, tensor::EmptyOp, tensor::ExtractSliceOp>(
          [&](auto) { return is(Kind::View); })
      .Case([&](linalg::FillOp fill) {
        return is(Kind::View, fill.getInputs().front().getType() ==
                                  getElementTypeOrSelf(fill.getOutputs()[0]));
      })
      .Case([&](tensor::ExpandShapeOp it) {
        return is(Kind::View,
                  hasStaticStrides(it, it.getReassociationIndices()));
      })
      .Case([&](tensor::CollapseShapeOp it) {
        return is(Kind::View,
                  hasStaticStrides(it.getSrc(), it.getReassociationIndices()));
      })
      .Case([&](tensor::ConcatOp it) {
        return is(Kind::Join, joinsChannels(it));
      })
      .Case([&](tensor::InsertSliceOp it) {
        return is(Kind::Join, assemblesChannels(it));
      })
      .Default(Kind::Opaque);
}

//===----------------------------------------------------------------------===//
// Building them
//===----------------------------------------------------------------------===//

namespace {
class ElementBuilder {
public:
  ElementBuilder(OpBuilder &builder, Operation *kernel, Location loc)
      : builder(builder), outside(kernel), loc(loc) {}

  Value build(tensor::CastOp op, const Indices &at) {
    return read(op.getSource(), at);
  }
  Value build(linalg::FillOp op, const Indices &) {
    return op.getInputs().front();
  }
  Value build(tensor::EmptyOp op, const Indices &) {
    return arith::ConstantOp::create(
        outside, loc, outside.getZeroAttr(op.getType().getElementType()));
  }
  Value build(tensor::ExtractSliceOp op, const Indices &at);
  Value build(tensor::ExpandShapeOp op, const Indices &at);
  Value build(tensor::CollapseShapeOp op, const Indices &at);
  Value build(tensor::ConcatOp op, const Indices &at) {
    return readJoined(op.getInputs(), op.getDim(), /*start=*/0, at);
  }
  Value build(tensor::InsertSliceOp op, const Indices &at);
  Value build(linalg::GenericOp op, const Indices &at);

private:
  Value getIndex(OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(outside, loc, value);
  }
  Value getIndex(int64_t value) {
    return getIndex(builder.getIndexAttr(value));
  }
  template <typename Op>
  Value apply(Value index, int64_t constant) {
    return builder.createOrFold<Op>(loc, index, getIndex(constant));
  }
  Value compare(Predicate predicate, Value index, int64_t constant) {
    return builder.createOrFold<arith::CmpIOp>(loc, predicate, index,
                                               getIndex(constant));
  }
  Value read(Value tensor, ValueRange at) {
    return tensor::ExtractOp::create(builder, loc, tensor, at);
  }

  Value add(Value index, int64_t shift);
  Indices delinearize(Value index, ArrayRef<int64_t> sizes);
  Value choose(Value condition, function_ref<Value()> ifTrue,
               function_ref<Value()> ifFalse);
  Value readJoined(ValueRange parts, uint64_t dim, int64_t start,
                   const Indices &at);
  Value cloneBody(linalg::GenericOp op, const Indices &loops, Value wanted,
                  Operation *skipped = nullptr);
  Value buildReduction(linalg::GenericOp op, const Indices &at);

  OpBuilder &builder;
  OpBuilder outside;
  Location loc;
};
} // namespace

/// A slice of a join then reads at the very index that it started from.
Value ElementBuilder::add(Value index, int64_t shift) {
  auto sum = index.getDefiningOp<arith::AddIOp>();
  std::optional<int64_t> earlier =
      sum ? getConstantIntValue(sum.getRhs()) : std::nullopt;
  if (earlier && !llvm::AddOverflow(*earlier, shift, *earlier))
    return apply<arith::AddIOp>(sum.getLhs(), *earlier);
  return apply<arith::AddIOp>(index, shift);
}

/// Only the first of `sizes` may be dynamic.
Indices ElementBuilder::delinearize(Value index, ArrayRef<int64_t> sizes) {
  Indices indices(sizes.size(), getIndex(0));
  size_t first =
      llvm::find_if(sizes, [](int64_t it) { return it != 1; }) - sizes.begin();
  for (size_t dim = sizes.size(); dim-- > first;) {
    indices[dim] =
        dim == first ? index : apply<arith::RemUIOp>(index, sizes[dim]);
    if (dim != first)
      index = apply<arith::DivUIOp>(index, sizes[dim]);
  }
  return indices;
}

Value ElementBuilder::choose(Value condition, function_ref<Value()> ifTrue,
                             function_ref<Value()> ifFalse) {
  if (matchPattern(condition, m_Constant()))
    return matchPattern(condition, m_One()) ? ifTrue() : ifFalse();
  auto yield = [&](function_ref<Value()> arm) {
    return [this, arm](OpBuilder &, Location) {
      scf::YieldOp::create(builder, loc, arm());
    };
  };
  return scf::IfOp::create(builder, loc, condition, yield(ifTrue),
                           yield(ifFalse))
      .getResult(0);
}

Value ElementBuilder::build(tensor::ExtractSliceOp op, const Indices &at) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  const Value *next = at.begin();
  Indices from;
  for (auto [dim, offset, stride] :
       llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
    Value steps = builder.createOrFold<arith::MulIOp>(
        loc, dropped[dim] ? getIndex(0) : *next++, getIndex(stride));
    std::optional<int64_t> shift = getConstantIntValue(offset);
    from.push_back(shift ? add(steps, *shift)
                         : builder.createOrFold<arith::AddIOp>(
                               loc, steps, getIndex(offset)));
  }
  return read(op.getSource(), from);
}

Value ElementBuilder::build(tensor::ExpandShapeOp op, const Indices &at) {
  Indices from;
  for (ArrayRef<int64_t> group : op.getReassociationIndices()) {
    Value &index = from.emplace_back(at[group.front()]);
    for (int64_t dim : group.drop_front())
      index = builder.createOrFold<arith::AddIOp>(
          loc, apply<arith::MulIOp>(index, getShape(op)[dim]), at[dim]);
  }
  return read(op.getSrc(), from);
}

Value ElementBuilder::build(tensor::CollapseShapeOp op, const Indices &at) {
  ArrayRef<int64_t> sizes = getShape(op.getSrc());
  Indices from;
  for (auto [index, group] : llvm::zip_equal(at, op.getReassociationIndices()))
    from.append(delinearize(index, sizes.slice(group.front(), group.size())));
  // A single element has no groups.
  from.resize(sizes.size(), getIndex(0));
  return read(op.getSrc(), from);
}

Value ElementBuilder::readJoined(ValueRange parts, uint64_t dim, int64_t start,
                                 const Indices &at) {
  int64_t size = getShape(parts.front())[dim];
  auto readFirst = [&] {
    Indices from = at;
    from[dim] = size == 1 ? getIndex(0) : add(at[dim], -start);
    return read(parts.front(), from);
  };
  if (parts.size() == 1)
    return readFirst();
  return choose(compare(Predicate::ult, at[dim], start + size), readFirst, [&] {
    return readJoined(parts.drop_front(), dim, start + size, at);
  });
}

Value ElementBuilder::build(tensor::InsertSliceOp op, const Indices &at) {
  int64_t first = op.getStaticOffsets().back();
  int64_t stride = op.getStaticStrides().back();
  int64_t end = first + op.getStaticSizes().back() * stride;
  Value channel = at.back();
  Value isInserted = compare(
      Predicate::eq, apply<arith::RemUIOp>(channel, stride), first % stride);
  auto require = [&](Predicate predicate, int64_t bound) {
    isInserted = builder.createOrFold<arith::AndIOp>(
        loc, isInserted, compare(predicate, channel, bound));
  };
  if (first >= stride)
    require(Predicate::uge, first);
  if (end < getShape(op).back())
    require(Predicate::ult, end);
  auto readInserted = [&] {
    Indices from = at;
    from.back() = add(apply<arith::DivUIOp>(channel, stride), -first / stride);
    return read(op.getSource(), from);
  };
  return choose(isInserted, readInserted,
                [&] { return read(op.getDest(), at); });
}

/// Returns what the value `wanted` of the body is at the iteration `loops`.
Value ElementBuilder::cloneBody(linalg::GenericOp op, const Indices &loops,
                                Value wanted, Operation *skipped) {
  IRMapping values;
  for (OpOperand *input : op.getDpsInputOperands()) {
    auto getSubscript = [&](AffineExpr index) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      return loop ? loops[loop.getPosition()] : getIndex(0);
    };
    Value element = input->get();
    if (isa<TensorType>(element.getType()))
      element = read(element, llvm::map_to_vector(
                                  op.getMatchingIndexingMap(input).getResults(),
                                  getSubscript));
    values.map(op.getMatchingBlockArgument(input), element);
  }
  for (Operation &nested : op.getBody()->without_terminator())
    if (&nested != skipped)
      builder.clone(nested, values);
  op.walk([&](linalg::IndexOp index) {
    Value copy = values.lookup(index.getResult());
    copy.replaceAllUsesWith(loops[index.getDim()]);
    copy.getDefiningOp()->erase();
    values.map(index.getResult(), loops[index.getDim()]);
  });
  return values.lookupOrDefault(wanted);
}

Value ElementBuilder::buildReduction(linalg::GenericOp op, const Indices &at) {
  Operation *combiner = getCombiner(op);
  Value term = combiner->getOperand(combiner->getOperand(0) ==
                                    op.getRegionOutputArgs().front());
  Value size = getIndex(1);
  auto ranges = cast<linalg::LinalgOp>(*op).createLoopRanges(outside, loc);
  for (const Range &range : llvm::drop_begin(ranges, at.size()))
    size = outside.createOrFold<arith::MulIOp>(loc, size, getIndex(range.size));

  Type type = term.getType();
  bool isNarrow = type.getIntOrFloatBitWidth() < 32;
  auto reduction =
      ReduceRowOp::create(builder, loc, isNarrow ? builder.getF32Type() : type,
                          *getKind(combiner), size);
  builder.createBlock(&reduction.getRegion(), {}, builder.getIndexType(), loc);
  Indices loops = at;
  loops.append(delinearize(reduction.getColumn(), getReducedSizes(op)));
  term = cloneBody(op, loops, term, combiner);
  if (isNarrow)
    term = arith::ExtFOp::create(builder, loc, reduction.getType(), term);
  TermOp::create(builder, loc, term);

  builder.setInsertionPointAfter(reduction);
  Value total = reduction;
  if (isNarrow)
    total = arith::TruncFOp::create(builder, loc, type, total);
  return arith::getReductionOp(reduction.getKind(), builder, loc,
                               read(op.getOutputs().front(), at), total);
}

Value ElementBuilder::build(linalg::GenericOp op, const Indices &at) {
  if (!isMap(op))
    return buildReduction(op, at);
  AffineMap toLoops = inversePermutation(op.getIndexingMapsArray().back());
  Indices loops;
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    loops.push_back(at[toLoops.getDimPosition(loop)]);
  return cloneBody(op, loops, op.getBody()->back().getOperand(0));
}

Value seqpar::buildElement(OpBuilder &builder, Operation *kernel, Operation *op,
                           ValueRange indices) {
  ElementBuilder elements(builder, kernel, op->getLoc());
  return TypeSwitch<Operation *, Value>(op)
      .Case<linalg::FillOp, linalg::GenericOp, tensor::CastOp,
            tensor::CollapseShapeOp, tensor::ConcatOp, tensor::EmptyOp,
            tensor::ExpandShapeOp, tensor::ExtractSliceOp,
            tensor::InsertSliceOp>(
          [&](auto it) { return elements.build(it, indices); });
}
