//===- BalancedRows.cpp - The order of rows that evens out a causal ring --===//
//
// Under a causal mask, late rows see more keys than early ones, so in the plain
// order the last member of a ring does the most work. Here each member has one
// run of rows from the front of the sequence and one from the back. With 8 rows
// and 2 members, the first has 0, 1, 6, 7 and the second 2, 3, 4, 5.
//
// Each rank keeps as many rows as it would have had, so no list of lengths
// changes. Only three things do: the split, the order after a gather, and the
// position of a row. All are computed at run time from the total.
//
//===----------------------------------------------------------------------===//

#include "BalancedRows.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

namespace {
struct IndexMath {
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(at, value);
  }
  Value add(Value a, Value b) { return arith::AddIOp::create(at, a, b); }
  Value subtract(Value a, Value b) { return arith::SubIOp::create(at, a, b); }
  Value multiply(Value a, Value b) { return arith::MulIOp::create(at, a, b); }
  Value divide(Value a, Value b) { return arith::DivUIOp::create(at, a, b); }
  Value min(Value a, Value b) { return arith::MinSIOp::create(at, a, b); }

  ImplicitLocOpBuilder &at;
};
} // namespace

BalancedRows::BalancedRows(ImplicitLocOpBuilder &builder, AxesAttr ring,
                           AxesAttr ulysses, Value total, Value offset,
                           Value share)
    : total(total), share(share), members(SizeOp::create(builder, ring)) {
  IndexMath math{builder};
  ranksOfMember = ulysses.getNames().empty() ? math.constant(1)
                                             : SizeOp::create(builder, ulysses);
  Value ranks = math.multiply(members, ranksOfMember);
  least = math.divide(total, ranks);
  longer = math.subtract(total, math.multiply(least, ranks));
  Value last = math.subtract(members, math.constant(1));
  Value ofLast = math.subtract(total, countRowsBefore(builder, last));
  front = math.divide(ofLast, math.constant(2));

  Value member = RankOp::create(builder, ring);
  Value skipped = math.subtract(offset, countRowsBefore(builder, member));
  Value skippedFront = math.min(skipped, front);
  ownFront = math.min(math.subtract(front, skippedFront), share);
  frontPosition = math.add(math.multiply(member, front), skippedFront);
  Value skippedBack = math.subtract(skipped, skippedFront);
  backPosition = math.add(findBack(builder, member), skippedBack);
}

Value BalancedRows::countRowsBefore(ImplicitLocOpBuilder &builder,
                                    Value member) const {
  IndexMath math{builder};
  Value ranks = math.multiply(member, ranksOfMember);
  Value evenly = math.multiply(ranks, least);
  return math.add(evenly, math.min(ranks, longer));
}

Value BalancedRows::findBack(ImplicitLocOpBuilder &builder,
                             Value member) const {
  IndexMath math{builder};
  Value next = math.add(member, math.constant(1));
  Value ofOthers = math.subtract(total, countRowsBefore(builder, next));
  return math.add(ofOthers, math.multiply(next, front));
}

Value BalancedRows::getPosition(ImplicitLocOpBuilder &builder,
                                Value row) const {
  IndexMath math{builder};
  Value isFront =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, row, ownFront);
  return math.add(
      row, arith::SelectOp::create(builder, isFront, frontPosition,
                                   math.subtract(backPosition, ownFront)));
}

static Value makeEmpty(ImplicitLocOpBuilder &builder, Value like, unsigned dim,
                       Value rows) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), like);
  sizes[dim] = rows;
  return tensor::EmptyOp::create(builder, sizes, getElementTypeOrSelf(like));
}

static Value copyRows(ImplicitLocOpBuilder &builder, unsigned dim, Value count,
                      Value source, Value from, Value target, Value to) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), source);
  SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
  sizes[dim] = count;
  offsets[dim] = from;
  Value rows =
      tensor::ExtractSliceOp::create(builder, source, offsets, sizes, strides);
  offsets[dim] = to;
  return tensor::InsertSliceOp::create(builder, rows, target, offsets, sizes,
                                       strides);
}

Value BalancedRows::takeShard(ImplicitLocOpBuilder &builder, Value whole,
                              unsigned dim) const {
  IndexMath math{builder};
  Value shard = makeEmpty(builder, whole, dim, share);
  shard = copyRows(builder, dim, ownFront, whole, frontPosition, shard,
                   math.constant(0));
  return copyRows(builder, dim, math.subtract(share, ownFront), whole,
                  backPosition, shard, ownFront);
}

Value BalancedRows::restoreOrder(ImplicitLocOpBuilder &builder, Value gathered,
                                 unsigned dim) const {
  IndexMath math{builder};
  Value zero = math.constant(0), one = math.constant(1);
  auto loop = scf::ForOp::create(builder, zero, members, one,
                                 makeEmpty(builder, gathered, dim, total));
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(loop.getBody());
    Value member = loop.getInductionVar();
    Value begin = countRowsBefore(builder, member);
    Value middle = math.add(begin, front);
    Value back =
        math.subtract(countRowsBefore(builder, math.add(member, one)), middle);
    Value whole =
        copyRows(builder, dim, front, gathered, begin, loop.getRegionIterArg(0),
                 math.multiply(member, front));
    scf::YieldOp::create(builder, copyRows(builder, dim, back, gathered, middle,
                                           whole, findBack(builder, member)));
  }
  return builder.createOrFold<tensor::CastOp>(gathered.getType(),
                                              loop.getResult(0));
}
