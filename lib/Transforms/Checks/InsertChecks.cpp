//===- InsertChecks.cpp - Check shapes, indices and divisors --------------===//
//
// Each op whose behaviour upstream leaves undefined for some sizes or values
// gets a check before it. The runtime checks the operands of our own ops, but
// those without effects may be dropped, so they get a check after them.
//
//===----------------------------------------------------------------------===//

#include "Utils/CheckBuilder.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "seqpar/Analysis/Division.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace seqpar {
#define GEN_PASS_DEF_INSERTCHECKSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;
using Predicate = arith::CmpIPredicate;

static std::string describeDim(size_t dim, const Twine &of, Value tensor) {
  return ("dimension " + Twine(dim) + " of " + of + describeOrigins(tensor))
      .str();
}

static Value toIndex(CheckBuilder &builder, Value value) {
  return getValueOrCreateCastToIndexLike(builder, builder.getLoc(),
                                         builder.getIndexType(), value);
}

static void checkResultSize(CheckBuilder &builder, Operation *op, size_t dim,
                            Value size) {
  int64_t inType = cast<ShapedType>(op->getResultTypes()[0]).getDimSize(dim);
  if (ShapedType::isStatic(inType))
    builder.checkEqual(size, builder.getIndex(inType),
                       "dimension " + Twine(dim) +
                           " of the result is {}, but its type says {}");
}

static void checkNotNegative(CheckBuilder &builder, ValueRange sizes,
                             StringRef what) {
  for (Value size : sizes)
    builder.check(
        builder.compare(Predicate::sge, size, builder.getIndex(0)),
        "the " + what + " {}" + describeOrigins(size) + " is negative", size);
}

static void checkIndices(CheckBuilder &builder, Value tensor,
                         MutableOperandRange indices) {
  for (auto [dim, operand] : llvm::enumerate(indices)) {
    Value index = operand.get();
    Value size = builder.getDim(tensor, static_cast<int64_t>(dim));
    builder.checkOperand(operand, builder.compare(Predicate::ult, index, size),
                         "index {}" + describeOrigins(index) +
                             " is out of range for a dimension of size {}" +
                             describeOrigins(size),
                         {index, size});
  }
}

//===----------------------------------------------------------------------===//
// Linalg
//===----------------------------------------------------------------------===//

/// Bounds `expr` from both sides, for loops that run from 0 to `lasts`. The
/// bounds are widened, so that a large factor cannot wrap them into range.
static std::pair<Value, Value> getBounds(CheckBuilder &builder, AffineExpr expr,
                                         ArrayRef<Value> lasts) {
  auto getWide = [&](int64_t it) {
    return builder.widen(builder.getIndex(it));
  };
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return {getWide(0), builder.widen(lasts[loop.getPosition()])};
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return {getWide(constant.getValue()), getWide(constant.getValue())};
  auto binary = cast<AffineBinaryOpExpr>(expr);
  auto [low, high] = getBounds(builder, binary.getLHS(), lasts);
  auto [rightLow, rightHigh] = getBounds(builder, binary.getRHS(), lasts);
  if (expr.getKind() == AffineExprKind::Mod) {
    Value largest = builder.createOrFold<arith::SubIOp>(rightHigh, getWide(1));
    // As unsigned numbers, negative operands are large, and wrap around too.
    return {getWide(0),
            builder.createOrFold<arith::MinUIOp>(
                builder.createOrFold<arith::MaxUIOp>(low, high), largest)};
  }

  auto apply = [&](Value left, Value right) {
    switch (expr.getKind()) {
    case AffineExprKind::Add:
      return builder.createOrFold<arith::AddIOp>(left, right);
    case AffineExprKind::Mul:
      return builder.createOrFold<arith::MulIOp>(left, right);
    case AffineExprKind::FloorDiv:
      return builder.createOrFold<arith::FloorDivSIOp>(left, right);
    default:
      return builder.createOrFold<arith::CeilDivSIOp>(left, right);
    }
  };
  // A negative factor swaps the ends.
  Value first = apply(low, rightLow);
  Value second = apply(high, rightHigh);
  return {builder.createOrFold<arith::MinSIOp>(first, second),
          builder.createOrFold<arith::MaxSIOp>(first, second)};
}

