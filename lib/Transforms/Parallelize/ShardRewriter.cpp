//===- ShardRewriter.cpp - Carrying out a sharding ------------------------===//
//
// All is decided by now, so this only rewrites, in five steps:
//
// 1. The lengths of each segment are computed at the start of the entry.
// 2. Each value that is split gets the type of its shard.
// 3. A use that wants another placement gets a gather, a split or both. They
//    stand at the definition where they can, and so serve all uses.
// 4. An op that names a size gets this rank's share, and one that reads its
//    index gets the position in the whole.
// 5. An attention whose keys are split by rows becomes a collective one.
//
//===----------------------------------------------------------------------===//

#include "ShardRewriter.h"

#include "BalancedRows.h"
#include "Utils/Attention.h"
#include "Utils/CheckBuilder.h"
#include "Utils/ExprEmitter.h"
#include "Utils/Types.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

namespace {
class ShardRewriter {
public:
  ShardRewriter(func::FuncOp entry, const Placements &sharding,
                const SplitGroup &over);

  void run();

private:
  /// One segment: its length, and this rank's share and first element. The
  /// lengths count units.
  struct Split {
    Value total, lengths, share, offset, unit;
    std::optional<BalancedRows> balanced;
  };
  using Field = Value Split::*;

  Value resolve(OpBuilder &at, LengthExpr expr);
  void prepare(ArrayRef<Segment> segments);
  const Split &getSplit(const Segment &segment) const {
    return splits.at(segment.getKey());
  }
  Value sum(ArrayRef<Segment> segments, Field field);
  void requireLength(Value length, const Shard &rows);
  RankedTensorType getShardType(Type whole, const Shard &rows) const;

  void redirect(OpOperand &use);
  /// Moves the builder to where `value` and all splits are known.
  void moveAfter(Value value);
  Value getWhole(Value value);
  Value getShard(Value whole, const Shard &rows, OpOperand &use);
  Value gather(Value piece, unsigned dim, const Split &split, Type type);
  Value take(Value whole, unsigned dim, const Split &split, Type type);
  Value takeUnlessOne(Value whole, const Shard &rows);
  Value slice(Value tensor, unsigned dim, Value offset, Value size);
  /// Cuts `tensor` into its segments by `field`, and joins what `convert` makes
  /// of those that are split.
  Value mapSegments(Value tensor, const Shard &rows, Field field,
                    RankedTensorType type,
                    function_ref<Value(Value, const Split &, Type)> convert);

  void localize(Operation *op);
  void offsetIndices(linalg::LinalgOp op, AffineExpr loop,
                     const Segments &segments);
  OpFoldResult getShare(Value tensor, const Shard &rows);
  template <typename SliceOp>
  std::array<SmallVector<OpFoldResult>, 2>
  localizeSlice(SliceOp op, unsigned dim, Value part, const Placement &taken);

  Value gatherPositions(const Segments &segments);
  Value reorderBias(Value bias, const Segments &queries, const Segments &keys);
  void parallelizeAttention(AttentionOp op);

  func::FuncOp entry;
  const Placements &sharding;
  const SplitGroup &over;
  AxesAttr group;
  ImplicitLocOpBuilder builder;
  /// The lengths are built before it. An op of the entry might get replaced.
  Operation *anchor;
  ExprEmitter lengths;
  DenseMap<std::tuple<LengthExpr, LengthExpr, int>, Split> splits;
  DenseMap<Value, RankedTensorType> wholeTypes;
  DenseMap<Value, Value> gathers;
  DenseMap<Value, SmallVector<std::pair<Shard, Value>, 1>> shards;
  SmallVector<std::pair<Segments, Value>> gatheredPositions;
  DenseMap<std::tuple<Value, Value, Value>, Value> reorderedBiases;
};
} // namespace

static Operation *makeAnchor(func::FuncOp entry) {
  auto builder = OpBuilder::atBlockBegin(&entry.front());
  return arith::ConstantIndexOp::create(builder, entry.getLoc(), 0);
}

