//===- SendBuffers.cpp - Have kernels write the message of an exchange ----===//
//
// The pieces for the peers lie one after the other in the message, so no
// strided view of the input's shape fits it. But one with a further dimension
// for the peer does. The exchange then splits that dimension by ones, which
// leaves the order of the message as it was, and the runtime finds each piece
// in place.
//
//===----------------------------------------------------------------------===//

#include "SendBuffers.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace seqpar;
using Sizes = SmallVector<OpFoldResult>;

SmallVector<Value> seqpar::allocateMessage(ImplicitLocOpBuilder &builder,
                                           ArrayRef<Sizes> shapes, Type element,
                                           uint64_t outer, int64_t numPeers) {
  auto getValue = [&](OpFoldResult it) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), it);
  };
  struct View {
    Value offset;
    Sizes sizes, strides;
  };
  SmallVector<View> views;
  Value width = getValue(builder.getIndexAttr(0)), rows = width;
  for (const Sizes &sizes : shapes) {
    Sizes strides(sizes.size());
    Value stride = getValue(builder.getIndexAttr(1));
    for (size_t dim = sizes.size(); dim-- > 0;) {
      strides[dim] = getAsOpFoldResult(stride);
      if (dim != outer)
        stride =
            builder.createOrFold<arith::MulIOp>(stride, getValue(sizes[dim]));
    }
    views.push_back({width, sizes, strides});
    rows = builder.createOrFold<arith::MaxSIOp>(rows, getValue(sizes[outer]));
    width = builder.createOrFold<arith::AddIOp>(width, stride);
  }
  OpFoldResult peers = builder.getIndexAttr(numPeers);
  Value message = memref::AllocOp::create(
      builder, numPeers == 1 ? Sizes{rows, width} : Sizes{peers, rows, width},
      element);
  return llvm::map_to_vector(views, [&](View &view) -> Value {
    view.strides[outer] = width;
    if (numPeers != 1) {
      view.sizes.push_back(peers);
      view.strides.push_back(builder.createOrFold<arith::MulIOp>(rows, width));
    }
    return memref::ReinterpretCastOp::create(builder, message, view.offset,
                                             view.sizes, view.strides);
  });
}

/// Returns the op that computes `input` for `exchange` alone, or null.
static linalg::GenericOp findWriter(Value input, Operation *exchange) {
  if (!input.getDefiningOp<memref::AllocOp>() || !input.hasNUses(2))
    return {};
  for (Operation *user : input.getUsers())
    if (auto op = dyn_cast<linalg::GenericOp>(user);
        op && op->getBlock() == exchange->getBlock() &&
        op->isBeforeInBlock(exchange) && op.getNumDpsInits() == 1 &&
        op.getDpsInits().front() == input &&
        op.getIndexingMapsArray().back().isIdentity())
      return op;
  return {};
}

/// The loop `split` becomes one over the peers, and one over a peer's piece.
static void writeInPieces(linalg::GenericOp op, unsigned split, Value pieces) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  int64_t pieceSize = cast<MemRefType>(pieces.getType()).getDimSize(split);
  unsigned numLoops = op.getNumLoops() + 1;
  SmallVector<AffineExpr> loops;
  for (unsigned loop = 0; loop < numLoops; ++loop)
    if (loop != split)
      loops.push_back(builder.getAffineDimExpr(loop));
  AffineExpr peer = builder.getAffineDimExpr(split);
  SmallVector<AffineExpr> ofPieces = loops;
  ofPieces.push_back(peer);
  loops[split] = peer * pieceSize + loops[split];

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (AffineMap &map : maps)
    map = map.replaceDimsAndSymbols(loops, {}, numLoops, 0);
  maps.back() = AffineMap::get(numLoops, 0, ofPieces, op.getContext());
  auto writer = linalg::GenericOp::create(
      builder, op.getInputs(), pieces, maps,
      SmallVector(numLoops, utils::IteratorType::parallel));
  writer.getRegion().takeBody(op.getRegion());
  op.erase();
  SmallVector<linalg::IndexOp> indices;
  writer.walk([&](linalg::IndexOp index) { indices.push_back(index); });
  for (linalg::IndexOp index : indices) {
    if (index.getDim() < split)
      continue;
    builder.setInsertionPoint(index);
    Value place = linalg::IndexOp::create(builder, index.getDim() + 1);
    if (index.getDim() == split) {
      Value ofPeer = linalg::IndexOp::create(builder, split);
      Value first = arith::MulIOp::create(
          builder, ofPeer, arith::ConstantIndexOp::create(builder, pieceSize));
      place = arith::AddIOp::create(builder, first, place);
    }
    index.replaceAllUsesWith(place);
    index.erase();
  }
}

