//===- ExpandAttention.cpp - Parallel attention, step by step -------------===//
//
// A rank has some rows of all heads, and attention needs all rows of one head.
// The steps are:
//
// 1. Gather how many queries and keys each rank has.
// 2. Trade rows for heads within the Ulysses group, by an all-to-all each for
//    query, key and value.
// 3. Attend: locally, or by `ring_attention` if other groups have rows too.
// 4. Trade the result's heads for rows.
//
// A rank must get the key heads that its query heads read. Unless the plain
// split is known to do that, they go by an exchange that may send one head to
// several ranks. Each attention gathers its own lengths, so this pass needs no
// analysis, and its result is right without hoisting.
//
//===----------------------------------------------------------------------===//

#include "Utils/Attention.h"
#include "Utils/CheckBuilder.h"
#include "Utils/Types.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_EXPANDATTENTIONPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

namespace {
class Expansion {
public:
  explicit Expansion(ParallelAttentionOp op)
      : op(op), dims(op.getLayout()), mesh(MeshAttr::lookup(op)),
        ulysses(op.getUlyssesGroup()), ring(op.getRingGroup()),
        // Run-time errors of the steps then name the op that the user wrote.
        builder(NameLoc::get(op->getName().getIdentifier(), op.getLoc()), op) {}

  Value build();

private:
  /// The rows of each rank in this rank's Ulysses group, and of each Ulysses
  /// group along the ring.
  struct Rows {
    Value ofUlysses;
    Value ofRing;
  };

  /// What one rank attends with, between the exchanges.
  struct Operands {
    Value query, key, value, keyMask;
    Value firstHead;
  };

  Rows gatherRows(Value tensor, StringRef what);
  Value regroup(Value list, AxesAttr summed, AxesAttr group);
  void checkEven(Value shares, bool areHeads, StringRef what);
  void checkAgainstKey();
  Operands tradeRowsForHeads(Value heads);
  Value attend(const Operands &operands, Type type);

  /// Whether the key heads, split on their own, go to the ranks that read them.
  bool doKeyHeadsSplitAlike();
  bool isAlone(AxesAttr group) const { return mesh.getGroupSize(group) == 1; }

  Value getDim(Value tensor, unsigned dim) {
    return builder.createOrFold<tensor::DimOp>(tensor, dim);
  }
  /// The type of `tensor` with all rows and some heads.
  RankedTensorType getTradedType(Value tensor) const {
    return makeDynamic(tensor.getType(), {dims.rows, dims.heads});
  }

  ParallelAttentionOp op;
  AttentionDims dims;
  MeshAttr mesh;
  AxesAttr ulysses;
  AxesAttr ring;
  ImplicitLocOpBuilder builder;
  Rows queryRows;
  Rows keyRows;
};
} // namespace

void Expansion::checkEven(Value shares, bool areHeads, StringRef what) {
  if (!getAlignment(op))
    return;
  CheckEvenOp::create(builder, shares,
                      cast<LengthsType>(shares.getType()).getGroup(), areHeads,
                      (what + " of " + op->getName().getStringRef() + " at " +
                       describeLocation(op.getLoc()))
                          .str());
}

Value Expansion::regroup(Value list, AxesAttr summed, AxesAttr group) {
  if (group == op.getGroup())
    return list;
  return RegroupLengthsOp::create(builder, LengthsType::get(group), list,
                                  summed);
}

/// One gather serves both groups, so rows that depend on data need one plan.
Expansion::Rows Expansion::gatherRows(Value tensor, StringRef what) {
  Value all = GatherLengthsOp::create(builder, getDim(tensor, dims.rows),
                                      op.getGroup());
  checkEven(all, /*areHeads=*/false, what);
  Rows rows;
  if (!isAlone(ulysses))
    rows.ofUlysses = regroup(all, AxesAttr::get(op.getContext(), {}), ulysses);
  // Only the op of a ring knows which heads of a table are this rank's.
  if (!isAlone(ring) || !doKeyHeadsSplitAlike() ||
      (!isAlone(ulysses) && op.getNamedMasks().hasTables()))
    rows.ofRing = regroup(all, ulysses, ring);
  return rows;
}

bool Expansion::doKeyHeadsSplitAlike() {
  if (isAlone(ulysses))
    return true;
  int64_t queryHeads = op.getQuery().getType().getDimSize(dims.heads);
  int64_t keyHeads = op.getKey().getType().getDimSize(dims.heads);
  if (ShapedType::isDynamic(queryHeads) || ShapedType::isDynamic(keyHeads))
    return false;
  std::optional<int64_t> ranks = mesh.getGroupSize(ulysses);
  return queryHeads == keyHeads || (ranks && keyHeads % *ranks == 0);
}