static void checkStructuredOp(CheckBuilder &builder, linalg::LinalgOp op) {
  struct Extent {
    Value size;
    std::string name;
  };
  SmallVector<Extent> ranges(op.getNumLoops());
  SmallVector<std::pair<AffineExpr, Extent>> computed;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [dim, index] : llvm::enumerate(map.getResults())) {
      Extent extent{builder.getDim(operand.get(), static_cast<int64_t>(dim)),
                    describeDim(dim,
                                "operand " + Twine(operand.getOperandNumber()),
                                operand.get())};
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        computed.emplace_back(index, extent);
      else if (Extent &range = ranges[loop.getPosition()]; !range.size)
        range = extent;
      else
        builder.checkEqual(extent.size, range.size,
                           "sizes differ: " + extent.name + " is {}, but " +
                               range.name + " is {}");
    }
  }
  if (computed.empty())
    return;

  SmallVector<Value> lasts;
  Value isEmpty = arith::ConstantIntOp::create(builder, 0, /*width=*/1);
  for (const Extent &range : ranges) {
    lasts.push_back(
        builder.createOrFold<arith::SubIOp>(range.size, builder.getIndex(1)));
    isEmpty = builder.createOrFold<arith::OrIOp>(
        isEmpty,
        builder.compare(Predicate::eq, range.size, builder.getIndex(0)));
  }
  for (auto &[index, extent] : computed) {
    auto [low, high] = getBounds(builder, index, lasts);
    for (Value end : {low, high})
      builder.check(
          builder.createOrFold<arith::OrIOp>(
              isEmpty,
              builder.compare(Predicate::ult, end, builder.widen(extent.size))),
          "index {} is out of range for " + extent.name + ", of size {}",
          {toIndex(builder, end), extent.size});
  }
}

//===----------------------------------------------------------------------===//
// Tensor
//===----------------------------------------------------------------------===//