ShardRewriter::ShardRewriter(func::FuncOp entry, const Placements &sharding,
                             const SplitGroup &over)
    : entry(entry), sharding(sharding), over(over), group(over.axes),
      builder(entry.getLoc(), entry.getContext()), anchor(makeAnchor(entry)),
      lengths(OpBuilder(anchor), entry.getLoc(),
              [this](OpBuilder &at, LengthExpr expr) {
                return resolve(at, expr);
              }) {}

Value ShardRewriter::resolve(OpBuilder &at, LengthExpr expr) {
  if (expr->kind == LengthNode::Leaf)
    return readFact(at, expr->value, expr->slot);
  if (expr->kind != LengthNode::Share)
    return {};
  // Later analyses would not know the share by its arithmetic.
  Value total = lengths.emit(expr->operands.front());
  return readFact(
      at, SplitLengthsOp::create(at, entry.getLoc(), total, expr->group),
      OwnLength);
}

void ShardRewriter::prepare(ArrayRef<Segment> segments) {
  for (const Segment &segment : segments) {
    auto [known, isNew] = splits.try_emplace(segment.getKey());
    if (!isNew)
      continue;
    Split &split = known->second;
    split.total = lengths.emit(sharding.sum(segment));
    Value count = lengths.emit(segment.count);
    split.unit = segment.unit ? lengths.emit(segment.unit) : nullptr;
    ImplicitLocOpBuilder at(entry.getLoc(), lengths.getBuilder());
    if (segment.isWhole) {
      split.share = split.total;
      split.offset = arith::ConstantIndexOp::create(at, 0);
      continue;
    }
    split.lengths = SplitLengthsOp::create(at, count, group);
    split.share = LengthOp::create(at, split.lengths, group);
    split.offset = OffsetOp::create(at, split.lengths, group);
    if (split.unit)
      for (Value *units : {&split.share, &split.offset})
        *units = arith::MulIOp::create(at, *units, split.unit);
    if (sharding.isBalanced(segment))
      split.balanced.emplace(at, over.ring, over.ulysses, split.total,
                             split.offset, split.share);
  }
}

Value ShardRewriter::sum(ArrayRef<Segment> segments, Field field) {
  if (segments.empty())
    return arith::ConstantIndexOp::create(builder, 0);
  Value total = getSplit(segments.front()).*field;
  for (const Segment &segment : segments.drop_front())
    total =
        builder.createOrFold<arith::AddIOp>(total, getSplit(segment).*field);
  return total;
}

/// On one device, the op that joins these rows with others would have failed.
void ShardRewriter::requireLength(Value length, const Shard &rows) {
  Value isEqual = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq, length, sum(rows.segments, &Split::total));
  if (!matchPattern(isEqual, m_One()))
    cf::AssertOp::create(builder, isEqual,
                         ("sizes differ: " + over.mismatch).str());
}

RankedTensorType ShardRewriter::getShardType(Type whole,
                                             const Shard &rows) const {
  auto type = cast<RankedTensorType>(whole);
  SmallVector<int64_t> shape(type.getShape());
  bool isStatic = over.size && !type.isDynamicDim(rows.dim);
  shape[rows.dim] = 0;
  for (const Segment &segment : rows.segments) {
    LengthExpr total = sharding.sum(segment);
    int64_t ranks = segment.isWhole ? 1 : over.size.value_or(1);
    isStatic &= total->isConstant() && segment.count->constant % ranks == 0;
    shape[rows.dim] += total->constant / ranks;
  }
  return isStatic ? type.clone(shape) : makeDynamic(type, rows.dim);
}

//===----------------------------------------------------------------------===//
// Splits and gathers
//===----------------------------------------------------------------------===//

Value ShardRewriter::slice(Value tensor, unsigned dim, Value offset,
                           Value size) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
  offsets[dim] = offset;
  sizes[dim] = size;
  return tensor::ExtractSliceOp::create(builder, tensor, offsets, sizes,
                                        strides);
}

