//===- ExpandToLinalg.cpp - Write dense ops as linalg.generic -------------===//
//
// Elementwise ops on tensors, gathers, scatters, pads, softmaxes and named
// linalg ops all become `linalg.generic`. Afterwards the checks, fusion and
// kernels each have one kind of op to handle. Upstream's expansions do the work
// where there are any. The checks of sizes come later, so nothing is folded
// here, and an expansion that would hide a wrong size checks that size first.
//
//===----------------------------------------------------------------------===//

#include "Utils/CheckBuilder.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace seqpar {
#define GEN_PASS_DEF_EXPANDTOLINALGPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

using Indices = SmallVector<Value>;

/// Builds a tensor whose elements `buildElement` computes from their indices
/// and from the elements of `inputs` there.
static Value
buildMap(OpBuilder &builder, Location loc, ArrayRef<OpFoldResult> sizes,
         RankedTensorType type, ValueRange inputs,
         function_ref<Value(const Indices &, ValueRange)> buildElement) {
  Value init =
      tensor::EmptyOp::create(builder, loc, sizes, type.getElementType());
  SmallVector<AffineMap> maps(inputs.size() + 1,
                              builder.getMultiDimIdentityMap(sizes.size()));
  auto map = linalg::GenericOp::create(
      builder, loc, init.getType(), inputs, init, maps,
      SmallVector(sizes.size(), utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange elements) {
        Indices indices;
        for (size_t dim = 0; dim < sizes.size(); ++dim)
          indices.push_back(linalg::IndexOp::create(builder, loc, dim));
        linalg::YieldOp::create(builder, loc, buildElement(indices, elements));
      });
  return builder.createOrFold<tensor::CastOp>(loc, type, map.getResult(0));
}

/// Reads the coordinates at `position` of a gather's or a scatter's `indices`.
static Indices readCoordinates(OpBuilder &builder, Location loc, Value indices,
                               ArrayRef<Value> position, size_t count) {
  Indices coordinates;
  for (size_t i = 0; i < count; ++i) {
    Indices at(position);
    at.push_back(
        arith::ConstantIndexOp::create(builder, loc, static_cast<int64_t>(i)));
    coordinates.push_back(getValueOrCreateCastToIndexLike(
        builder, loc, builder.getIndexType(),
        tensor::ExtractOp::create(builder, loc, indices, at)));
  }
  return coordinates;
}

static Value expandGather(OpBuilder &builder, tensor::GatherOp op) {
  Location loc = op.getLoc();
  ArrayRef<int64_t> gathered = op.getGatherDims();
  auto sizes = tensor::getMixedSizes(builder, loc, op.getIndices());
  sizes.pop_back();
  size_t batchRank = sizes.size();
  auto sourceSizes = tensor::getMixedSizes(builder, loc, op.getSource());
  bool keepsDims = batchRank + sourceSizes.size() ==
                   static_cast<size_t>(op.getType().getRank());
  for (auto [dim, size] : llvm::enumerate(sourceSizes)) {
    if (!llvm::is_contained(gathered, static_cast<int64_t>(dim)))
      sizes.push_back(size);
    else if (keepsDims)
      sizes.push_back(builder.getIndexAttr(1));
  }

  auto readElement = [&](const Indices &indices, ValueRange) -> Value {
    Indices coordinates = readCoordinates(
        builder, loc, op.getIndices(), ArrayRef(indices).take_front(batchRank),
        gathered.size());
    Indices from(llvm::drop_begin(indices, batchRank));
    for (auto [dim, coordinate] : llvm::zip_equal(gathered, coordinates)) {
      if (keepsDims)
        from[dim] = coordinate;
      else
        from.insert(from.begin() + dim, coordinate);
    }
    return tensor::ExtractOp::create(builder, loc, op.getSource(), from);
  };
  return buildMap(builder, loc, sizes, op.getType(), {}, readElement);
}

/// Returns the position that has the row-major `number` among `sizes`.
static Indices delinearize(OpBuilder &builder, Location loc, Value number,
                           ArrayRef<Value> sizes) {
  Indices position(sizes.size(), number);
  for (size_t i = position.size(); i-- > 1;) {
    position[i - 1] =
        arith::DivUIOp::create(builder, loc, position[i], sizes[i]);
    position[i] = arith::RemUIOp::create(builder, loc, position[i], sizes[i]);
  }
  return position;
}

