//===- DeadOps.cpp - Erasing tensors that only give sizes -----------------===//
//
// Front ends ask the scores for their sizes, or use them as a destination, so
// the matrix of scores would outlive the raising of its attention. Such uses
// get an empty tensor instead, whose sizes come from the op's operands. The
// walk goes backwards, so that the op before is freed in turn.
//
//===----------------------------------------------------------------------===//

#include "DeadOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace seqpar;

bool seqpar::readsOnlySize(OpOperand &use) {
  if (auto size = dyn_cast<tensor::DimOp>(use.getOwner()))
    return size.getConstantIndex().has_value();
  auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return op && op.isDpsInit(&use) && !op.payloadUsesValueFromOperand(&use) &&
         op.getMatchingIndexingMap(&use).isPermutation();
}

/// Returns the sizes of `result` without a use of it.
static std::optional<SmallVector<OpFoldResult>> findSizes(OpBuilder &builder,
                                                          OpResult result) {
  Operation *op = result.getOwner();
  Value alike;
  if (auto withInits = dyn_cast<DestinationStyleOpInterface>(op))
    alike = withInits.getTiedOpOperand(result)->get();
  else if (isa<tensor::CastOp>(op) || op->hasTrait<OpTrait::Elementwise>())
    alike = op->getOperands().back();
  if (alike && isa<RankedTensorType>(alike.getType()))
    return tensor::getMixedSizes(builder, op->getLoc(), alike);
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(builder, op, shapes)))
    return std::nullopt;
  return shapes[result.getResultNumber()];
}

/// Returns whether `result` has no use left.
static bool releaseSizes(OpResult result) {
  auto type = dyn_cast<RankedTensorType>(result.getType());
  if (result.use_empty() || !type || isa<tensor::EmptyOp>(result.getOwner()))
    return result.use_empty();
  OpBuilder builder(result.getOwner());
  std::optional<SmallVector<OpFoldResult>> sizes = findSizes(builder, result);
  if (!sizes)
    return false;
  SmallVector<Value> dynamic;
  for (auto [dim, size] : llvm::enumerate(*sizes))
    if (type.isDynamicDim(dim))
      dynamic.push_back(
          getValueOrCreateConstantIndexOp(builder, result.getLoc(), size));
  result.replaceAllUsesWith(
      tensor::EmptyOp::create(builder, result.getLoc(), type, dynamic));
  return true;
}

void seqpar::eraseDeadOps(func::FuncOp function, DenseSet<Operation *> ops) {
  SmallVector<Operation *> all;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) { all.push_back(op); });
  for (Operation *op : llvm::reverse(all)) {
    if (!ops.contains(op) || !wouldOpBeTriviallyDead(op) ||
        !llvm::all_of(op->getUses(), readsOnlySize) ||
        !llvm::all_of(op->getResults(), releaseSizes))
      continue;
    op->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (isa<TensorType>(operand.getType()))
          ops.insert(operand.getDefiningOp());
    });
    op->erase();
  }
}

void seqpar::replaceAndErase(func::FuncOp function,
                             ArrayRef<std::pair<Value, Value>> replacements,
                             DenseSet<Operation *> alsoDead) {
  // In reverse, since a replacement may be a value that is replaced itself.
  for (auto [old, replacement] : llvm::reverse(replacements)) {
    old.replaceAllUsesWith(replacement);
    alsoDead.insert(old.getDefiningOp());
    alsoDead.insert(replacement.getDefiningOp());
  }
  eraseDeadOps(function, std::move(alsoDead));
}