Value ShardRewriter::mapSegments(
    Value tensor, const Shard &rows, Field field, RankedTensorType type,
    function_ref<Value(Value, const Split &, Type)> convert) {
  if (rows.segments.size() == 1)
    return convert(tensor, getSplit(rows.segments.front()), type);
  SmallVector<Value> pieces;
  for (auto [number, segment] : llvm::enumerate(rows.segments)) {
    const Split &split = getSplit(segment);
    Value offset = sum(ArrayRef(rows.segments).take_front(number), field);
    Value piece = slice(tensor, rows.dim, offset, split.*field);
    pieces.push_back(segment.isWhole
                         ? piece
                         : convert(piece, split, makeDynamic(type, rows.dim)));
  }
  return builder.createOrFold<tensor::CastOp>(
      type, tensor::ConcatOp::create(builder, rows.dim, pieces));
}

Value ShardRewriter::gather(Value piece, unsigned dim, const Split &split,
                            Type type) {
  if (!split.unit) {
    Value all =
        AllGatherOp::create(builder, type, piece, group, dim, split.lengths);
    return split.balanced ? split.balanced->restoreOrder(builder, all, dim)
                          : all;
  }
  // The units get a dimension of their own meanwhile.
  piece = builder.createOrFold<tensor::CastOp>(makeDynamic(type, dim), piece);
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), piece);
  SmallVector<ReassociationIndices> groups(sizes.size());
  for (unsigned i = 0; i <= sizes.size(); ++i)
    groups[i > dim ? i - 1 : i].push_back(i);
  sizes[dim] = LengthOp::create(builder, split.lengths, group).getResult();
  sizes.insert(sizes.begin() + dim + 1, getAsOpFoldResult(split.unit));
  auto ofUnits = cast<RankedTensorType>(type).clone(
      ArrayRef(decomposeMixedValues(sizes).first));
  Value units =
      tensor::ExpandShapeOp::create(builder, ofUnits, piece, groups, sizes);
  Value all =
      AllGatherOp::create(builder, ofUnits, units, group, dim, split.lengths);
  return builder.createOrFold<tensor::CastOp>(
      type, tensor::CollapseShapeOp::create(builder, all, groups));
}

Value ShardRewriter::take(Value whole, unsigned dim, const Split &split,
                          Type type) {
  if (split.balanced)
    return split.balanced->takeShard(builder, whole, dim);
  if (split.unit)
    return builder.createOrFold<tensor::CastOp>(
        type, slice(whole, dim, split.offset, split.share));
  return SplitOp::create(builder, type, whole, group, dim, split.lengths);
}

Value ShardRewriter::takeUnlessOne(Value whole, const Shard &rows) {
  const Split &split = getSplit(rows.segments.front());
  Value size = tensor::DimOp::create(builder, whole, rows.dim);
  Value isOne =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, size,
                            arith::ConstantIndexOp::create(builder, 1));
  auto choose = [&](Value ifOne, Value otherwise) -> Value {
    return arith::SelectOp::create(builder, isOne, ifOne, otherwise);
  };
  requireLength(choose(split.total, size), rows);
  return slice(whole, rows.dim, choose(sum({}, &Split::share), split.offset),
               choose(size, split.share));
}

Value ShardRewriter::getWhole(Value value) {
  Placement rows = sharding.get(value);
  if (!rows)
    return value;
  if (Value known = gathers.lookup(value))
    return known;
  builder.setInsertionPointAfterValue(value);
  builder.setLoc(value.getLoc());
  return gathers[value] =
             mapSegments(value, *rows, &Split::share, wholeTypes.at(value),
                         [&](Value piece, const Split &split, Type type) {
                           return gather(piece, rows->dim, split, type);
                         });
}

void ShardRewriter::moveAfter(Value value) {
  if (isa<BlockArgument>(value) && value.getParentBlock() == &entry.front())
    builder.restoreInsertionPoint(lengths.getBuilder().saveInsertionPoint());
  else
    builder.setInsertionPointAfterValue(value);
}

