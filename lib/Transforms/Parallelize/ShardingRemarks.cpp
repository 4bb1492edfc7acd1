//===- ShardingRemarks.cpp - Why something is not split -------------------===//

#include "ShardingRemarks.h"

#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/InliningUtils.h"
#include "mlir/Transforms/RegionUtils.h"
#include "seqpar/Analysis/ForeignOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

static bool reducesOver(linalg::LinalgOp op, OpOperand &use, unsigned dim) {
  AffineExpr index = op.getMatchingIndexingMap(&use).getResult(dim);
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  return llvm::any_of(
      reduced, [&](unsigned loop) { return index.isFunctionOfDim(loop); });
}

/// What the owner of `use` does with its dimension `dim`, if that is known.
static StringRef describeUse(OpOperand &use, unsigned dim) {
  return TypeSwitch<Operation *, StringRef>(use.getOwner())
      .Case([&](linalg::LinalgOp op) {
        return reducesOver(op, use, dim) ? "it reduces over the rows"
                                         : "it reads other rows than its own";
      })
      .Case<tensor::ExtractOp, tensor::GatherOp>(
          [](auto) { return "it picks rows by their index"; })
      .Case<tensor::InsertOp, tensor::ScatterOp>(
          [](auto) { return "it writes rows by their index"; })
      .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>(
          [](auto) { return "it cuts the rows at a place of its own"; })
      .Case<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
          [](auto) { return "it reshapes the dimension of the rows"; })
      .Case<tensor::ConcatOp, tensor::PadOp>(
          [](auto) { return "it adds rows"; })
      .Case([](AttentionOp) { return "it needs its rows in another order"; })
      .Default([](Operation *) { return ""; });
}

/// The attentions that count, and the ops that they depend on. An op counts as
/// one with all in its regions. A gather for any other op is one of a result.
static DenseSet<Operation *>
findLeadingToAttention(func::FuncOp entry,
                       function_ref<bool(AttentionOp)> counts) {
  DenseSet<Operation *> leading;
  for (Operation &outer : llvm::reverse(entry.front())) {
    auto findCounted = [&](AttentionOp op) {
      return WalkResult(failure(counts(op)));
    };
    if (!leading.contains(&outer) && !outer.walk(findCounted).wasInterrupted())
      continue;
    outer.walk([&](Operation *op) {
      leading.insert(op);
      for (OpOperand &use : op->getOpOperands())
        if (!Sharding::readsSize(use))
          leading.insert(use.get().getDefiningOp());
    });
  }
  return leading;
}

static DenseSet<Operation *> findLeadingToSharded(func::FuncOp entry,
                                                  const Placements &sharding) {
  return findLeadingToAttention(
      entry, [&](AttentionOp op) { return sharding.isSharded(op); });
}

/// `what` is in the singular. A gather of a value that `isMeant` gets none.
static void remarkOnGathers(func::FuncOp entry, const Placements &sharding,
                            StringRef what,
                            function_ref<bool(Value)> isMeant = nullptr) {
  DenseSet<Operation *> leading = findLeadingToSharded(entry, sharding);
  DenseSet<Value> explained;
  entry.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    bool isBeforeAttention = leading.contains(op);
    for (OpOperand &use : op->getOpOperands()) {
      Placement rows = sharding.get(use.get());
      if (!rows || rows == sharding.getWanted(use) || Sharding::readsSize(use))
        continue;
      bool isInLoop =
          use.get().getParentRegion()->getParentOfType<LoopLikeOpInterface>() !=
          nullptr;
      // Nothing says that another dialect's op needs its gather.
      auto covers = [&](const Factor &factor) {
        return factor.operands[use.getOperandNumber()] ==
               static_cast<int>(rows->dim);
      };
      bool isUnknown = isForeign(op) &&
                       llvm::none_of(getFactors(op, sharding.frame), covers);
      if ((!isInLoop && !isBeforeAttention && !isUnknown) ||
          (isMeant && isMeant(use.get())) ||
          (!explained.insert(use.get()).second && !isUnknown))
        continue;
      StringRef detail = what == "row" ? describeUse(use, rows->dim) : "";
      emitRemark(op->getLoc())
          << "the " << what << "s are gathered "
          << (isInLoop            ? "inside the loop"
              : isBeforeAttention ? "between attentions"
                                  : "early")
          << ", since '" << op->getName() << "' is not known to treat each "
          << what << " on its own" << (detail.empty() ? "" : ": ") << detail;
      if (isUnknown)
        break;
    }
  });
}

static DenseSet<Operation *> findLeadingToMissed(func::FuncOp entry,
                                                 const RowSharding &sharding) {
  auto getRows = [](AttentionOp op) {
    return cast<ShapedType>(op.getQuery().getType())
        .getDimSize(AttentionDims(op.getLayout()).rows);
  };
  SmallVector<int64_t> lengths;
  entry.walk([&](AttentionOp op) {
    if (sharding.isSharded(op) && ShapedType::isStatic(getRows(op)))
      lengths.push_back(getRows(op));
  });
  return findLeadingToAttention(entry, [&](AttentionOp op) {
    return !sharding.isSharded(op) && llvm::is_contained(lengths, getRows(op));
  });
}

