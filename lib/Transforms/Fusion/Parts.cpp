//===- Parts.cpp - Elementwise ops across slices and joins ----------------===//

#include "Parts.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

bool seqpar::canComputeInParts(linalg::GenericOp op) {
  return op && op.getNumResults() == 1 && op.getNumReductionLoops() == 0 &&
         op.hasPureTensorSemantics() &&
         op.getIndexingMapsArray().back().isIdentity() &&
         !op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)) &&
         llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
           return map.isProjectedPermutation(/*allowZeroInResults=*/true);
         });
}

/// Computes the elements of `op` at `offsets` on, of which there are `sizes`.
/// The operand `replaced` is `part`, which has been cut already.
static Value computePart(RewriterBase &rewriter, linalg::GenericOp op,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes,
                         OpOperand *replaced = nullptr, Value part = {}) {
  Location loc = op.getLoc();
  SmallVector<Value> operands;
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input);
    if (input == replaced || map.getNumResults() == 0) {
      operands.push_back(input == replaced ? part : input->get());
      continue;
    }
    SmallVector<OpFoldResult> ones(map.getNumResults(),
                                   rewriter.getIndexAttr(1));
    SmallVector<OpFoldResult> starts(ones.size(), rewriter.getIndexAttr(0)),
        counts = ones;
    for (auto [dim, index] : llvm::enumerate(map.getResults())) {
      if (auto loop = dyn_cast<AffineDimExpr>(index)) {
        starts[dim] = offsets[loop.getPosition()];
        counts[dim] = sizes[loop.getPosition()];
      }
    }
    operands.push_back(rewriter.createOrFold<tensor::ExtractSliceOp>(
        loc, input->get(), starts, counts, ones));
  }
  operands.push_back(tensor::EmptyOp::create(
      rewriter, loc, sizes, getElementTypeOrSelf(op.getResult(0))));
  auto copy = clone(rewriter, op, operands.back().getType(), operands);
  linalg::offsetIndices(rewriter, copy, offsets);
  return copy.getResult(0);
}

static void replaceWithCast(RewriterBase &rewriter, Operation *op,
                            Value value) {
  rewriter.replaceOp(op, rewriter.createOrFold<tensor::CastOp>(
                             op->getLoc(), op->getResult(0).getType(), value));
}

/// An op on joined channels becomes one on each part, with which the part's
/// producer can fuse. That is the half-turn of a rotary embedding.
static LogicalResult computeBeforeJoining(tensor::ConcatOp concat,
                                          PatternRewriter &rewriter) {
  constexpr size_t maxParts = 4;
  if (!concat->hasOneUse() || concat.getInputs().size() > maxParts)
    return failure();
  OpOperand &use = *concat->use_begin();
  auto op = dyn_cast<linalg::GenericOp>(use.getOwner());
  uint64_t dim = concat.getDim();
  // Shorter runs would not fill a vector.
  constexpr int64_t minChannels = 4;
  auto isLong = [&](Type type) {
    return cast<RankedTensorType>(type).getDimSize(dim) >= minChannels;
  };
  if (!canComputeInParts(op) || !op.isDpsInput(&use) ||
      !op.getMatchingIndexingMap(&use).isIdentity() ||
      op->getBlock() != concat->getBlock() || !isCheap(op) ||
      !llvm::all_of(concat.getOperandTypes(), isLong) ||
      !llvm::all_of(op.getDpsInputs(), [&](Value it) {
        return it == concat || !it.getDefiningOp<tensor::ConcatOp>();
      }))
    return failure();

  rewriter.setInsertionPoint(op);
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(rewriter, op.getLoc(), op.getDpsInits().front());
  SmallVector<OpFoldResult> offsets(sizes.size(), rewriter.getIndexAttr(0));
  SmallVector<Value> parts;
  int64_t offset = 0;
  for (Value input : concat.getInputs()) {
    int64_t size = cast<RankedTensorType>(input.getType()).getDimSize(dim);
    offsets[dim] = rewriter.getIndexAttr(std::exchange(offset, offset + size));
    sizes[dim] = rewriter.getIndexAttr(size);
    parts.push_back(computePart(rewriter, op, offsets, sizes, &use, input));
  }
  replaceWithCast(rewriter, op,
                  tensor::ConcatOp::create(rewriter, op.getLoc(), dim, parts));
  return success();
}

/// A cheap op that is only read in a few slices is computed for each, where it
/// can fuse with the slice's user.
static LogicalResult computeOnlySlices(linalg::GenericOp op,
                                       RewriterBase &rewriter) {
  constexpr unsigned maxSlices = 6;
  auto isPlainSlice = [&](Operation *user) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(user);
    return slice && slice->getBlock() == op->getBlock() &&
           slice.hasUnitStride() &&
           slice.getType().getRank() == slice.getSourceType().getRank();
  };
  // An index outside the slices must still be checked.
  if (!canComputeInParts(op) || op->use_empty() ||
      !op.getBody()->getOps<GuardOp>().empty() || !isCheap(op) ||
      !llvm::hasNItemsOrLess(op->getUses(), maxSlices) ||
      !llvm::all_of(op->getUsers(), isPlainSlice))
    return failure();
  for (Operation *user : llvm::to_vector(op->getUsers())) {
    auto slice = cast<tensor::ExtractSliceOp>(user);
    rewriter.setInsertionPoint(slice);
    replaceWithCast(rewriter, slice,
                    computePart(rewriter, op, slice.getMixedOffsets(),
                                slice.getMixedSizes()));
  }
  return success();
}

static LogicalResult flattenJoins(tensor::ConcatOp op,
                                  PatternRewriter &rewriter) {
  SmallVector<Value> inputs;
  for (Value input : op.getInputs()) {
    auto inner = input.getDefiningOp<tensor::ConcatOp>();
    if (inner && inner.getDim() == op.getDim() && inner->hasOneUse())
      llvm::append_range(inputs, inner.getInputs());
    else
      inputs.push_back(input);
  }
  if (inputs.size() == op.getInputs().size())
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getInputsMutable().assign(inputs); });
  return success();
}

void seqpar::computeInParts(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  patterns.add(computeBeforeJoining);
  patterns.add(flattenJoins);
  tensor::populateMergeConsecutiveInsertExtractSlicePatterns(patterns);
  std::ignore = applyPatternsGreedily(module, std::move(patterns));

  // Once only, or a chain of ops would multiply at each step.
  SmallVector<linalg::GenericOp> ops;
  module.walk([&](linalg::GenericOp op) { ops.push_back(op); });
  IRRewriter rewriter(module.getContext());
  for (linalg::GenericOp op : ops)
    std::ignore = computeOnlySlices(op, rewriter);
}