static void checkSlice(CheckBuilder &builder, OffsetSizeAndStrideOpInterface op,
                       Value whole) {
  for (auto [dim, mixedOffset, mixedSize, mixedStride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    Value offset = builder.getValue(mixedOffset);
    Value size = builder.getValue(mixedSize);
    Value stride = builder.getValue(mixedStride);
    Value extent = builder.getDim(whole, static_cast<int64_t>(dim));
    Value steps =
        builder.createOrFold<arith::SubIOp>(size, builder.getIndex(1));
    Value last = builder.createOrFold<arith::AddIOp>(
        builder.widen(offset),
        builder.createOrFold<arith::MulIOp>(builder.widen(steps),
                                            builder.widen(stride)));
    // With a stride of 0, a write to one element would change them all.
    Value fits = builder.createOrFold<arith::SelectOp>(
        builder.compare(Predicate::eq, stride, builder.getIndex(0)),
        builder.compare(Predicate::eq, size, builder.getIndex(1)),
        builder.compare(Predicate::sgt, size, builder.getIndex(0)));
    for (Value end : {builder.widen(offset), last})
      fits = builder.createOrFold<arith::AndIOp>(
          fits, builder.compare(Predicate::ult, end, builder.widen(extent)));
    builder.check(
        builder.createOrFold<arith::OrIOp>(
            fits, builder.compare(Predicate::eq, size, builder.getIndex(0))),
        "a slice of size {} at offset {} with stride {} does not fit " +
            describeDim(dim, "a tensor", whole) + ", of size {}",
        {size, offset, stride, extent});
  }
}

template <typename InsertSliceOp>
static void checkInsertSlice(CheckBuilder &builder, InsertSliceOp op) {
  checkSlice(builder, op, op.getDest());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  int64_t dim = 0;
  for (auto [position, size] : llvm::enumerate(op.getMixedSizes())) {
    if (dropped[position])
      continue;
    builder.checkEqual(builder.getDim(op.getSource(), dim),
                       builder.getValue(size),
                       describeDim(dim, "the inserted tensor", op.getSource()) +
                           " is {}, but the slice has size {}");
    ++dim;
  }
}

static void checkConcat(CheckBuilder &builder, tensor::ConcatOp op) {
  RankedTensorType type = op.getType();
  for (int64_t dim = 0; dim < type.getRank(); ++dim) {
    Value size = builder.getDim(op.getInputs().front(), dim);
    for (Value input : op.getInputs().drop_front()) {
      Value other = builder.getDim(input, dim);
      if (dim == static_cast<int64_t>(op.getDim()))
        size = builder.createOrFold<arith::AddIOp>(size, other);
      else
        builder.checkEqual(other, size,
                           describeDim(dim, "a joined tensor", input) +
                               " is {}, but that of the first is {}");
    }
    checkResultSize(builder, op, dim, size);
  }
}

/// Checks that the product of `sizes` is `count`.
static void checkReshape(CheckBuilder &builder, Value count,
                         SmallVector<Value> sizes, const Twine &what) {
  checkNotNegative(builder, sizes, "size");
  // Saturating keeps a product of any length from wrapping around.
  Value limit =
      builder.widen(builder.getIndex(std::numeric_limits<int64_t>::max()));
  Value product = builder.widen(builder.getIndex(1));
  for (Value size : sizes)
    product = builder.createOrFold<arith::MinSIOp>(
        builder.createOrFold<arith::MulIOp>(product, builder.widen(size)),
        limit);
  std::string holes =
      llvm::join(SmallVector<StringRef>(sizes.size(), "{}"), ", ");
  sizes.insert(sizes.begin(), count);
  builder.check(builder.compare(Predicate::eq, product, builder.widen(count)),
                "cannot reshape the {} elements of " + what + " to [" + holes +
                    "]",
                sizes);
}

static void checkExpandShape(CheckBuilder &builder, tensor::ExpandShapeOp op) {
  SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
      builder, op.getLoc(), op.getMixedOutputShape());
  for (auto [dim, parts] : llvm::enumerate(op.getReassociationIndices()))
    checkReshape(
        builder, builder.getDim(op.getSrc(), static_cast<int64_t>(dim)),
        SmallVector<Value>(ArrayRef(sizes).slice(parts.front(), parts.size())),
        describeDim(dim, "a tensor", op.getSrc()));
}

static void checkReshapeOp(CheckBuilder &builder, tensor::ReshapeOp op) {
  Value count = builder.getIndex(1);
  for (OpFoldResult size :
       tensor::getMixedSizes(builder, op.getLoc(), op.getSource()))
    count = builder.createOrFold<arith::MulIOp>(count, builder.getValue(size));
  SmallVector<Value> sizes;
  auto type = cast<RankedTensorType>(op.getType());
  for (int64_t dim = 0; dim < type.getRank(); ++dim) {
    sizes.push_back(getValueOrCreateCastToIndexLike(
        builder, op.getLoc(), builder.getIndexType(),
        builder.createOrFold<tensor::ExtractOp>(op.getShape(),
                                                builder.getIndex(dim))));
    if (!type.isDynamicDim(dim))
      builder.checkEqual(sizes.back(), builder.getIndex(type.getDimSize(dim)),
                         "a new size is {}, but the result's type says {}");
  }
  checkReshape(builder, count, sizes,
               "a tensor" + describeOrigins(op.getSource()));
}