/// The exchanges would speak of lengths, and after them other numbers of heads
/// could look the same.
void Expansion::checkAgainstKey() {
  CheckBuilder checks(op);
  auto check = [&](unsigned keyDim, Value other, unsigned dim, StringRef what,
                   StringRef name) {
    Value ofKey = getDim(op.getKey(), keyDim);
    checks.checkEqual(ofKey, getDim(other, dim),
                      "the number of " + what +
                          " is {} for the key, but {} for the " + name);
  };
  check(dims.rows, op.getValue(), dims.rows, "rows", "value");
  check(dims.heads, op.getValue(), dims.heads, "heads", "value");
  if (op.getKeyMask())
    check(dims.rows, op.getKeyMask(), 1, "rows", "key mask");
}

Expansion::Operands Expansion::tradeRowsForHeads(Value heads) {
  auto trade = [&](Value tensor, Value cut, Value rows) -> Value {
    return AllToAllOp::create(builder, getTradedType(tensor), tensor, ulysses,
                              dims.heads, cut, dims.rows, rows);
  };
  Operands operands;
  operands.query = trade(op.getQuery(), heads, queryRows.ofUlysses);
  if (doKeyHeadsSplitAlike()) {
    Value keyHeads = SplitLengthsOp::create(
        builder, getDim(op.getKey(), dims.heads), ulysses);
    operands.key = trade(op.getKey(), keyHeads, keyRows.ofUlysses);
    operands.value = trade(op.getValue(), keyHeads, keyRows.ofUlysses);
  } else {
    auto tradeKeyHeads = [&](Value tensor) -> Value {
      return KeyHeadsAllToAllOp::create(builder, getTradedType(tensor), tensor,
                                        ulysses, dims.heads, heads, dims.rows,
                                        keyRows.ofUlysses);
    };
    operands.key = tradeKeyHeads(op.getKey());
    operands.value = tradeKeyHeads(op.getValue());
  }
  if (Value mask = op.getKeyMask())
    operands.keyMask =
        AllGatherOp::create(builder, makeDynamic(mask.getType(), 1), mask,
                            ulysses, 1, keyRows.ofUlysses);
  if (queryRows.ofRing)
    operands.firstHead = OffsetOp::create(builder, heads, ulysses);
  return operands;
}

Value Expansion::attend(const Operands &operands, Type type) {
  auto [query, key, value, keyMask, firstHead] = operands;
  AttentionMasks masks = op.getNamedMasks();
  masks.keyMask = keyMask;
  if (!queryRows.ofRing)
    return createLike<AttentionOp>(builder, op, type, {query, key, value},
                                   masks,
                                   /*balanced=*/false);
  if (!firstHead)
    firstHead = arith::ConstantIndexOp::create(builder, 0);
  Value queryHeads = getDim(op.getQuery(), dims.heads);
  Value keyHeads = getDim(op.getKey(), dims.heads);
  return createLike<RingAttentionOp>(
      builder, op, type, {query, key, value}, masks, op.getBalanced(), ring,
      queryRows.ofRing, keyRows.ofRing, firstHead, queryHeads, keyHeads);
}

Value Expansion::build() {
  // Even on one rank, so that the forward has the same plan on every mesh.
  queryRows = gatherRows(op.getQuery(), "the query rows");
  keyRows = gatherRows(op.getKey(), "the key rows");
  if (isAlone(ulysses))
    return attend(
        {op.getQuery(), op.getKey(), op.getValue(), op.getKeyMask(), {}},
        op.getType());

  Value heads = SplitLengthsOp::create(
      builder, getDim(op.getQuery(), dims.heads), ulysses);
  checkEven(heads, /*areHeads=*/true, "the heads");
  checkAgainstKey();
  Value result = attend(tradeRowsForHeads(heads), getTradedType(op));
  return AllToAllOp::create(builder, op.getType(), result, ulysses, dims.rows,
                            queryRows.ofUlysses, dims.heads, heads);
}

namespace {
struct ExpandAttention
    : seqpar::impl::ExpandAttentionPassBase<ExpandAttention> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk([](ParallelAttentionOp op) {
      op.replaceAllUsesWith(Expansion(op).build());
      op.erase();
    });

    auto stop = [](CheckEvenOp) { return WalkResult::interrupt(); };
    if (getAlignment(module) && !module.walk(stop).wasInterrupted())
      emitWarning(module.getLoc())
          << "'" << SeqparDialect::alignmentAttrName
          << "' has no effect on a module without seqpar.parallel_attention";
  }
};
} // namespace
