//===- MaskElement.cpp - One element of a bias, as scalar ops -------------===//
//
// It starts with a read of the bias at symbolic indices. Each read of a tensor
// that is a view or a map is then replaced by the arithmetic for that element,
// which reads earlier tensors in turn. What is left is a formula in the indices
// and in elements of opaque tensors, such as a padding mask. In that, `j <= i`
// looks the same however the model has built and broadcast it.
//
//===----------------------------------------------------------------------===//

#include "MaskElement.h"

#include "Utils/Elements.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace seqpar;

/// Returns the indices into the source of a reshape that only adds or drops
/// dimensions of size one.
static std::optional<SmallVector<Value>>
undoReshape(Operation *op, ValueRange at, Value zero) {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  if (!expand && !collapse)
    return std::nullopt;
  RankedTensorType wide =
      expand ? expand.getResultType() : collapse.getSrcType();
  SmallVector<Value> indices(
      cast<ShapedType>(op->getOperand(0).getType()).getRank(), zero);
  for (auto [joined, group] :
       llvm::enumerate(expand ? expand.getReassociationIndices()
                              : collapse.getReassociationIndices())) {
    auto others = llvm::filter_to_vector(
        group, [&](int64_t dim) { return wide.getDimSize(dim) != 1; });
    if (others.size() > 1)
      return std::nullopt;
    for (size_t dim : others)
      indices[expand ? joined : dim] = at[expand ? dim : joined];
  }
  return indices;
}

/// JAX writes the positions of a static sequence as a constant.
static bool countsFromZero(Operation *op) {
  DenseIntElementsAttr numbers;
  return matchPattern(op, m_Constant(&numbers)) &&
         numbers.getType().getRank() == 1 &&
         numbers.getElementType().isSignlessInteger() &&
         llvm::all_of(llvm::enumerate(numbers), [](const auto &it) {
           return it.value().isNonNegative() && it.value() == it.index();
         });
}

/// Returns what `read` reads in terms of earlier tensors, or null.
static Value lookThrough(tensor::ExtractOp read, Value zero) {
  Operation *op = read.getTensor().getDefiningOp();
  if (!op || op->getNumResults() != 1)
    return nullptr;
  OpBuilder builder(read);
  auto extract = [&](Value tensor, ValueRange at) -> Value {
    return isa<TensorType>(tensor.getType())
               ? tensor::ExtractOp::create(builder, op->getLoc(), tensor, at)
               : tensor;
  };
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>))
    return nullptr;
  if (countsFromZero(op))
    return arith::IndexCastOp::create(builder, op->getLoc(), read.getType(),
                                      read.getIndices().front());
  if (auto indices = undoReshape(op, read.getIndices(), zero))
    return extract(op->getOperand(0), *indices);
  if (OpTrait::hasElementwiseMappableTraits(op) && isMemoryEffectFree(op))
    return builder
        .create(op->getLoc(), op->getName().getIdentifier(),
                llvm::map_to_vector(
                    op->getOperands(),
                    [&](Value it) { return extract(it, read.getIndices()); }),
                read.getType(), llvm::to_vector(op->getAttrDictionary()))
        ->getResult(0);
  auto findRegion = [&](Operation *nested) {
    return WalkResult(success(nested == op || nested->getNumRegions() == 0));
  };
  ElementKind kind = getElementKind(op);
  if ((kind != ElementKind::View && kind != ElementKind::Map) ||
      op->walk(findRegion).wasInterrupted())
    return nullptr;
  return buildElement(builder, /*kernel=*/zero.getDefiningOp(), op,
                      read.getIndices());
}

MaskElement::MaskElement(Value bias)
    : owner(ModuleOp::create(bias.getLoc())), block(*owner->getBody()) {
  Location loc = bias.getLoc();
  OpBuilder builder(bias.getContext());
  builder.setInsertionPointToEnd(&block);
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  SmallVector<Value> indices;
  for (int64_t size : cast<ShapedType>(bias.getType()).getShape()) {
    Value index = block.addArgument(builder.getIndexType(), loc);
    indices.push_back(size == 1 ? zero : index);
  }
  Value first = tensor::ExtractOp::create(builder, loc, bias, indices);
  Operation *user =
      UnrealizedConversionCastOp::create(builder, loc, first.getType(), first);

  // A tensor that is read twice is built twice, so this could grow without end.
  int stepsLeft = 256;
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    for (tensor::ExtractOp read :
         llvm::to_vector(block.getOps<tensor::ExtractOp>()))
      if (Value element = stepsLeft > 0 ? lookThrough(read, zero) : nullptr) {
        read.replaceAllUsesWith(element);
        read.erase();
        --stepsLeft;
        hasChanged = true;
      }

  for (Operation &op : llvm::make_range(block.begin(), user->getIterator())) {
    builder.setInsertionPoint(&op);
    if (SmallVector<Value> folded;
        succeeded(builder.tryFold(&op, folded)) && !folded.empty())
      op.replaceAllUsesWith(folded);
  }
  value = user->getOperand(0);
  user->erase();
}

/// Returns `scalar` and all that it is computed from.
static DenseSet<Value> collectSources(Block &block, Value scalar) {
  DenseSet<Value> sources{scalar};
  for (Operation &op : llvm::reverse(block))
    if (llvm::any_of(op.getResults(),
                     [&](Value it) { return sources.contains(it); }))
      sources.insert_range(op.getOperands());
  return sources;
}

MaskElement::Dims MaskElement::getDims(Value scalar) {
  DenseSet<Value> sources = collectSources(block, scalar);
  Dims dims = 0;
  for (BlockArgument index : block.getArguments())
    dims |= Dims{sources.contains(index)} << index.getArgNumber();
  return dims;
}

Value MaskElement::copy(OpBuilder &builder, Value scalar, ValueRange indices) {
  DenseSet<Value> sources = collectSources(block, scalar);
  IRMapping copies;
  copies.map(block.getArguments(), indices);
  for (Operation &op : block)
    if (llvm::any_of(op.getResults(),
                     [&](Value it) { return sources.contains(it); }))
      builder.clone(op, copies);
  return copies.lookupOrDefault(scalar);
}