static void checkCast(CheckBuilder &builder, tensor::CastOp op) {
  auto type = cast<RankedTensorType>(op.getType());
  for (int64_t dim = 0; dim < type.getRank(); ++dim)
    if (!type.isDynamicDim(dim))
      builder.checkEqual(builder.getDim(op.getSource(), dim),
                         builder.getIndex(type.getDimSize(dim)),
                         describeDim(dim, "a tensor", op.getSource()) +
                             " is {}, but it is cast to {}");
}

//===----------------------------------------------------------------------===//
// Our ops without effects
//===----------------------------------------------------------------------===//

static void checkSplit(CheckBuilder &builder, SplitOp op) {
  builder.setInsertionPointAfter(op);
  for (int64_t dim = 0; dim < op.getType().getRank(); ++dim) {
    Value size = builder.getDim(op.getInput(), dim);
    if (dim == static_cast<int64_t>(op.getDim())) {
      builder.checkEqual(
          TotalLengthOp::create(builder, op.getLengths(), op.getGroup()), size,
          "the lengths sum to {}, but dimension " + Twine(dim) +
              " has size {}");
      size = LengthOp::create(builder, op.getLengths(), op.getGroup());
    }
    checkResultSize(builder, op, dim, size);
  }
}

static void checkAttention(CheckBuilder &builder, AttentionOp op) {
  builder.setInsertionPointAfter(op);
  AttentionDims dims(op.getLayout());
  auto expectOfKey = [&](unsigned dim, StringRef name, Value other) {
    builder.checkEqual(builder.getDim(op.getKey(), dim),
                       builder.getDim(other, dim),
                       "dimension " + Twine(dim) +
                           " is {} for the key, but {} for the " + name);
  };
  for (unsigned dim : {dims.batch, dims.channels})
    expectOfKey(dim, "query", op.getQuery());
  for (unsigned dim : {dims.batch, dims.rows, dims.heads}) {
    expectOfKey(dim, "value", op.getValue());
    checkResultSize(builder, op, dim, builder.getDim(op.getQuery(), dim));
  }
  checkResultSize(builder, op, dims.channels,
                  builder.getDim(op.getValue(), dims.channels));
}

//===----------------------------------------------------------------------===//
// Scalars and control flow
//===----------------------------------------------------------------------===//

static void checkDivision(CheckBuilder &builder, Operation *op) {
  builder.checkOperand(op->getOpOperand(1), buildIsDefined(builder, op),
                       "cannot divide {} by {}" +
                           describeOrigins(op->getOperand(1)) +
                           ": division by zero, or overflow",
                       {toIndex(builder, op->getOperand(0)),
                        toIndex(builder, op->getOperand(1))});
}

static void checkSteps(CheckBuilder &builder, LoopLikeOpInterface loop) {
  for (OpFoldResult step :
       loop.getLoopSteps().value_or(SmallVector<OpFoldResult>())) {
    Value value = toIndex(builder, builder.getValue(step));
    builder.check(builder.compare(Predicate::sgt, value, builder.getIndex(0)),
                  "the step of the loop is {}" + describeOrigins(value) +
                      ", but must be positive",
                  value);
  }
}

/// A loop whose variable wraps around on its last step never ends.
static void checkLastStep(CheckBuilder &builder, scf::ForOp loop) {
  if (isOneInteger(loop.getStep()))
    return;
  Type type = loop.getStep().getType();
  Type wide = builder.getIntegerType(128);
  bool isUnsigned = loop.getUnsignedCmp();
  auto widen = [&](Value value) {
    if (type.isIndex())
      value =
          builder.createOrFold<arith::IndexCastOp>(builder.getI64Type(), value);
    return convertScalarToDtype(builder, loop.getLoc(), value, wide,
                                isUnsigned);
  };
  Value first = widen(loop.getLowerBound());
  Value step = widen(loop.getStep());
  Value trips = builder.createOrFold<arith::CeilDivSIOp>(
      builder.createOrFold<arith::SubIOp>(widen(loop.getUpperBound()), first),
      step);
  Value end = builder.createOrFold<arith::AddIOp>(
      first, builder.createOrFold<arith::MulIOp>(trips, step));
  unsigned bits =
      (type.isIndex() ? 64 : type.getIntOrFloatBitWidth()) - !isUnsigned;
  Value limit = arith::ConstantIntOp::create(builder, wide,
                                             APInt::getOneBitSet(128, bits));
  builder.check(builder.compare(Predicate::slt, end, limit),
                "the variable of the loop overflows on its last step");
}