/// Views `buffer` with its dimension `split` in pieces, along a last dimension.
static Value viewInPieces(ImplicitLocOpBuilder &builder, Value buffer,
                          uint64_t split, int64_t numPieces) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  Sizes sizes = layout.getConstifiedMixedSizes();
  Sizes strides = layout.getConstifiedMixedStrides();
  auto getValue = [&](OpFoldResult it) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), it);
  };
  OpFoldResult count = builder.getIndexAttr(numPieces);
  Value size = builder.createOrFold<arith::DivUIOp>(getValue(sizes[split]),
                                                    getValue(count));
  strides.push_back(getAsOpFoldResult(
      builder.createOrFold<arith::MulIOp>(size, getValue(strides[split]))));
  sizes[split] = getAsOpFoldResult(size);
  sizes.push_back(count);
  return memref::ReinterpretCastOp::create(
      builder, buffer, layout.getConstifiedMixedOffset(), sizes, strides);
}

/// Returns the sizes of `buffer`, if they can be had at the builder's position.
static std::optional<Sizes> getSizesEarly(ImplicitLocOpBuilder &builder,
                                          Value buffer) {
  DominanceInfo dominance;
  auto isThere = [&](Value it) {
    return dominance.properlyDominates(it, &*builder.getInsertionPoint());
  };
  auto allocation = buffer.getDefiningOp<memref::AllocOp>();
  if (allocation && llvm::all_of(allocation.getDynamicSizes(), isThere))
    return allocation.getMixedSizes();
  if (isThere(buffer))
    return memref::getMixedSizes(builder, builder.getLoc(), buffer);
  return std::nullopt;
}

static bool splitsEvenly(BufferPackedExchangeOp exchange, int64_t numPeers) {
  for (auto [input, lengths, isKeyHeads] :
       llvm::zip_equal(exchange.getInputs(), exchange.getSplitLengths(),
                       exchange.getKeyHeads())) {
    int64_t size =
        cast<MemRefType>(input.getType()).getDimSize(exchange.getSplitDim());
    auto split = lengths.getDefiningOp<SplitLengthsOp>();
    if (isKeyHeads || !split || getConstantIntValue(split.getTotal()) != size ||
        size <= 0 || size % numPeers != 0)
      return false;
  }
  return true;
}

void seqpar::writeInputsAsMessage(BufferPackedExchangeOp exchange) {
  int64_t numPeers =
      MeshAttr::lookup(exchange).getGroupSize(exchange.getGroup()).value_or(1);
  uint64_t split = exchange.getSplitDim();
  if (numPeers == 1 || exchange.getSplitLengths().empty() ||
      exchange.getOuterDim() == split || !splitsEvenly(exchange, numPeers))
    return;
  auto inputs = llvm::to_vector_of<Value>(exchange.getInputs());
  auto writers = llvm::map_to_vector(
      inputs, [&](Value input) { return findWriter(input, exchange); });
  Operation *first = exchange;
  for (linalg::GenericOp writer : writers)
    if (writer && writer->isBeforeInBlock(first))
      first = writer;
  if (first == exchange)
    return;

  ImplicitLocOpBuilder builder(exchange.getLoc(), first);
  SmallVector<Sizes> shapes;
  for (Value input : inputs) {
    std::optional<Sizes> sizes = getSizesEarly(builder, input);
    if (!sizes)
      return;
    shapes.emplace_back(*sizes)[split] = builder.getIndexAttr(
        cast<MemRefType>(input.getType()).getDimSize(split) / numPeers);
  }
  SmallVector<Value> pieces =
      allocateMessage(builder, shapes, getElementTypeOrSelf(inputs.front()),
                      exchange.getOuterDim(), numPeers);

  builder.setInsertionPoint(exchange);
  exchange.getInputsMutable().assign(pieces);
  for (auto [input, writer, target] :
       llvm::zip_equal(inputs, writers, pieces)) {
    if (!writer) {
      memref::CopyOp::create(
          builder, viewInPieces(builder, input, split, numPeers), target);
      continue;
    }
    writeInPieces(writer, split, target);
    input.getDefiningOp()->erase();
  }
  for (OpOperand &output : exchange.getOutputsMutable())
    output.set(viewInPieces(builder, output.get(), split, /*numPieces=*/1));
  Value ones = SplitLengthsOp::create(
      builder, arith::ConstantIndexOp::create(builder, numPeers),
      exchange.getGroup());
  exchange.getSplitLengthsMutable().assign(SmallVector(inputs.size(), ones));
  exchange.setSplitDim(shapes.front().size());
}
