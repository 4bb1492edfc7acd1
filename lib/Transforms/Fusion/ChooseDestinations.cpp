//===- ChooseDestinations.cpp - Have ops write where it counts ------------===//
//
// Bufferization writes each result into the buffer of its destination, and
// copies if that is shared or is the wrong place. So this chooses destinations
// that need no copy. An op that adds to a fill gets a fill of its own. The
// parts of a join are computed into slices of the joined tensor. What an
// all-to-all sends gets an empty tensor that no other op uses.
//
//===----------------------------------------------------------------------===//

#include "Utils/Elements.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_CHOOSEDESTINATIONSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Bufferization would fill one tensor, and copy it for each op that adds to
/// it.
static void fillAtEachUse(linalg::FillOp fill) {
  auto empty = fill.getOutputs().front().getDefiningOp<tensor::EmptyOp>();
  if (!empty)
    return;
  for (OpOperand &use : llvm::make_early_inc_range(fill->getUses())) {
    auto user = dyn_cast<linalg::LinalgOp>(use.getOwner());
    if (!user || !user.isDpsInit(&use))
      continue;
    OpBuilder builder(user);
    IRMapping values;
    builder.clone(*empty, values);
    use.set(builder.clone(*fill, values)->getResult(0));
  }
  if (fill->use_empty())
    fill.erase();
}

/// The producer of each part writes into the joined tensor.
static void joinInPlace(tensor::ConcatOp concat) {
  auto getProducer = [&](Value input) {
    auto op = input.getDefiningOp<linalg::GenericOp>();
    return isMap(op) && op.getIndexingMapsArray().back().isIdentity() &&
                   op->hasOneUse() && op->getBlock() == concat->getBlock()
               ? op
               : nullptr;
  };
  if (llvm::none_of(concat.getInputs(), getProducer))
    return;
  IRRewriter rewriter(concat);
  Location loc = concat.getLoc();
  auto getSizes = [&](Value input) {
    linalg::GenericOp producer = getProducer(input);
    return tensor::getMixedSizes(
        rewriter, loc, producer ? producer.getDpsInits().front() : input);
  };
  auto add = [&](OpFoldResult a, OpFoldResult b) {
    return getAsOpFoldResult(rewriter.createOrFold<arith::AddIOp>(
        loc, getValueOrCreateConstantIndexOp(rewriter, loc, a),
        getValueOrCreateConstantIndexOp(rewriter, loc, b)));
  };
  uint64_t dim = concat.getDim();
  auto partSizes = llvm::map_to_vector(concat.getInputs(), getSizes);
  SmallVector<OpFoldResult> sizes = partSizes.front();
  for (ArrayRef<OpFoldResult> part : llvm::drop_begin(partSizes))
    sizes[dim] = add(sizes[dim], part[dim]);
  Value joined = tensor::EmptyOp::create(rewriter, loc, sizes,
                                         concat.getType().getElementType());

  SmallVector<OpFoldResult> offsets(sizes.size(), rewriter.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), rewriter.getIndexAttr(1));
  for (auto [input, part] : llvm::zip_equal(concat.getInputs(), partSizes)) {
    if (linalg::GenericOp producer = getProducer(input)) {
      producer.getDpsInitOperand(0)->set(tensor::ExtractSliceOp::create(
          rewriter, loc, joined, offsets, part, strides));
      producer->moveBefore(concat);
    }
    joined = tensor::InsertSliceOp::create(rewriter, loc, input, joined,
                                           offsets, part, strides);
    offsets[dim] = add(offsets[dim], part[dim]);
  }
  rewriter.replaceOp(concat, rewriter.createOrFold<tensor::CastOp>(
                                 loc, concat.getType(), joined));
}

/// A buffer that no other op shares can become a part of the message.
static void sendFromOwnBuffer(AllToAllOp exchange) {
  auto producer = exchange.getInput().getDefiningOp<linalg::GenericOp>();
  if (!isMap(producer))
    return;
  OpOperand *output = producer.getDpsInitOperand(0);
  if (auto empty = output->get().getDefiningOp<tensor::EmptyOp>())
    output->set(OpBuilder(producer).clone(*empty)->getResult(0));
}

namespace {
struct ChooseDestinations
    : seqpar::impl::ChooseDestinationsPassBase<ChooseDestinations> {
  void runOnOperation() override {
    SmallVector<linalg::FillOp> fills;
    getOperation().walk([&](linalg::FillOp fill) { fills.push_back(fill); });
    llvm::for_each(fills, fillAtEachUse);
    getOperation().walk(joinInPlace);
    getOperation().walk(sendFromOwnBuffer);
  }
};
} // namespace