static void insertChecks(Operation *op) {
  CheckBuilder builder(op);
  if (isIntegerDivision(op))
    return checkDivision(builder, op);
  TypeSwitch<Operation *>(op)
      .Case([&](linalg::LinalgOp it) { checkStructuredOp(builder, it); })
      .Case([&](tensor::ExtractOp it) {
        checkIndices(builder, it.getTensor(), it.getIndicesMutable());
      })
      .Case([&](tensor::InsertOp it) {
        checkIndices(builder, it.getDest(), it.getIndicesMutable());
      })
      .Case([&](tensor::DimOp it) {
        Value rank = builder.getIndex(it.getSource().getType().getRank());
        builder.checkOperand(
            it.getIndexMutable(),
            builder.compare(Predicate::ult, it.getIndex(), rank),
            "there is no dimension {} in a tensor of rank {}",
            {it.getIndex(), rank});
      })
      .Case([&](tensor::ExtractSliceOp it) {
        checkSlice(builder, it, it.getSource());
      })
      .Case<tensor::InsertSliceOp, tensor::ParallelInsertSliceOp>(
          [&](auto it) { checkInsertSlice(builder, it); })
      .Case([&](tensor::ConcatOp it) { checkConcat(builder, it); })
      .Case([&](tensor::ExpandShapeOp it) { checkExpandShape(builder, it); })
      .Case([&](tensor::ReshapeOp it) { checkReshapeOp(builder, it); })
      .Case([&](SplitOp it) { checkSplit(builder, it); })
      .Case([&](AttentionOp it) { checkAttention(builder, it); })
      .Case([&](tensor::CastOp it) { checkCast(builder, it); })
      .Case<tensor::EmptyOp, tensor::SplatOp, bufferization::AllocTensorOp>(
          [&](auto it) {
            checkNotNegative(builder, it.getDynamicSizes(), "size");
          })
      .Case([&](scf::ForOp loop) {
        checkSteps(builder, loop);
        checkLastStep(builder, loop);
      })
      .Case<scf::ForallOp, scf::ParallelOp>(
          [&](auto it) { checkSteps(builder, it); })
      .Case([&](cf::AssertOp it) {
        builder.check(it.getArg(), it.getMsg());
        it.erase();
      });
}

/// Patterns would follow a chain of destinations anew for each size, which
/// takes quadratic time.
static void readSizesFromFirstDestinations(ModuleOp module) {
  DenseMap<Value, Value> firsts;
  auto getFirst = [&](Value tensor) {
    return firsts.lookup_or(tensor, tensor);
  };
  module.walk([&](Operation *op) {
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      dim.getSourceMutable().set(getFirst(dim.getSource()));
    if (auto withInits = dyn_cast<DestinationStyleOpInterface>(op))
      for (OpResult result : op->getResults())
        firsts.insert(
            {result, getFirst(withInits.getTiedOpOperand(result)->get())});
  });
}

namespace {
struct InsertChecks : seqpar::impl::InsertChecksPassBase<InsertChecks> {
  void runOnOperation() override {
    getOperation().getBody()->walk(insertChecks);

    // Canonicalization trusts the ops that we check, and moves static sizes up
    // to their producers. A check that still asked a producer for its size
    // would then pass always, so trace each size to its source first.
    readSizesFromFirstDestinations(getOperation());
    RewritePatternSet patterns(&getContext());
    memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
    tensor::DimOp::getCanonicalizationPatterns(patterns, &getContext());
    CheckOp::getCanonicalizationPatterns(patterns, &getContext());
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
