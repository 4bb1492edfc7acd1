//===- AttentionOps.cpp - Verifiers and shapes of the attention ops -------===//

#include "Shapes.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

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

static LogicalResult verifyAttention(AttentionOpInterface op) {
  if (failed(verifyShapes(op)))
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
