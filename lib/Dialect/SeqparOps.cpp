//===- SeqparOps.cpp - Verifiers, shapes and folders of the ops -----------===//

#include "seqpar/Dialect/SeqparOps.h"

#include "PlanSyntax.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace seqpar;

static ParseResult parseLengthsType(OpAsmParser &, AxesAttr group, Type &type) {
  type = LengthsType::get(group);
  return success();
}

static void printLengthsType(OpAsmPrinter &, Operation *, AxesAttr, Type) {}

#include "seqpar/Dialect/SeqparInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "seqpar/Dialect/SeqparOps.cpp.inc"

static bool mayBeEqual(int64_t a, int64_t b) {
  return ShapedType::isDynamic(a) || ShapedType::isDynamic(b) || a == b;
}

/// Returns the shape of `op`'s result: static where its type is, and otherwise
/// what `getSize` says.
static LogicalResult reifyShape(Operation *op, OpBuilder &builder,
                                ReifiedRankedShapedTypeDims &shapes,
                                function_ref<Value(uint64_t)> getSize) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  SmallVector<OpFoldResult> &shape = shapes.emplace_back();
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    if (ShapedType::isDynamic(size))
      shape.push_back(getSize(dim));
    else
      shape.push_back(builder.getIndexAttr(size));
  }
  return success();
}

static Value getDim(OpBuilder &builder, Location loc, Value tensor,
                    uint64_t dim) {
  return builder.createOrFold<tensor::DimOp>(loc, tensor, dim);
}

//===----------------------------------------------------------------------===//
// Exchanges
//===----------------------------------------------------------------------===//

/// Checks an exchange that changes only the sizes of `changedDims`.
static LogicalResult verifyExchange(Operation *op, ShapedType input,
                                    ShapedType result,
                                    ArrayRef<uint64_t> changedDims) {
  if (input.getRank() != result.getRank() ||
      input.getElementType() != result.getElementType())
    return op->emitOpError("must keep the rank and the element type");
  auto rank = static_cast<uint64_t>(input.getRank());
  for (uint64_t dim : changedDims)
    if (dim >= rank)
      return op->emitOpError()
             << "names dimension " << dim << " of a tensor of rank " << rank;
  if (changedDims.size() > 1 && llvm::all_equal(changedDims))
    return op->emitOpError("must split and concat different dimensions");
  for (uint64_t dim = 0; dim < rank; ++dim)
    if (!llvm::is_contained(changedDims, dim) &&
        !mayBeEqual(input.getDimSize(dim), result.getDimSize(dim)))
      return op->emitOpError()
             << "must keep dimension " << dim << ", but changes it from "
             << input.getDimSize(dim) << " to " << result.getDimSize(dim);
  return success();
}

LogicalResult SplitOp::verify() {
  return verifyExchange(*this, getInput().getType(), getType(), getDim());
}

LogicalResult AllGatherOp::verify() {
  return verifyExchange(*this, getInput().getType(), getType(), getDim());
}

LogicalResult AllToAllOp::verify() {
  return verifyExchange(*this, getInput().getType(), getType(),
                        {getSplitDim(), getConcatDim()});
}

LogicalResult BufferSplitOp::verify() {
  return verifyExchange(*this, getInput().getType(), getOutput().getType(),
                        getDim());
}

LogicalResult BufferAllGatherOp::verify() {
  return verifyExchange(*this, getInput().getType(), getOutput().getType(),
                        getDim());
}

LogicalResult BufferAllToAllOp::verify() {
  return verifyExchange(*this, getInput().getType(), getOutput().getType(),
                        {getSplitDim(), getConcatDim()});
}

LogicalResult SplitOp::reifyResultShapes(OpBuilder &builder,
                                         ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, builder, shapes, [&](uint64_t dim) -> Value {
    if (dim == getDim())
      return LengthOp::create(builder, getLoc(), getLengths(), getGroup());
    return ::getDim(builder, getLoc(), getInput(), dim);
  });
}

LogicalResult
AllGatherOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, builder, shapes, [&](uint64_t dim) -> Value {
    if (dim == getDim())
      return TotalLengthOp::create(builder, getLoc(), getLengths(), getGroup());
    return ::getDim(builder, getLoc(), getInput(), dim);
  });
}

LogicalResult
AllToAllOp::reifyResultShapes(OpBuilder &builder,
                              ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, builder, shapes, [&](uint64_t dim) -> Value {
    if (dim == getSplitDim())
      return LengthOp::create(builder, getLoc(), getSplitLengths(), getGroup());
    if (dim == getConcatDim())
      return TotalLengthOp::create(builder, getLoc(), getConcatLengths(),
                                   getGroup());
    return getDim(builder, getLoc(), getInput(), dim);
  });
}

LogicalResult
AllReduceOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, builder, shapes, [&](uint64_t dim) {
    return getDim(builder, getLoc(), getInput(), dim);
  });
}