Value ShardRewriter::getShard(Value whole, const Shard &rows, OpOperand &use) {
  for (auto &[known, shard] : shards[whole])
    if (known == rows)
      return shard;
  bool isInPlace = sharding.mustSplitInPlace(use);
  if (isInPlace)
    builder.setInsertionPoint(use.getOwner());
  else
    moveAfter(whole);
  builder.setLoc(use.getOwner()->getLoc());
  if (rows.mayBeOne)
    return takeUnlessOne(whole, rows);
  // One split checks that by itself.
  if (rows.segments.size() > 1 || rows.segments.front().unit ||
      sharding.isBalanced(rows.segments.front()))
    requireLength(builder.createOrFold<tensor::DimOp>(whole, rows.dim), rows);
  Value shard = mapSegments(whole, rows, &Split::total,
                            getShardType(whole.getType(), rows),
                            [&](Value piece, const Split &split, Type type) {
                              return take(piece, rows.dim, split, type);
                            });
  if (!isInPlace)
    shards[whole].emplace_back(rows, shard);
  return shard;
}

void ShardRewriter::redirect(OpOperand &use) {
  Placement given = sharding.get(use.get());
  Placement wanted = sharding.getWanted(use);
  if (given == wanted)
    return;
  if (Placements::readsSize(use)) {
    auto size = cast<tensor::DimOp>(use.getOwner());
    builder.setInsertionPoint(size);
    if (size.getConstantIndex() == given->dim)
      size.replaceAllUsesWith(sum(given->segments, &Split::total));
    return;
  }
  Value whole = getWhole(use.get());
  use.set(wanted ? getShard(whole, *wanted, use) : whole);
}

//===----------------------------------------------------------------------===//
// Ops that name a size or a position
//===----------------------------------------------------------------------===//

/// `tensor` has the type of a shard already.
OpFoldResult ShardRewriter::getShare(Value tensor, const Shard &rows) {
  int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(rows.dim);
  if (ShapedType::isStatic(size))
    return builder.getIndexAttr(size);
  return sum(rows.segments, &Split::share);
}

/// Returns the offsets and the sizes. `dim` is split in the larger tensor, and
/// `part` is the smaller one.
template <typename SliceOp>
std::array<SmallVector<OpFoldResult>, 2>
ShardRewriter::localizeSlice(SliceOp op, unsigned dim, Value part,
                             const Placement &taken) {
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets(),
                            sizes = op.getMixedSizes();
  Segments skipped = sharding.getSkipped(op);
  offsets[dim] = skipped.empty() ? OpFoldResult(builder.getIndexAttr(0))
                                 : sum(skipped, &Split::share);
  if (taken)
    sizes[dim] = getShare(part, *taken);
  return {offsets, sizes};
}

void ShardRewriter::offsetIndices(linalg::LinalgOp op, AffineExpr loop,
                                  const Segments &segments) {
  op.getBlock()->walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::LinalgOp>() != op ||
        builder.getAffineDimExpr(index.getDim()) != loop)
      return;
    auto uses = llvm::to_vector(llvm::make_pointer_range(index->getUses()));
    builder.setInsertionPointAfter(index);
    Value position;
    for (auto [number, segment] : llvm::enumerate(segments)) {
      ArrayRef<Segment> before = ArrayRef(segments).take_front(number);
      Value inSegment =
          arith::SubIOp::create(builder, index, sum(before, &Split::share));
      const Split &split = getSplit(segment);
      Value here =
          split.balanced
              ? split.balanced->getPosition(builder, inSegment)
              : arith::AddIOp::create(builder, split.offset, inSegment);
      here = arith::AddIOp::create(builder, sum(before, &Split::total), here);
      if (position) {
        Value isHere = arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                                             inSegment, sum({}, &Split::share));
        here = arith::SelectOp::create(builder, isHere, here, position);
      }
      position = here;
    }
    for (OpOperand *use : uses)
      use->set(position);
  });
}

