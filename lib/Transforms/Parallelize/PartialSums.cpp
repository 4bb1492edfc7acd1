//===- PartialSums.cpp - Sums of which each rank has some terms -----------===//
//
// A product whose depth is split gives each rank a tensor of the full shape,
// with some of the terms in each element. An `all_reduce` adds those up. So
// each rank must start from zero, and a bias is added once, afterwards.
//
// All ranks would then repeat the same ops on the same sum. `SumSharding`
// spreads a split of rows from there, over the ops whose values the variance
// analysis shows to be the same on all of them.
//
//===----------------------------------------------------------------------===//

#include "PartialSums.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace seqpar;

bool seqpar::isSum(linalg::LinalgOp op) {
  if (op->getNumResults() != 1 ||
      op.getBlock()->getNumArguments() != op->getNumOperands())
    return false;
  BlockArgument total = op.getRegionOutputArgs().front();
  Type type = total.getType();
  Operation *add = op.getBlock()->back().getOperand(0).getDefiningOp();
  return isa_and_present<arith::AddFOp, arith::AddIOp>(add) &&
         add->hasOneUse() && total.hasOneUse() && *total.user_begin() == add &&
         type.isIntOrFloat() && type.getIntOrFloatBitWidth() >= 16;
}

bool seqpar::isRounding(Operation *op) {
  auto map = dyn_cast<linalg::GenericOp>(op);
  if (!map || map.getNumDpsInputs() != 1 || map.getNumResults() != 1 ||
      !llvm::all_of(map.getIndexingMapsArray(),
                    [](AffineMap it) { return it.isIdentity(); }))
    return false;
  Value element = map.getBody()->back().getOperand(0);
  auto rounding = element.getDefiningOp<arith::TruncFOp>();
  return rounding && rounding.getIn() == map.getBody()->getArgument(0);
}

static Value createLike(ImplicitLocOpBuilder &builder, Value tensor,
                        Type element) {
  return tensor::EmptyOp::create(
      builder, tensor::getMixedSizes(builder, builder.getLoc(), tensor),
      element);
}

/// Builds a tensor of the shape of the inputs, element by element.
static Value createMap(ImplicitLocOpBuilder &builder, ValueRange inputs,
                       Value empty, function_ref<Value(ValueRange)> compute) {
  unsigned rank = getNumFacts(empty.getType());
  SmallVector<AffineMap> maps(inputs.size() + 1,
                              builder.getMultiDimIdentityMap(rank));
  SmallVector<utils::IteratorType> loops(rank, utils::IteratorType::parallel);
  auto body = [&](OpBuilder &, Location, ValueRange elements) {
    linalg::YieldOp::create(builder, compute(elements));
  };
  return linalg::GenericOp::create(builder, empty.getType(), inputs, empty,
                                   maps, loops, body)
      .getResult(0);
}

/// Whether `sum` is only ever used in bf16. That has the range of f32, so its
/// parts can be rounded before they travel, which halves the bytes.
static bool endsInBFloat16(Value sum) {
  return getElementTypeOrSelf(sum).isF32() &&
         llvm::all_of(sum.getUses(), [](OpOperand &use) {
           Operation *user = use.getOwner();
           return Placements::readsSize(use) ||
                  (isRounding(user) &&
                   getElementTypeOrSelf(user->getResult(0)).isBF16());
         });
}

AllReduceOp seqpar::completeSum(linalg::LinalgOp sum, AxesAttr group) {
  ImplicitLocOpBuilder builder(sum.getLoc(), sum);
  Value part = sum->getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(part.getUses()));
  Type wide = getElementTypeOrSelf(part);
  bool rounds = endsInBFloat16(part);

  // What the sum starts from, such as a bias, must count once.
  OpOperand &init = *sum.getDpsInitOperand(0);
  Value start = init.get();
  Operation *source = start.getDefiningOp();
  Value filling = isa_and_present<linalg::FillOp, tensor::SplatOp>(source)
                      ? source->getOperand(0)
                      : start;
  bool isFromZero = matchPattern(filling, m_AnyZeroFloat()) ||
                    matchPattern(filling, m_Zero());
  auto createEmpty = [&](Type type) {
    return createLike(builder, start, type);
  };
  if (!isFromZero) {
    Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(wide));
    init.set(
        linalg::FillOp::create(builder, zero, createEmpty(wide)).getResult(0));
  }

  builder.setInsertionPointAfter(sum);
  if (Type narrow = builder.getBF16Type(); rounds)
    part = createMap(builder, part, createEmpty(narrow), [&](ValueRange it) {
      return arith::TruncFOp::create(builder, narrow, it[0]).getResult();
    });
  auto all = AllReduceOp::create(builder, Reduction::Sum, part, group);
  Value whole = all;
  SmallVector<Value> terms{whole};
  if (!isFromZero)
    terms.push_back(start);
  if (rounds || !isFromZero)
    whole = createMap(builder, terms, createEmpty(wide), [&](ValueRange it) {
      Value total =
          rounds ? arith::ExtFOp::create(builder, wide, it[0]) : it[0];
      if (isFromZero)
        return total;
      return isa<FloatType>(wide)
                 ? Value(arith::AddFOp::create(builder, it[1], total))
                 : arith::AddIOp::create(builder, it[1], total);
    });
  for (OpOperand *use : uses)
    use->set(whole);
  return all;
}

//===----------------------------------------------------------------------===//
// Rows after a sum
//===----------------------------------------------------------------------===//

SumSharding::SumSharding(LengthAnalysis &lengths, const VarianceFrame &variance,
                         AxesAttr group,
                         const DenseMap<Operation *, unsigned> &rowsOfSums)
    : Sharding(lengths), variance(variance), axes(exprs.getMask(group)),
      rowsOfSums(rowsOfSums) {
  propagate();
  // One collective does as well as two with nothing between them.
  for (Operation *sum : llvm::make_first_range(rowsOfSums))
    if (llvm::none_of(sum->getUses(), [&](OpOperand &use) {
          return getWanted(use) == get(sum->getResult(0));
        }))
      apply(sum, std::nullopt);
}

std::optional<OpPlacement> SumSharding::placeSeed(Operation *seed) {
  return OpPlacement{{std::nullopt},
                     {getNatural(seed->getResult(0), rowsOfSums.at(seed))}};
}

bool SumSharding::mayShard(Operation *op, const Shard &shard) const {
  auto isSameOnAll = [&](Value value) {
    auto found = variance.values.find(value);
    return found != variance.values.end() &&
           (found->second.getAll().getAxes() & axes) == 0;
  };
  return Sharding::mayShard(op, shard) &&
         llvm::all_of(op->getOperands(), isSameOnAll) &&
         llvm::all_of(op->getResults(), isSameOnAll);
}
