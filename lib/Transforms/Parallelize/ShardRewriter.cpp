//===- ShardRewriter.cpp - Carrying out a sharding ------------------------===//

#include "ShardRewriter.h"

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
  };
  using Field = Value Split::*;

  void prepare(const Placement &rows);
  Value sum(ArrayRef<LengthExpr> segments, Field field);
  void requireLength(Value length, const Rows &rows);

  void redirect(OpOperand &use);
  Value getWhole(Value value);
  Value getShard(Value whole, const Rows &rows, OpOperand &use);
  /// Cuts `tensor` into its segments by `field`, and joins what `convert` makes
  /// of them.
  Value mapSegments(Value tensor, const Rows &rows, Field field,
                    RankedTensorType type,
                    function_ref<Value(Value, Value, Type)> convert);

  void localize(Operation *op, const Rows &rows);
  void offsetIndices(linalg::LinalgOp op, const Rows &rows);
  OpFoldResult localizeSize(OpFoldResult size, const Rows &rows);

  func::FuncOp entry;
  const Sharding &sharding;
  AxesAttr ring, ulysses, group;
  ImplicitLocOpBuilder builder;
  ExprEmitter lengths;
  DenseMap<LengthExpr, Split> splits;
  DenseMap<Value, RankedTensorType> wholeTypes;
  DenseMap<Value, Value> gathers;
  DenseMap<Value, SmallVector<std::pair<Rows, Value>, 1>> shards;
};
} // namespace

ShardRewriter::ShardRewriter(func::FuncOp entry, const Sharding &sharding,
                             AxesAttr ring, AxesAttr ulysses)
    : entry(entry), sharding(sharding), ring(ring), ulysses(ulysses),
      group(AxesAttr::get(entry.getContext(),
                          llvm::to_vector(llvm::concat<const StringAttr>(
                              ring.getNames(), ulysses.getNames())))),
      builder(entry.getLoc(), entry.getContext()),
      lengths(OpBuilder(&entry.front().front()), entry.getLoc(),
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
    function_ref<Value(Value, Value, Type)> convert) {
  if (rows.segments.size() == 1)
    return convert(tensor, splits.at(rows.segments.front()).lengths, type);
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
    pieces.push_back(convert(piece, splits.at(segment).lengths,
                             makeDynamic(type, rows.dim)));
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
                         [&](Value piece, Value list, Type type) -> Value {
                           return AllGatherOp::create(builder, type, piece,
                                                      group, rows->dim, list);
                         });
}

Value ShardRewriter::getShard(Value whole, const Rows &rows, OpOperand &use) {
  for (auto &[known, shard] : shards[whole])
    if (known == rows)
      return shard;
  bool isInPlace = sharding.mustSplitInPlace(use);
  if (isInPlace)
    builder.setInsertionPoint(use.getOwner());
  else if (isa<BlockArgument>(whole) &&
           whole.getParentBlock() == &entry.front())
    builder.restoreInsertionPoint(lengths.getBuilder().saveInsertionPoint());
  else
    builder.setInsertionPointAfterValue(whole);
  builder.setLoc(use.getOwner()->getLoc());
  // One split checks that by itself.
  if (rows.segments.size() > 1)
    requireLength(tensor::DimOp::create(builder, whole, rows.dim), rows);
  Value shard = mapSegments(
      whole, rows, &Split::total, makeDynamic(whole.getType(), rows.dim),
      [&](Value piece, Value list, Type type) -> Value {
        return SplitOp::create(builder, type, piece, group, rows.dim, list);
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
      Value first = arith::AddIOp::create(builder, sum(before, &Split::total),
                                          splits.at(segment).offset);
      Value here = arith::AddIOp::create(builder, first, inSegment);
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
        offsets[source.dim] =
            sharding.getSkippedSegments(it) == 0
                ? OpFoldResult(builder.getIndexAttr(0))
                : sum(ArrayRef(source.segments)
                          .take_front(sharding.getSkippedSegments(it)),
                      &Split::share);
        sizes[source.dim] = sum(rows.segments, &Split::share);
        replaceWith(tensor::ExtractSliceOp::create(
            builder, type, it.getSource(), offsets, sizes,
            it.getMixedStrides()));
      })
      .Case([&](tensor::InsertSliceOp it) {
        SmallVector<OpFoldResult> sizes = it.getMixedSizes();
        sizes[rows.dim] = sum(rows.segments, &Split::share);
        replaceWith(tensor::InsertSliceOp::create(
            builder, it.getSource(), it.getDest(), it.getMixedOffsets(), sizes,
            it.getMixedStrides()));
      })
      .Case([&](AttentionOp it) {
        if (!sharding.getWanted(it.getKeyMutable()))
          return;
        auto clause = [](AxesAttr axes) {
          return axes.getNames().empty() ? nullptr : axes;
        };
        replaceWith(ParallelAttentionOp::create(
            builder, type, it.getLayout(), it.getQuery(), it.getKey(),
            it.getValue(), it.getDocuments(), it.getKeyMask(), it.getCausal(),
            it.getScaleAttr(), clause(ulysses), clause(ring)));
      });
}

void ShardRewriter::run() {
  SmallVector<OpOperand *> uses;
  SmallVector<Value> values;
  SmallVector<std::pair<Operation *, Rows>> sharded;
  entry.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::append_range(uses, llvm::make_pointer_range(op->getOpOperands()));
    llvm::append_range(values, op->getResults());
    if (auto loop = dyn_cast<scf::ForOp>(op))
      llvm::append_range(values, loop.getRegionIterArgs());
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
}

void seqpar::rewriteSharded(func::FuncOp entry, const Sharding &sharding,
                            AxesAttr ring, AxesAttr ulysses) {
  ShardRewriter(entry, sharding, ring, ulysses).run();
}