/// The operands of `op` are sharded already.
void ShardRewriter::localize(Operation *op) {
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  Value result = op->getResult(0);
  Placement rows = sharding.get(result);
  auto type = cast<RankedTensorType>(result.getType());
  auto localizeSizes = [&](SmallVector<OpFoldResult> sizes) {
    requireLength(getValueOrCreateConstantIndexOp(builder, builder.getLoc(),
                                                  sizes[rows->dim]),
                  *rows);
    sizes[rows->dim] = getShare(result, *rows);
    return sizes;
  };
  auto replaceWith = [&](Value value) {
    result.replaceAllUsesWith(value);
    op->erase();
  };
  TypeSwitch<Operation *>(op)
      .Case([&](linalg::LinalgOp it) {
        for (OpOperand &use : op->getOpOperands())
          if (Placement given = sharding.getWanted(use))
            return offsetIndices(
                it, it.getMatchingIndexingMap(&use).getResult(given->dim),
                given->segments);
      })
      .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto it) {
        auto sizes = localizeSizes(getMixedValues(
            wholeTypes.at(result).getShape(), it.getDynamicSizes(), builder));
        it.getDynamicSizesMutable().assign(decomposeMixedValues(sizes).second);
      })
      .Case([&](tensor::ExpandShapeOp it) {
        replaceWith(tensor::ExpandShapeOp::create(
            builder, type, it.getSrc(), it.getReassociationIndices(),
            localizeSizes(it.getMixedOutputShape())));
      })
      .Case([&](tensor::ExtractSliceOp it) {
        auto [offsets, sizes] = localizeSlice(
            it, sharding.getWanted(it.getSourceMutable())->dim, result, rows);
        replaceWith(tensor::ExtractSliceOp::create(
            builder, type, it.getSource(), offsets, sizes,
            it.getMixedStrides()));
      })
      .Case([&](tensor::InsertSliceOp it) {
        auto [offsets, sizes] =
            localizeSlice(it, rows->dim, it.getSource(),
                          sharding.getWanted(it.getSourceMutable()));
        replaceWith(tensor::InsertSliceOp::create(builder, it.getSource(),
                                                  it.getDest(), offsets, sizes,
                                                  it.getMixedStrides()));
      })
      .Case([&](AllReduceOp it) {
        if (sharding.getWanted(it.getInputMutable()))
          return;
        replaceWith(mapSegments(
            it.getInput(), *rows, &Split::total, type,
            [&](Value piece, const Split &split, Type own) -> Value {
              return ReduceScatterOp::create(builder, own, piece, group,
                                             rows->dim, split.lengths);
            }));
      });
}

//===----------------------------------------------------------------------===//
// Attention
//===----------------------------------------------------------------------===//

/// Returns the positions of all ranks' rows, in the order of the ranks.
Value ShardRewriter::gatherPositions(const Segments &segments) {
  for (auto &[known, positions] : gatheredPositions)
    if (known == segments)
      return positions;
  builder.restoreInsertionPoint(lengths.getBuilder().saveInsertionPoint());
  Value share = sum(segments, &Split::share);
  Value empty = tensor::EmptyOp::create(builder, OpFoldResult(share),
                                        builder.getI64Type());
  auto own = linalg::GenericOp::create(
      builder, empty.getType(), ValueRange(), empty,
      builder.getDimIdentityMap(), utils::IteratorType::parallel,
      [&](OpBuilder &, Location, ValueRange) {
        Value row = linalg::IndexOp::create(builder, 0);
        linalg::YieldOp::create(builder, arith::IndexCastOp::create(
                                             builder, builder.getI64Type(), row)
                                             .getResult());
      });
  Value all =
      AllGatherOp::create(builder, empty.getType(), own.getResult(0), group, 0,
                          GatherLengthsOp::create(builder, share, group));
  offsetIndices(own, builder.getAffineDimExpr(0), segments);
  return gatheredPositions.emplace_back(segments, all).second;
}

