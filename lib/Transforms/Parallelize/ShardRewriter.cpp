//===- ShardRewriter.cpp - Carrying out a sharding ------------------------===//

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
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

namespace {
class ShardRewriter {
public:
  ShardRewriter(func::FuncOp entry, const Sharding &sharding, AxesAttr ring,
                AxesAttr ulysses);

  void run();

private:
  /// One segment: its length, its split, and this rank's share and first row.
  struct Split {
    Value total, lengths, share, offset;
    std::optional<BalancedRows> balanced;
  };
  using Field = Value Split::*;

  void prepare(const Placement &rows);
  Value sum(ArrayRef<LengthExpr> segments, Field field);
  void requireLength(Value length, const Rows &rows);

  void redirect(OpOperand &use);
  /// Moves the builder to where `value` and all splits are known.
  void moveAfter(Value value);
  Value getWhole(Value value);
  Value getShard(Value whole, const Rows &rows, OpOperand &use);
  /// Cuts `tensor` into its segments by `field`, and joins what `convert` makes
  /// of them.
  Value mapSegments(Value tensor, const Rows &rows, Field field,
                    RankedTensorType type,
                    function_ref<Value(Value, const Split &, Type)> convert);

  void localize(Operation *op, const Rows &rows);
  void offsetIndices(linalg::LinalgOp op, const Rows &rows);
  OpFoldResult localizeSize(OpFoldResult size, const Rows &rows);
  OpFoldResult localizeOffset(Operation *slice, const Rows &whole);

  Value gatherPositions(const Segments &segments);
  Value reorderBias(Value bias, const Segments &queries, const Segments &keys);
  void parallelizeAttention(AttentionOp op);

  func::FuncOp entry;
  const Sharding &sharding;
  AxesAttr ring, ulysses, group;
  ImplicitLocOpBuilder builder;
  /// The lengths are built before it. An op of the entry might get replaced.
  Operation *anchor;
  ExprEmitter lengths;
  DenseMap<LengthExpr, Split> splits;
  DenseMap<Value, RankedTensorType> wholeTypes;
  DenseMap<Value, Value> gathers;
  DenseMap<Value, SmallVector<std::pair<Rows, Value>, 1>> shards;
  SmallVector<std::pair<Segments, Value>> gatheredPositions;
  DenseMap<std::tuple<Value, Value, Value>, Value> reorderedBiases;
};
} // namespace

static Operation *makeAnchor(func::FuncOp entry) {
  auto builder = OpBuilder::atBlockBegin(&entry.front());
  return arith::ConstantIndexOp::create(builder, entry.getLoc(), 0);
}

ShardRewriter::ShardRewriter(func::FuncOp entry, const Sharding &sharding,
                             AxesAttr ring, AxesAttr ulysses)
    : entry(entry), sharding(sharding), ring(ring), ulysses(ulysses),
      group(AxesAttr::get(entry.getContext(),
                          llvm::to_vector(llvm::concat<const StringAttr>(
                              ring.getNames(), ulysses.getNames())))),
      builder(entry.getLoc(), entry.getContext()), anchor(makeAnchor(entry)),
      lengths(OpBuilder(anchor), entry.getLoc(),
              [](OpBuilder &at, LengthExpr expr) {
                return expr->kind == LengthNode::Leaf
                           ? readFact(at, expr->value, expr->slot)
                           : Value();
              }) {}

void ShardRewriter::prepare(const Placement &rows) {
  for (LengthExpr segment : rows ? rows->segments : Segments()) {
    auto [known, isNew] = splits.try_emplace(segment);
    if (!isNew)
      continue;
    Split &split = known->second;
    split.total = lengths.emit(segment);
    OpBuilder &at = lengths.getBuilder();
    split.lengths =
        SplitLengthsOp::create(at, entry.getLoc(), split.total, group);
    split.share = LengthOp::create(at, entry.getLoc(), split.lengths, group);
    split.offset = OffsetOp::create(at, entry.getLoc(), split.lengths, group);
    if (ImplicitLocOpBuilder here(entry.getLoc(), at);
        sharding.isBalanced(segment))
      split.balanced.emplace(here, ring, ulysses, split.total, split.offset,
                             split.share);
  }
}