/// For ops that get the sequence on its way to an attention, and lose it or
/// keep it whole. Those of other dialects are suspects. So are all before an
/// attention that is whole though it is as long as a sharded one, and, without
/// a sharded attention, all that get the sequence whole.
static void remarkOnLostRows(func::FuncOp entry, const RowSharding &sharding,
                             bool isAnySharded) {
  auto hasSequence = [&](Value it) { return sharding.hasSequence(it); };
  DenseSet<Operation *> leading =
      findLeadingToAttention(entry, [](auto) { return true; });
  DenseSet<Operation *> beforeMissed = findLeadingToMissed(entry, sharding);
  entry.walk([&](Operation *op) {
    SetVector<Value> given(op->operand_begin(), op->operand_end());
    if (isa<linalg::LinalgOp>(op))
      getUsedValuesDefinedAbove(op->getRegions(), given);
    if (!leading.contains(op) || isa<AttentionOp>(op) ||
        llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
        llvm::none_of(given, hasSequence))
      return;
    bool getsWhole = llvm::none_of(
        given, [&](Value it) { return sharding.get(it).has_value(); });
    bool isLost = llvm::none_of(op->getResults(), hasSequence);
    if (isLost && (isForeign(op) || beforeMissed.contains(op) ||
                   (getsWhole && !isAnySharded)))
      emitRemark(op->getLoc())
          << "the sequence is not followed past '" << op->getName()
          << "', since no dimension of its result is known to be the rows";
    else if (getsWhole && isForeign(op) &&
             getFactors(op, sharding.frame).empty())
      emitRemark(op->getLoc())
          << "every rank computes all rows of '" << op->getName()
          << "', since it is not known to treat each row on its own";
  });
}

/// MLIR inlines a function only if the dialects of all its ops allow it.
static void remarkOnCalls(func::FuncOp entry, const RowSharding &sharding) {
  SymbolTableCollection symbols;
  entry.walk([&](func::CallOp call) {
    if (llvm::none_of(call.getOperands(),
                      [&](Value it) { return sharding.hasSequence(it); }))
      return;
    symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr())
        ->walk([&](Operation *op) {
          if (!isForeign(op) ||
              isa_and_present<DialectInlinerInterface>(op->getDialect()))
            return WalkResult::advance();
          emitRemark(call.getLoc())
              << "every rank computes all rows of this call, which cannot be "
                 "inlined, since the dialect of '"
              << op->getName() << "' has no DialectInlinerInterface";
          return WalkResult::interrupt();
        });
  });
}

void seqpar::remarkOnRows(func::FuncOp entry, const RowSharding &sharding,
                          bool isOnlyAxis) {
  bool hasSequence = false;
  entry.walk([&](AttentionOp op) {
    bool isSharded = sharding.isSharded(op);
    hasSequence |= isSharded || sharding.isOverSequence(op);
    if (!isSharded && sharding.isOverSequence(op))
      emitRemark(op.getLoc())
          << "every rank computes all of this attention, since the number of "
             "its rows does not follow from the sizes of the arguments";
  });
  if (!hasSequence)
    emitRemark(entry.getLoc()) << "'" << entry.getName()
                               << "' has no attention over its sequence, so "
                                  "every rank computes all "
                               << (isOnlyAxis ? "of it" : "of its rows");
  remarkOnCalls(entry, sharding);
  remarkOnLostRows(entry, sharding, hasSequence);
  remarkOnGathers(entry, sharding, "row");
}

void seqpar::remarkOnUnusedAxis(func::FuncOp entry, StringRef axis,
                                const Twine &reason) {
  emitRemark(entry.getLoc())
      << "the axis '" << axis << "' is not used, since " << reason;
}

void seqpar::remarkOnBatch(func::FuncOp entry, const BatchSharding &sharding) {
  SmallVector<AttentionOp> whole;
  bool isUsed = false;
  entry.walk([&](AttentionOp op) {
    isUsed |= sharding.isSharded(op);
    if (!sharding.isSharded(op))
      whole.push_back(op);
  });
  if (!isUsed)
    return remarkOnUnusedAxis(entry, "batch",
                              whole.empty()
                                  ? Twine("there is no attention")
                                  : "no attention's samples can be split: " +
                                        sharding.getObstacle(whole.front()));
  for (AttentionOp op : whole)
    emitRemark(op.getLoc())
        << "every rank along 'batch' computes all samples of this attention, "
           "since "
        << sharding.getObstacle(op);
  remarkOnGathers(entry, sharding, "sample");
}

void seqpar::remarkOnChannels(func::FuncOp entry,
                              const ChannelSharding &sharding,
                              std::optional<int64_t> ranks) {
  entry.walk([&](AttentionOp op) {
    Placement heads = sharding.get(op);
    if (!heads) {
      emitRemark(op.getLoc())
          << "every rank along 'tp' computes all heads of this attention, "
             "since "
          << sharding.getObstacle(op);
      return;
    }
    int64_t busy = 0;
    for (const Segment &segment : heads->segments)
      busy = std::max(busy, segment.count->constant);
    if (busy < ranks)
      emitRemark(op.getLoc())
          << "only " << busy << " of the " << *ranks
          << " ranks along 'tp' get heads of this attention";
  });
  DenseSet<Operation *> leading = findLeadingToSharded(entry, sharding);
  for (Operation *product : sharding.getWholeWeights())
    if (leading.contains(product) ||
        product->getParentOfType<LoopLikeOpInterface>())
      emitRemark(product->getLoc())
          << "every rank along 'tp' holds all of this product's weight, since "
             "an op next to it is not known to treat each channel on its own";
  auto findSplit = [&](Operation *op) {
    return WalkResult(failure(sharding.isSharded(op)));
  };
  if (!entry.walk(findSplit).wasInterrupted())
    remarkOnUnusedAxis(entry, "tp",
                       "no heads, channels or weights can be split");
  remarkOnGathers(entry, sharding, "channel", [&](Value value) {
    return sharding.isForWeight(value.getDefiningOp());
  });
}