//===----------------------------------------------------------------------===//
// Attention and parameters
//===----------------------------------------------------------------------===//

LogicalResult AttentionOp::verify() {
  AttentionDims dims(getLayout());
  auto agree = [&](unsigned dim, StringRef what, StringRef who,
                   ValueRange tensors) {
    int64_t known = ShapedType::kDynamic;
    for (Type type : tensors.getTypes()) {
      int64_t size = cast<ShapedType>(type).getDimSize(dim);
      if (!mayBeEqual(known, size)) {
        emitOpError() << "needs one " << what << " for " << who << ", but has "
                      << known << " and " << size;
        return false;
      }
      known = ShapedType::isDynamic(size) ? known : size;
    }
    return true;
  };
  Value q = getQuery(), k = getKey(), v = getValue(), o = getResult();
  if (!agree(dims.batch, "batch size", "all tensors", {q, k, v, o}) ||
      !agree(dims.rows, "number of rows", "key and value", {k, v}) ||
      !agree(dims.rows, "number of rows", "query and result", {q, o}) ||
      !agree(dims.heads, "number of heads", "key and value", {k, v}) ||
      !agree(dims.heads, "number of heads", "query and result", {q, o}) ||
      !agree(dims.channels, "head size", "query and key", {q, k}) ||
      !agree(dims.channels, "head size", "value and result", {v, o}))
    return failure();

  int64_t queryHeads = getQuery().getType().getDimSize(dims.heads);
  int64_t keyHeads = getKey().getType().getDimSize(dims.heads);
  if (queryHeads > 0 && ShapedType::isStatic(keyHeads) &&
      (keyHeads == 0 || queryHeads % keyHeads != 0))
    return emitOpError() << "has " << keyHeads
                         << " key heads, which do not divide its " << queryHeads
                         << " query heads";
  if (getScale() && !getScaleAttr().getValue().isFinite())
    return emitOpError("needs a finite scale");
  // A misspelt option would be ignored, and the result silently wrong.
  for (NamedAttribute attr : (*this)->getDiscardableAttrs())
    if (!attr.getName().strref().contains('.'))
      return emitOpError() << "has no option " << attr.getName();
  return success();
}

LogicalResult
AttentionOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, builder, shapes, [&](uint64_t dim) {
    bool isHeadSize = dim == AttentionDims(getLayout()).channels;
    return getDim(builder, getLoc(), isHeadSize ? getValue() : getQuery(), dim);
  });
}

LogicalResult ParameterOp::verify() {
  if (getKey().count("{}") != (getIndex() ? 1 : 0))
    return emitOpError(getIndex() ? "has an index, so its name needs one '{}'"
                                  : "has '{}' in its name, but no index");
  return success();
}

//===----------------------------------------------------------------------===//
// Internal ops
//===----------------------------------------------------------------------===//

LogicalResult RegroupLengthsOp::verify() {
  if (!getGroup().includes(getSummed()) ||
      !getGroup().includes(getType().getGroup()))
    return emitOpError("names an axis that its source does not cover");
  return success();
}

LogicalResult MapLengthsOp::verifyRegions() {
  if (llvm::count(getOperandTypes(), getType()) != getNumOperands())
    return emitOpError("needs lists over the group of its result");
  Block *body = getBody();
  if (body->getNumArguments() != getSources().size() ||
      !llvm::all_of(body->getArgumentTypes(), llvm::IsaPred<IndexType>) ||
      !isa<YieldOp>(body->back()))
    return emitOpError("needs a body from one index for each list to a yield");
  return success();
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  auto checksEarlier = [&](Operation *user) {
    return isa<CheckOp>(user) && user->getBlock() == op->getBlock() &&
           user->isBeforeInBlock(op);
  };
  if (!matchPattern(op.getCondition(), m_One()) &&
      llvm::none_of(op.getCondition().getUsers(), checksEarlier))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

OpFoldResult GuardOp::fold(FoldAdaptor) {
  return matchPattern(getCondition(), m_One()) ? getValue() : Value();
}

LogicalResult BufferMatmulOp::verify() {
  auto shared = static_cast<int64_t>(getBatchRank() + getDepthRank());
  int64_t rowRank = getLhs().getType().getRank() - shared;
  int64_t columnRank = getRhs().getType().getRank() - shared;
  if (shared < 0 || rowRank < 0 || columnRank < 0 ||
      getOutput().getType().getRank() !=
          static_cast<int64_t>(getBatchRank()) + rowRank + columnRank)
    return emitOpError("has operands whose ranks do not fit");
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto kernel = symbolTable.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getKernelAttr());
  if (!kernel || kernel.isExternal() || kernel.getNumResults() != 0 ||
      !llvm::equal(kernel.getArgumentTypes(), getOperandTypes()))
    return emitOpError("needs a kernel that takes a range and the captures");
  return success();
}