/// Returns, for each place along the scattered dimensions, the row-major number
/// of the last update that goes there, or -1.
static Value findLastUpdates(OpBuilder &builder, tensor::ScatterOp op,
                             ArrayRef<Value> batchSizes) {
  Location loc = op.getLoc();
  auto getIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, loc, value);
  };
  SmallVector<OpFoldResult> sizes;
  for (int64_t dim : op.getScatterDims())
    sizes.push_back(tensor::getMixedSize(builder, loc, op.getDest(), dim));
  Type word = builder.getI64Type();
  Value empty = tensor::EmptyOp::create(builder, loc, sizes, word);
  Value minusOne = arith::ConstantIntOp::create(builder, loc, word, -1);
  Value none =
      linalg::FillOp::create(builder, loc, minusOne, empty).getResult(0);
  Value count = getIndex(1);
  for (Value size : batchSizes)
    count = builder.createOrFold<arith::MulIOp>(loc, count, size);

  auto record = [&](OpBuilder &, Location, Value number, ValueRange updates) {
    Indices place = readCoordinates(
        builder, loc, op.getIndices(),
        delinearize(builder, loc, number, batchSizes), sizes.size());
    // As a maximum, this lets a GPU run the trips in any order.
    Value earlier = tensor::ExtractOp::create(builder, loc, updates[0], place);
    Value last = arith::MaxSIOp::create(
        builder, loc, earlier,
        arith::IndexCastOp::create(builder, loc, word, number));
    scf::YieldOp::create(
        builder, loc,
        tensor::InsertOp::create(builder, loc, last, updates[0], place)
            .getResult());
  };
  Value zero = getIndex(0);
  return scf::ForOp::create(builder, loc, zero, count, getIndex(1), none,
                            record)
      .getResult(0);
}

/// Reading the source would notice only one that is too small.
static void checkScatterSource(tensor::ScatterOp op, bool keepsDims) {
  CheckBuilder builder(op);
  int64_t sourceDim = 0;
  auto expect = [&](Value size, const Twine &what) {
    builder.checkEqual(builder.getDim(op.getSource(), sourceDim), size,
                       "dimension " + Twine(sourceDim) +
                           " of the scattered tensor" +
                           describeOrigins(op.getSource()) + " is {}, but " +
                           what + describeOrigins(size) + " is {}");
    ++sourceDim;
  };
  for (int64_t dim = 0; dim < op.getIndicesType().getRank() - 1; ++dim)
    expect(builder.getDim(op.getIndices(), dim), "the number of indices");
  for (int64_t dim = 0; dim < op.getType().getRank(); ++dim) {
    if (!llvm::is_contained(op.getScatterDims(), dim))
      expect(builder.getDim(op.getDest(), dim), "that of the destination");
    else if (keepsDims)
      ++sourceDim;
  }
}

/// A scatter becomes a gather through the inverse of its indices. That is
/// parallel, fuses with its neighbours, and lets the last duplicate win.
static Value expandScatter(OpBuilder &builder, tensor::ScatterOp op) {
  Location loc = op.getLoc();
  ArrayRef<int64_t> scattered = op.getScatterDims();
  Indices batchSizes = getValueOrCreateConstantIndexOp(
      builder, loc, tensor::getMixedSizes(builder, loc, op.getIndices()));
  batchSizes.pop_back();
  bool keepsDims = op.getSourceType().getRank() ==
                   op.getIndicesType().getRank() - 1 + op.getType().getRank();
  checkScatterSource(op, keepsDims);
  Value lastUpdates = findLastUpdates(builder, op, batchSizes);
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);

  auto readUpdate = [&](Value number, const Indices &indices) -> Value {
    Indices from = delinearize(builder, loc, number, batchSizes);
    for (auto [dim, index] : llvm::enumerate(indices)) {
      if (!llvm::is_contained(scattered, static_cast<int64_t>(dim)))
        from.push_back(index);
      else if (keepsDims)
        from.push_back(zero);
    }
    return tensor::ExtractOp::create(builder, loc, op.getSource(), from);
  };
  auto chooseElement = [&](const Indices &indices, ValueRange old) -> Value {
    Indices place = llvm::map_to_vector(
        scattered, [&](int64_t dim) { return indices[dim]; });
    Value number = arith::IndexCastOp::create(
        builder, loc, builder.getIndexType(),
        tensor::ExtractOp::create(builder, loc, lastUpdates, place));
    Value isUpdated = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::sge, number, zero);
    auto choice = scf::IfOp::create(
        builder, loc, isUpdated,
        [&](OpBuilder &, Location) {
          scf::YieldOp::create(builder, loc, readUpdate(number, indices));
        },
        [&](OpBuilder &, Location) {
          scf::YieldOp::create(builder, loc, old.front());
        });
    return choice.getResult(0);
  };

  return buildMap(builder, loc,
                  tensor::getMixedSizes(builder, loc, op.getDest()),
                  op.getType(), op.getDest(), chooseElement);
}