/// The attention takes the ranks' rows one after the other, which for joined
/// rows is not their order in the sequence.
Value ShardRewriter::reorderBias(Value bias, const Segments &queries,
                                 const Segments &keys) {
  bool hasQueries = cast<ShapedType>(bias.getType()).getDimSize(2) != 1;
  Value ofQueries = hasQueries ? gatherPositions(queries) : nullptr;
  Value ofKeys = gatherPositions(keys);
  Value &reordered = reorderedBiases[{bias, ofQueries, ofKeys}];
  if (reordered)
    return reordered;
  moveAfter(bias);
  CheckBuilder checks(anchor);
  checks.restoreInsertionPoint(builder.saveInsertionPoint());
  checks.setLoc(builder.getLoc());
  checks.checkEqual(checks.getDim(bias, 3), sum(keys, &Split::total),
                    "the bias is for {} keys, but there are {}");
  Value empty = tensor::EmptyOp::create(
      builder, tensor::getMixedSizes(builder, builder.getLoc(), bias),
      getElementTypeOrSelf(bias));
  auto map = linalg::GenericOp::create(
      builder, empty.getType(), ValueRange(), empty,
      builder.getMultiDimIdentityMap(4),
      SmallVector<utils::IteratorType>(4, utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange) {
        SmallVector<Value> indices;
        for (Value positions : {Value(), Value(), ofQueries, ofKeys}) {
          Value index = linalg::IndexOp::create(builder, indices.size());
          indices.push_back(positions ? arith::IndexCastOp::create(
                                            builder, builder.getIndexType(),
                                            tensor::ExtractOp::create(
                                                builder, positions, index))
                                      : index);
        }
        linalg::YieldOp::create(
            builder,
            tensor::ExtractOp::create(builder, bias, indices).getResult());
      });
  return reordered = map.getResult(0);
}

/// The operands of `op` are sharded already, and its keys are split.
void ShardRewriter::parallelizeAttention(AttentionOp op) {
  Placement queries = sharding.getWanted(op.getQueryMutable());
  Segments keys = sharding.getWanted(op.getKeyMutable())->segments;
  AttentionMasks masks = op.getNamedMasks();
  bool isJoined = queries && (queries->segments.size() > 1 || keys.size() > 1);
  builder.setLoc(op.getLoc());
  if (masks.bias && isJoined)
    masks.bias = reorderBias(masks.bias, queries->segments, keys);

  builder.setInsertionPoint(op);
  std::array<Value, 3> operands{op.getQuery(), op.getKey(), op.getValue()};
  auto clause = [](AxesAttr axes) {
    return axes.getNames().empty() ? nullptr : axes;
  };
  bool isBalanced =
      op.dependsOnPositions() && !isJoined && sharding.isBalanced(keys.front());
  op.replaceAllUsesWith(
      queries ? createLike<ParallelAttentionOp>(
                    builder, op, op.getType(), operands, masks, isBalanced,
                    clause(over.ulysses), clause(over.ring))
                    .getResult()
              : createLike<MergedAttentionOp>(builder, op, op.getType(),
                                              operands, masks,
                                              /*balanced=*/false, group)
                    .getResult());
  op.erase();
}

void ShardRewriter::run() {
  SmallVector<OpOperand *> uses;
  SmallVector<Value> values;
  SmallVector<Operation *> sharded;
  SmallVector<AttentionOp> attentions;
  entry.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::append_range(uses, llvm::make_pointer_range(op->getOpOperands()));
    llvm::append_range(values, op->getResults());
    if (auto loop = dyn_cast<scf::ForOp>(op))
      llvm::append_range(values, loop.getRegionIterArgs());
    else if (auto attention = dyn_cast<AttentionOp>(op))
      attentions.push_back(attention);
    else if (op->getNumResults() != 0 && sharding.isPlaced(op) &&
             !isa<scf::IfOp>(op))
      sharded.push_back(op);
  });
  for (OpOperand *use : uses)
    if (Placement rows = sharding.getWanted(*use))
      prepare(rows->segments);
  for (Operation *op : sharded)
    prepare(sharding.getSkipped(op));
  for (Value value : values) {
    if (Placement rows = sharding.get(value)) {
      prepare(rows->segments);
      wholeTypes[value] = cast<RankedTensorType>(value.getType());
      value.setType(getShardType(value.getType(), *rows));
    }
  }
  for (OpOperand *use : uses)
    redirect(*use);
  for (Operation *op : sharded)
    localize(op);
  for (AttentionOp op : attentions)
    if (over.ring && sharding.getWanted(op.getKeyMutable()))
      parallelizeAttention(op);
  anchor->erase();
}

void seqpar::rewriteSharded(func::FuncOp entry, const Placements &placements,
                            const SplitGroup &group) {
  ShardRewriter(entry, placements, group).run();
}
