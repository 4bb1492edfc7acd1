//===- AttentionOps.cpp - Verifiers and shapes of the attention ops -------===//

#include "Shapes.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

AttentionMasks AttentionMasks::read(ValueRange masks, bool hasBlockMask) {
  AttentionMasks named;
  if (hasBlockMask && !masks.empty()) {
    named.blockMask = masks.back();
    masks = masks.drop_back();
  }
  for (Value mask : masks)
    (cast<ShapedType>(mask.getType()).getRank() == 2 ? named.keyMask
                                                     : named.bias) = mask;
  return named;
}

SmallVector<Value, 3> AttentionMasks::list() const {
  SmallVector<Value, 3> masks{keyMask, bias, blockMask};
  llvm::erase(masks, nullptr);
  return masks;
}

static int64_t getSize(Value tensor, unsigned dim) {
  return tensor ? cast<ShapedType>(tensor.getType()).getDimSize(dim)
                : ShapedType::kDynamic;
}

/// Fails if two of `sizes` are static and differ.
static LogicalResult verifySame(Operation *op, StringRef what, StringRef who,
                                ArrayRef<int64_t> sizes) {
  int64_t known = ShapedType::kDynamic;
  for (int64_t size : sizes) {
    if (!mayBeEqual(known, size))
      return op->emitOpError() << "needs one " << what << " for " << who
                               << ", but has " << known << " and " << size;
    known = ShapedType::isDynamic(size) ? known : size;
  }
  return success();
}

static LogicalResult verifyShapes(AttentionOpInterface op) {
  AttentionDims dims(op.getLayout());
  auto agree = [&](unsigned dim, StringRef what, StringRef who,
                   ValueRange tensors) {
    auto sizes = llvm::map_to_vector(
        tensors, [&](Value tensor) { return getSize(tensor, dim); });
    return succeeded(verifySame(op, what, who, sizes));
  };
  Value q = op.getQuery(), k = op.getKey(), v = op.getValue();
  Value o = op->getResult(0), mask = op.getKeyMask();
  return success(
      agree(dims.batch, "batch size", "all tensors", {q, k, v, o}) &&
      agree(dims.rows, "number of rows", "key and value", {k, v}) &&
      agree(dims.rows, "number of rows", "query and result", {q, o}) &&
      agree(dims.heads, "number of heads", "key and value", {k, v}) &&
      agree(dims.heads, "number of heads", "query and result", {q, o}) &&
      agree(dims.channels, "head size", "query and key", {q, k}) &&
      agree(dims.channels, "head size", "value and result", {v, o}) &&
      succeeded(verifySame(op, "batch size", "key and key mask",
                           {getSize(k, dims.batch), getSize(mask, 0)})) &&
      succeeded(verifySame(op, "number of rows", "key and key mask",
                           {getSize(k, dims.rows), getSize(mask, 1)})));
}

/// The first `broadcast` dimensions may also be 1.
static LogicalResult verifyTable(Operation *op, StringRef name, Value table,
                                 ArrayRef<int64_t> sizes,
                                 ArrayRef<StringRef> meanings,
                                 size_t broadcast) {
  for (auto [dim, wanted, meaning] : llvm::enumerate(sizes, meanings))
    if (int64_t size = getSize(table, dim);
        !mayBeEqual(size, wanted) && (size != 1 || dim >= broadcast))
      return op->emitOpError() << "has " << wanted << " " << meaning
                               << ", but its " << name << " is for " << size;
  return success();
}

template <typename Op>
static LogicalResult verifyMasks(Op op) {
  AttentionMasks masks = op.getNamedMasks();
  if (!llvm::equal(masks.list(), op.getMasks()) ||
      (op.getBlockSizeAttr() && !masks.blockMask))
    return op.emitOpError(
        "takes at most a key mask, a bias and a block mask, in that order");
  for (auto [name, mask] :
       {std::pair("key mask", masks.keyMask), std::pair("bias", masks.bias),
        std::pair("block mask", masks.blockMask)}) {
    if (!mask)
      continue;
    auto type = cast<RankedTensorType>(mask.getType());
    bool mayBeFloat = name == StringRef("bias");
    int64_t rank = name == StringRef("key mask") ? 2 : 4;
    if (type.getRank() != rank ||
        !(type.getElementType().isSignlessInteger(1) ||
          (mayBeFloat &&
           isa<Float32Type, BFloat16Type, Float16Type>(type.getElementType()))))
      return op.emitOpError() << "needs a " << rank << "D " << name << " of i1"
                              << (mayBeFloat ? ", f32, bf16 or f16" : "")
                              << ", but has " << type;
  }
  int64_t blockSize = masks.blockMask ? op.getBlockSizeAttr().getInt() : 64;
  if (blockSize <= 0 || blockSize % 64 != 0)
    return op.emitOpError() << "has the block size " << blockSize
                            << ", which is not a positive multiple of 64";
  if (op.getBalanced() && !isa<ParallelAttentionOp, RingAttentionOp>(*op))
    return op.emitOpError("has no ring to balance");

  // Across ranks, the tables are for more rows or heads than the operands.
  AttentionDims dims(op.getLayout());
  auto getWhole = [&](Value tensor, unsigned dim, bool isShared) {
    return isShared ? ShapedType::kDynamic : getSize(tensor, dim);
  };
  bool sharesRows = isa<ParallelAttentionOp, RingAttentionOp>(*op);
  int64_t batch = getSize(op.getQuery(), dims.batch);
  int64_t heads =
      getWhole(op.getQuery(), dims.heads, isa<RingAttentionOp>(*op));
  int64_t queries = getWhole(op.getQuery(), dims.rows, sharesRows);
  int64_t keys = getWhole(op.getKey(), dims.rows, sharesRows);
  auto countBlocks = [&](int64_t rows) {
    return ShapedType::isDynamic(rows)
               ? rows
               : llvm::divideCeilSigned(rows, blockSize);
  };
  return success(succeeded(verifyTable(
                     op, "bias", masks.bias, {batch, heads, queries, keys},
                     {"samples", "heads", "queries", "keys"}, 3)) &&
                 succeeded(verifyTable(
                     op, "block mask", masks.blockMask,
                     {batch, heads, countBlocks(queries), countBlocks(keys)},
                     {"samples", "heads", "query blocks", "key blocks"}, 2)));
}