/// Upstream's conversion also takes a select on a scalar condition, and so
/// forces tensors of different sizes into one.
static bool isElementwiseOnTensors(Operation *op) {
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return isa<TensorType>(select.getCondition().getType());
  return OpTrait::hasElementwiseMappableTraits(op) &&
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

/// A conversion may know other sizes than its operand does, which upstream's
/// pattern does not expect.
static void castOperandsToResultShape(Operation *op) {
  if (!isElementwiseOnTensors(op))
    return;
  auto result = dyn_cast<RankedTensorType>(op->getResultTypes().front());
  OpBuilder builder(op);
  for (OpOperand &operand : op->getOpOperands())
    if (auto type = dyn_cast<RankedTensorType>(operand.get().getType());
        result && type && type.getShape() != result.getShape())
      operand.set(tensor::CastOp::create(
          builder, op->getLoc(), type.clone(result.getShape()), operand.get()));
}

static LogicalResult expandElementwise(ModuleOp module) {
  module.walk(castOperandsToResultShape);
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal(
      [](Operation *op) { return !isElementwiseOnTensors(op); });
  RewritePatternSet patterns(module.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  // A fold would drop operands whose sizes are yet to be checked.
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(module, target, std::move(patterns), config);
}

/// The expansion of a pad takes static sizes from the result's type.
static void checkPaddedSizes(tensor::PadOp op) {
  CheckBuilder builder(op);
  for (auto [dim, size, low, high] :
       llvm::enumerate(op.getType().getShape(), op.getMixedLowPad(),
                       op.getMixedHighPad())) {
    if (ShapedType::isDynamic(size))
      continue;
    Value padded = builder.getDim(op.getSource(), dim);
    for (OpFoldResult added : {low, high})
      padded =
          builder.createOrFold<arith::AddIOp>(padded, builder.getValue(added));
    builder.checkEqual(padded, builder.getIndex(size),
                       "dimension " + Twine(dim) +
                           " is padded to {}, but the result's type says {}");
  }
}

/// Upstream's expansion crashes if a dynamic size of the result folds to a
/// constant, so such sizes go into the type first.
static LogicalResult expandPad(RewriterBase &rewriter, tensor::PadOp op) {
  checkPaddedSizes(op);
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(rewriter, op, shapes)))
    return failure();
  SmallVector<int64_t> shape;
  for (OpFoldResult size : shapes.front()) {
    std::optional<int64_t> known = getConstantIntValue(size);
    if (known.value_or(0) < 0)
      return failure();
    shape.push_back(known.value_or(ShapedType::kDynamic));
  }
  if (RankedTensorType type = op.getType(); type != type.clone(shape)) {
    rewriter.setInsertionPointAfter(op);
    auto cast = tensor::CastOp::create(rewriter, op.getLoc(), type, op);
    rewriter.replaceAllUsesExcept(op, cast, cast);
    op.getResult().setType(type.clone(shape));
    rewriter.setInsertionPoint(op);
  }
  return linalg::rewriteInDestinationPassingStyle(rewriter, op);
}

/// Upstream's expansion takes for granted that the operands are tensors of
/// floats, and have one type.
static FailureOr<SmallVector<Value>> expandSoftmax(OpBuilder &builder,
                                                   linalg::SoftmaxOp op) {
  ShapedType type = op.getOutputOperandType();
  if (!op.hasPureTensorSemantics() || !isa<FloatType>(type.getElementType()))
    return failure();
  op.getInputMutable().set(
      builder.createOrFold<tensor::CastOp>(op.getLoc(), type, op.getInput()));
  return op.decomposeOperation(builder);
}