Value ShardRewriter::sum(ArrayRef<LengthExpr> segments, Field field) {
  if (segments.empty())
    return arith::ConstantIndexOp::create(builder, 0);
  Value total = splits.at(segments.front()).*field;
  for (LengthExpr segment : segments.drop_front())
    total = arith::AddIOp::create(builder, total, splits.at(segment).*field);
  return total;
}

/// On one device, the op that joins these rows with others would have failed.
void ShardRewriter::requireLength(Value length, const Rows &rows) {
  Value isEqual = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq, length, sum(rows.segments, &Split::total));
  if (!matchPattern(isEqual, m_One()))
    cf::AssertOp::create(
        builder, isEqual,
        "sizes differ: the rows here are not as many as those of the sequence");
}

//===----------------------------------------------------------------------===//
// Splits and gathers
//===----------------------------------------------------------------------===//

Value ShardRewriter::mapSegments(
    Value tensor, const Rows &rows, Field field, RankedTensorType type,
    function_ref<Value(Value, const Split &, Type)> convert) {
  if (rows.segments.size() == 1)
    return convert(tensor, splits.at(rows.segments.front()), type);
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
  SmallVector<Value> pieces;
  for (auto [number, segment] : llvm::enumerate(rows.segments)) {
    offsets[rows.dim] = sum(ArrayRef(rows.segments).take_front(number), field);
    sizes[rows.dim] = splits.at(segment).*field;
    Value piece = tensor::ExtractSliceOp::create(builder, tensor, offsets,
                                                 sizes, strides);
    pieces.push_back(
        convert(piece, splits.at(segment), makeDynamic(type, rows.dim)));
  }
  return builder.createOrFold<tensor::CastOp>(
      type, tensor::ConcatOp::create(builder, rows.dim, pieces));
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
                           Value all =
                               AllGatherOp::create(builder, type, piece, group,
                                                   rows->dim, split.lengths);
                           return split.balanced ? split.balanced->restoreOrder(
                                                       builder, all, rows->dim)
                                                 : all;
                         });
}

void ShardRewriter::moveAfter(Value value) {
  if (isa<BlockArgument>(value) && value.getParentBlock() == &entry.front())
    builder.restoreInsertionPoint(lengths.getBuilder().saveInsertionPoint());
  else
    builder.setInsertionPointAfterValue(value);
}