template <typename Op>
static LogicalResult verifyAttention(Op op) {
  if (failed(verifyMasks(op)) || failed(verifyShapes(op)))
    return failure();
  AttentionDims dims(op.getLayout());
  int64_t queryHeads = getSize(op.getQuery(), dims.heads);
  int64_t keyHeads = getSize(op.getKey(), dims.heads);
  if (queryHeads > 0 && ShapedType::isStatic(keyHeads) &&
      (keyHeads == 0 || queryHeads % keyHeads != 0))
    return op.emitOpError()
           << "has " << keyHeads << " key heads, which do not divide its "
           << queryHeads << " query heads";
  if (op.getScaleAttr() && !op.getScaleAttr().getValue().isFinite())
    return op.emitOpError("needs a finite scale");
  // A misspelt option would be ignored, and the result silently wrong.
  for (NamedAttribute attr : op->getDiscardableAttrs())
    if (!attr.getName().strref().contains('.'))
      return op.emitOpError() << "has no option " << attr.getName();
  return success();
}

static LogicalResult reifyAttention(AttentionOpInterface op, OpBuilder &builder,
                                    ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(op, builder, shapes, [&](uint64_t dim) {
    bool isHeadSize = dim == AttentionDims(op.getLayout()).channels;
    return getDim(builder, op.getLoc(),
                  isHeadSize ? op.getValue() : op.getQuery(), dim);
  });
}

LogicalResult AttentionOp::verify() {
  unsigned rows = AttentionDims(getLayout()).rows;
  if (getDocuments() &&
      failed(verifySame(*this, "number of rows", "query and key with documents",
                        {getSize(getQuery(), rows), getSize(getKey(), rows)})))
    return failure();
  return verifyAttention(*this);
}

LogicalResult
AttentionOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyAttention(*this, builder, shapes);
}

AxesAttr ParallelAttentionOp::getUlyssesGroup() {
  return getUlysses().value_or(AxesAttr::get(getContext(), {}));
}

AxesAttr ParallelAttentionOp::getRingGroup() {
  return getRing().value_or(AxesAttr::get(getContext(), {}));
}

AxesAttr ParallelAttentionOp::getGroup() {
  // The verifier of the group runs before the one that refuses a shared axis.
  SetVector<StringAttr> names;
  names.insert_range(getRingGroup().getNames());
  names.insert_range(getUlyssesGroup().getNames());
  return AxesAttr::get(getContext(), names.getArrayRef());
}

LogicalResult ParallelAttentionOp::verify() {
  for (StringAttr axis : getRingGroup().getNames())
    if (llvm::is_contained(getUlyssesGroup().getNames(), axis))
      return emitOpError() << "names the axis " << axis
                           << " both for Ulysses and for the ring";
  return verifyAttention(*this);
}

LogicalResult
ParallelAttentionOp::reifyResultShapes(OpBuilder &builder,
                                       ReifiedRankedShapedTypeDims &shapes) {
  return reifyAttention(*this, builder, shapes);
}

LogicalResult RingAttentionOp::verify() { return verifyAttention(*this); }

LogicalResult
RingAttentionOp::reifyResultShapes(OpBuilder &builder,
                                   ReifiedRankedShapedTypeDims &shapes) {
  return reifyAttention(*this, builder, shapes);
}

LogicalResult MergedAttentionOp::verify() {
  if (failed(verifyAttention(*this)))
    return failure();
  if (dependsOnOrder())
    return emitOpError("takes no masks but a key mask and a bias");
  return success();
}

LogicalResult
MergedAttentionOp::reifyResultShapes(OpBuilder &builder,
                                     ReifiedRankedShapedTypeDims &shapes) {
  return reifyAttention(*this, builder, shapes);
}