/// Replaces ops on tensors that do not bufferize.
static void replaceUnbufferizable(Operation *op) {
  if (!isa<ub::PoisonOp, tensor::BitcastOp>(op))
    return;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  IRRewriter rewriter(op);
  if (type && isa<ub::PoisonOp>(op)) {
    Value zero = arith::ConstantIndexOp::create(rewriter, op->getLoc(), 0);
    rewriter.replaceOpWithNewOp<tensor::EmptyOp>(
        op, type, Indices(type.getNumDynamicDims(), zero));
  } else if (type &&
             arith::BitcastOp::areCastCompatible(op->getOperandTypes(), type)) {
    rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, type, op->getOperand(0));
  }
}

/// Keeps the elements of the outputs that `op` may not reach.
static void keepUnwrittenElements(linalg::GenericOp op) {
  Operation *yield = op.getBody()->getTerminator();
  OpBuilder builder(yield);
  for (auto [output, yielded] :
       llvm::zip_equal(op.getDpsInitsMutable(), yield->getOpOperands()))
    if (!op.payloadUsesValueFromOperand(&output) &&
        !op.getMatchingIndexingMap(&output).isPermutation())
      yielded.set(OverwriteOp::create(builder, op.getLoc(),
                                      op.getMatchingBlockArgument(&output),
                                      yielded.get()));
}

static LogicalResult expandOp(RewriterBase &rewriter, Operation *op) {
  auto replaceWith = [&](ValueRange values) {
    rewriter.replaceOp(op, values);
    return success();
  };
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](tensor::GatherOp gather) {
        return replaceWith(expandGather(rewriter, gather));
      })
      .Case([&](tensor::ScatterOp scatter) {
        return replaceWith(expandScatter(rewriter, scatter));
      })
      .Case([&](tensor::GenerateOp generate) -> LogicalResult {
        return linalg::rewriteInDestinationPassingStyle(rewriter, generate);
      })
      .Case([&](tensor::SplatOp splat) {
        // It would fold to a constant, of any size.
        Value empty = tensor::EmptyOp::create(
            rewriter, splat.getLoc(), splat.getType(), splat.getDynamicSizes());
        return replaceWith(linalg::FillOp::create(rewriter, splat.getLoc(),
                                                  splat.getInput(), empty)
                               .getResults());
      })
      .Case([&](tensor::PadOp pad) { return expandPad(rewriter, pad); })
      .Case([&](linalg::SoftmaxOp softmax) {
        auto results = expandSoftmax(rewriter, softmax);
        return failed(results) ? failure() : replaceWith(*results);
      })
      .Case([&](linalg::PackOp pack) -> LogicalResult {
        return linalg::lowerPack(rewriter, pack,
                                 /*lowerPadLikeWithInsertSlice=*/false);
      })
      .Case([&](linalg::UnPackOp unpack) -> LogicalResult {
        return linalg::lowerUnPack(rewriter, unpack);
      })
      .Default([](Operation *other) {
        return success(other->getName().getDialectNamespace() != "linalg" ||
                       other->getNumResults() == 0 ||
                       isa<linalg::LinalgOp, linalg::IndexOp>(other));
      });
}

namespace {
struct ExpandToLinalg : seqpar::impl::ExpandToLinalgPassBase<ExpandToLinalg> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(module.getContext());
    auto expand = [&](Operation *op) -> WalkResult {
      rewriter.setInsertionPoint(op);
      if (failed(expandOp(rewriter, op)))
        return op->emitOpError("cannot be compiled in this form");
      return success();
    };
    module.walk(replaceUnbufferizable);
    // Twice, since a pack expands to a pad.
    if (failed(expandElementwise(module)) ||
        module.walk(expand).wasInterrupted() ||
        module.walk(expand).wasInterrupted())
      return signalPassFailure();

    // Fusion takes generic ops and fills. Others still compile, unfused.
    module.walk([&](linalg::LinalgOp op) {
      rewriter.setInsertionPoint(op);
      if (!isa<linalg::GenericOp, linalg::FillOp>(op))
        std::ignore = linalg::generalizeNamedOp(rewriter, op);
    });
    module.walk(keepUnwrittenElements);
  }
};
} // namespace