Value ShardRewriter::getShard(Value whole, const Rows &rows, OpOperand &use) {
  for (auto &[known, shard] : shards[whole])
    if (known == rows)
      return shard;
  bool isInPlace = sharding.mustSplitInPlace(use);
  if (isInPlace)
    builder.setInsertionPoint(use.getOwner());
  else
    moveAfter(whole);
  builder.setLoc(use.getOwner()->getLoc());
  // One split checks that by itself.
  if (rows.segments.size() > 1 || sharding.isBalanced(rows.segments.front()))
    requireLength(tensor::DimOp::create(builder, whole, rows.dim), rows);
  Value shard = mapSegments(
      whole, rows, &Split::total, makeDynamic(whole.getType(), rows.dim),
      [&](Value piece, const Split &split, Type type) -> Value {
        if (split.balanced)
          return split.balanced->takeShard(builder, piece, rows.dim);
        return SplitOp::create(builder, type, piece, group, rows.dim,
                               split.lengths);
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
  if (Sharding::readsSize(use)) {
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

OpFoldResult ShardRewriter::localizeSize(OpFoldResult size, const Rows &rows) {
  requireLength(
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size), rows);
  return sum(rows.segments, &Split::share);
}

OpFoldResult ShardRewriter::localizeOffset(Operation *slice,
                                           const Rows &whole) {
  size_t skipped = sharding.getSkippedSegments(slice);
  if (skipped == 0)
    return builder.getIndexAttr(0);
  return sum(ArrayRef(whole.segments).take_front(skipped), &Split::share);
}

void ShardRewriter::offsetIndices(linalg::LinalgOp op, const Rows &rows) {
  AffineExpr loop =
      op.getIndexingMapMatchingResult(op->getResult(0)).getResult(rows.dim);
  op.getBlock()->walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::LinalgOp>() != op ||
        builder.getAffineDimExpr(index.getDim()) != loop)
      return;
    auto uses = llvm::to_vector(llvm::make_pointer_range(index->getUses()));
    builder.setInsertionPointAfter(index);
    Value position;
    for (auto [number, segment] : llvm::enumerate(rows.segments)) {
      ArrayRef<LengthExpr> before = ArrayRef(rows.segments).take_front(number);
      Value inSegment =
          arith::SubIOp::create(builder, index, sum(before, &Split::share));
      const Split &split = splits.at(segment);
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

/// The operands of `op` are sharded already, and `rows` are those of its
/// result.
void ShardRewriter::localize(Operation *op, const Rows &rows) {
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  auto getSizes = [&](ValueRange dynamic) {
    auto sizes = getMixedValues(wholeTypes.at(op->getResult(0)).getShape(),
                                dynamic, builder);
    sizes[rows.dim] = localizeSize(sizes[rows.dim], rows);
    return decomposeMixedValues(sizes).second;
  };
  auto replaceWith = [&](Value value) {
    op->getResult(0).replaceAllUsesWith(value);
    op->erase();
  };
  TypeSwitch<Operation *>(op)
      .Case([&](linalg::LinalgOp it) { offsetIndices(it, rows); })
      .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto it) {
        it.getDynamicSizesMutable().assign(getSizes(it.getDynamicSizes()));
      })
      .Case([&](tensor::ExpandShapeOp it) {
        SmallVector<OpFoldResult> sizes = it.getMixedOutputShape();
        sizes[rows.dim] = localizeSize(sizes[rows.dim], rows);
        replaceWith(tensor::ExpandShapeOp::create(
            builder, type, it.getSrc(), it.getReassociationIndices(), sizes));
      })
      .Case([&](tensor::ExtractSliceOp it) {
        Rows source = *sharding.getWanted(it.getSourceMutable());
        SmallVector<OpFoldResult> offsets = it.getMixedOffsets(),
                                  sizes = it.getMixedSizes();
        offsets[source.dim] = localizeOffset(it, source);
        sizes[source.dim] = sum(rows.segments, &Split::share);
        replaceWith(tensor::ExtractSliceOp::create(
            builder, type, it.getSource(), offsets, sizes,
            it.getMixedStrides()));
      })
      .Case([&](tensor::InsertSliceOp it) {
        SmallVector<OpFoldResult> offsets = it.getMixedOffsets(),
                                  sizes = it.getMixedSizes();
        offsets[rows.dim] = localizeOffset(it, rows);
        sizes[rows.dim] = sum(
            sharding.getWanted(it.getSourceMutable())->segments, &Split::share);
        replaceWith(tensor::InsertSliceOp::create(builder, it.getSource(),
                                                  it.getDest(), offsets, sizes,
                                                  it.getMixedStrides()));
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
  offsetIndices(own, {0, segments});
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
      queries ? createLike<ParallelAttentionOp>(builder, op, op.getType(),
                                                operands, masks, isBalanced,
                                                clause(ulysses), clause(ring))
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
  SmallVector<std::pair<Operation *, Rows>> sharded;
  SmallVector<AttentionOp> attentions;
  entry.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::append_range(uses, llvm::make_pointer_range(op->getOpOperands()));
    llvm::append_range(values, op->getResults());
    if (auto loop = dyn_cast<scf::ForOp>(op))
      llvm::append_range(values, loop.getRegionIterArgs());
    else if (auto attention = dyn_cast<AttentionOp>(op))
      attentions.push_back(attention);
    else if (op->getNumResults() != 0 && sharding.get(op->getResult(0)))
      sharded.emplace_back(op, *sharding.get(op->getResult(0)));
  });
  for (OpOperand *use : uses)
    prepare(sharding.getWanted(*use));
  for (Value value : values) {
    if (Placement rows = sharding.get(value)) {
      prepare(rows);
      wholeTypes[value] = cast<RankedTensorType>(value.getType());
      value.setType(makeDynamic(value.getType(), rows->dim));
    }
  }
  for (OpOperand *use : uses)
    redirect(*use);
  for (auto &[op, rows] : sharded)
    localize(op, rows);
  for (AttentionOp op : attentions)
    if (sharding.getWanted(op.getKeyMutable()))
      parallelizeAttention(op);
  anchor->erase();
}

void seqpar::rewriteSharded(func::FuncOp entry, const Sharding &sharding,
                            AxesAttr ring, AxesAttr ulysses) {
  ShardRewriter(entry, sharding, ring, ulysses).run();
}
