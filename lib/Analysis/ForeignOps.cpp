//===- ForeignOps.cpp - What is known of other dialects' ops --------------===//

#include "seqpar/Analysis/ForeignOps.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace seqpar;

bool seqpar::isForeign(Operation *op) {
  static constexpr std::array dialects = {
      "affine", "arith", "builtin", "cf",     "complex", "func", "index",
      "linalg", "math",  "scf",     "seqpar", "tensor",  "ub"};
  return !llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

static bool fits(const RowwiseDim &dims, Operation *op) {
  SmallVector<int64_t> sizes;
  auto hasDim = [&](Type type, int dim) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor || dim < 0 || dim >= tensor.getRank())
      return false;
    sizes.push_back(tensor.getDimSize(dim));
    return true;
  };
  // Without an operand that has them, nothing says how many rows there are.
  return llvm::equal(op->getOperandTypes(), dims.operands,
                     [&](Type type, int dim) {
                       return dim == RowwiseDim::none || hasDim(type, dim);
                     }) &&
         !sizes.empty() &&
         llvm::equal(op->getResultTypes(), dims.results, hasDim) &&
         succeeded(verifyCompatibleDims(sizes));
}

/// A dynamic size may turn out to be 1 and be broadcast, unless all are equal.
static SmallVector<RowwiseDim>
getBroadcastDims(Operation *op,
                 function_ref<LengthExpr(Value, unsigned)> getLength) {
  auto result = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  SmallVector<RowwiseDim> found;
  for (int dim = 0; result && dim < result.getRank(); ++dim) {
    RowwiseDim dims{{}, {dim}};
    SmallVector<LengthExpr> lengths;
    for (Value operand : op->getOperands()) {
      // Shifts and zero points have one element, and another rank.
      auto type = dyn_cast<RankedTensorType>(operand.getType());
      if (!type)
        return {};
      bool hasRows =
          type.getRank() == result.getRank() && type.getDimSize(dim) != 1;
      dims.operands.push_back(hasRows ? dim : RowwiseDim::none);
      if (hasRows)
        lengths.push_back(getLength(operand, dim));
    }
    if (!lengths.empty() && llvm::all_equal(lengths))
      found.push_back(dims);
  }
  return found;
}

SmallVector<RowwiseDim> seqpar::getForeignRowwiseDims(
    Operation *op, function_ref<LengthExpr(Value, unsigned)> getLength) {
  if (auto rowwise = dyn_cast<RowwiseOpInterface>(op))
    return llvm::filter_to_vector(
        rowwise.getRowwiseDims(),
        [&](const RowwiseDim &it) { return fits(it, op); });
  if (op->hasTrait<OpTrait::tosa::TosaElementwiseOperator>() ||
      isa<tosa::CastOp, tosa::IdentityOp, tosa::MulOp, tosa::NegateOp>(op))
    return getBroadcastDims(op, getLength);
  return {};
}

static LogicalResult verifySizes(LengthsOpInterface op) {
  unsigned count = 0;
  for (Type type : op->getOperandTypes()) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    count += tensor ? tensor.getRank() : isWord(type);
  }
  for (OpResult result : op->getResults()) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    AffineMap map =
        type ? op.getResultSizes(result.getResultNumber()) : AffineMap();
    if (map &&
        (map.getNumInputs() != count || map.getNumResults() != type.getRank()))
      return op.emitOpError()
             << "must map the " << count << " sizes of its operands to the "
             << type.getRank() << " of its result, but gives "
             << AffineMapAttr::get(map);
  }
  return success();
}

static LogicalResult verifyCollective(CollectiveOpInterface op) {
  // MLIR links an interface to its base only when it is attached.
  if (!op->getName()
           .getInterface<CollectiveOpInterface>()
           ->implGroupOpInterface)
    return op.emitOpError(
        "must be given GroupOpInterface before CollectiveOpInterface");
  for (auto [number, type] : llvm::enumerate(op->getOperandTypes()))
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      for (uint64_t dim : op.getUnevenDims(number))
        if (dim >= static_cast<uint64_t>(tensor.getRank()))
          return op.emitOpError()
                 << "names the uneven dimension " << dim << " of operand "
                 << number << ", which has the type " << type;
  return success();
}

static LogicalResult verifyOp(Operation *op) {
  if (auto rowwise = dyn_cast<RowwiseOpInterface>(op))
    for (const RowwiseDim &dims : rowwise.getRowwiseDims())
      if (!fits(dims, op))
        return op->emitOpError(
            "must name a row-wise dimension of each result and of some "
            "operands, all of one size, and none for each other operand");
  if (auto lengths = dyn_cast<LengthsOpInterface>(op);
      lengths && failed(verifySizes(lengths)))
    return failure();
  if (auto collective = dyn_cast<CollectiveOpInterface>(op);
      collective && failed(verifyCollective(collective)))
    return failure();
  auto grouped = dyn_cast<GroupOpInterface>(op);
  if (grouped && !grouped.getGroup())
    return op->emitOpError("must name its group");
  return grouped ? verifyGroup(op, grouped.getGroup()) : success();
}

LogicalResult seqpar::verifyForeignOps(Operation *root) {
  auto verify = [](Operation *op) {
    return isForeign(op) ? WalkResult(verifyOp(op)) : WalkResult::advance();
  };
  return failure(root->walk(verify).wasInterrupted());
}
