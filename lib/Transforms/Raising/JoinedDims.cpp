//===- JoinedDims.cpp - Keeping the batch and the rows apart --------------===//
//
// Front ends fold the batch into the rows for each linear layer, and rows that
// are joined with another dimension cannot be sharded. If all ops that the
// joined dimension reaches treat it element by element, and it then is parted
// again, each of them gets a loop for each part. The reshapes between them
// cancel. A dimension that reaches an attention as it is stays joined, since it
// is the sequence.
//
//===----------------------------------------------------------------------===//

#include "DeadOps.h"
#include "Parallelize/RowRules.h"
#include "PlainViews.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace seqpar;

namespace {
/// The dimension `dim` of `collapse`, and each op that runs along it.
struct JoinedDim {
  tensor::CollapseShapeOp collapse;
  unsigned dim;
  llvm::MapVector<Operation *, Factor> users = {};
};

class Separator {
public:
  Separator(Operation *op, ArrayRef<OpFoldResult> parts)
      : rewriter(op), loc(op->getLoc()), parts(parts) {}

  void rewrite(linalg::LinalgOp op, const Factor &factor);
  void rewrite(tensor::ExtractSliceOp op, const Factor &factor);

private:
  SmallVector<ReassociationIndices> getGroups(Value joined, int dim) const;
  Value expand(Value tensor, int dim);
  void replace(Value old, Value expanded, int dim);

  template <typename T>
  static SmallVector<T> substitute(ArrayRef<T> all, size_t position,
                                   ArrayRef<T> some) {
    return llvm::to_vector(llvm::concat<const T>(all.take_front(position), some,
                                                 all.drop_front(position + 1)));
  }

  IRRewriter rewriter;
  Location loc;
  ArrayRef<OpFoldResult> parts;
};
} // namespace

static bool joinsSeveral(RankedTensorType type, ArrayRef<int64_t> group) {
  return llvm::count_if(
             group, [&](int64_t it) { return type.getDimSize(it) != 1; }) > 1;
}

static bool canSeparate(Operation *op) {
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return slice.getDroppedDims().none();
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && !structured.hasIndexSemantics();
}

static bool findUsers(JoinedDim &joined, const Frame &frame) {
  SmallVector<std::pair<Value, int>> pending{{joined.collapse, joined.dim}};
  while (!pending.empty()) {
    auto [value, dim] = pending.pop_back_val();
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      auto expand = dyn_cast<tensor::ExpandShapeOp>(user);
      if (isa<tensor::DimOp>(user) ||
          (expand && joinsSeveral(expand.getResultType(),
                                  expand.getReassociationIndices()[dim])))
        continue;
      if (!canSeparate(user) || !frame.conditions.contains(user->getBlock()))
        return false;
      SmallVector<Factor> factors = getFactors(user, frame);
      Factor *factor = llvm::find_if(factors, [&, dim = dim](const Factor &it) {
        return it.operands[use.getOperandNumber()] == dim;
      });
      if (factor == factors.end())
        return false;
      auto [known, isNew] = joined.users.try_emplace(user, *factor);
      if (known->second.operands != factor->operands)
        return false;
      for (auto [result, next] :
           llvm::zip_equal(user->getResults(), factor->results))
        if (isNew)
          pending.emplace_back(result, next);
    }
  }
  return true;
}

SmallVector<ReassociationIndices> Separator::getGroups(Value joined,
                                                       int dim) const {
  SmallVector<ReassociationIndices> groups(
      cast<ShapedType>(joined.getType()).getRank());
  int64_t next = 0;
  for (auto [number, group] : llvm::enumerate(groups))
    while (group.size() < (static_cast<int>(number) == dim ? parts.size() : 1))
      group.push_back(next++);
  return groups;
}

Value Separator::expand(Value tensor, int dim) {
  if (dim == Factor::none)
    return tensor;
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    return linalg::FillOp::create(rewriter, loc, fill.getInputs(),
                                  expand(fill.getOutputs()[0], dim))
        .getResult(0);
  auto sizes = substitute<OpFoldResult>(
      tensor::getMixedSizes(rewriter, loc, tensor), dim, parts);
  Type element = getElementTypeOrSelf(tensor);
  if (tensor.getDefiningOp<tensor::EmptyOp>())
    return tensor::EmptyOp::create(rewriter, loc, sizes, element);
  auto type = RankedTensorType::get(decomposeMixedValues(sizes).first, element);
  SmallVector<ReassociationIndices> groups = getGroups(tensor, dim);
  tensor = rewriter.createOrFold<tensor::CastOp>(
      loc, tensor::CollapseShapeOp::inferCollapsedType(type, groups), tensor);
  return tensor::ExpandShapeOp::create(rewriter, loc, type, tensor, groups,
                                       sizes);
}

void Separator::replace(Value old, Value expanded, int dim) {
  old.replaceAllUsesWith(rewriter.createOrFold<tensor::CastOp>(
      loc, old.getType(),
      tensor::CollapseShapeOp::create(rewriter, loc, expanded,
                                      getGroups(old, dim))));
}

void Separator::rewrite(linalg::LinalgOp op, const Factor &factor) {
  unsigned joined = op.getIndexingMapMatchingResult(op->getResult(0))
                        .getDimPosition(factor.results.front());
  SmallVector<AffineExpr> loops(op.getNumLoops() + parts.size() - 1);
  bindDimsList(op->getContext(), MutableArrayRef(loops));
  ArrayRef<AffineExpr> ofParts = ArrayRef(loops).slice(joined, parts.size());
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (auto [operand, dim] :
       llvm::zip_equal(op->getOpOperands(), factor.operands)) {
    operands.push_back(expand(operand.get(), dim));
    AffineMap map =
        op.getMatchingIndexingMap(&operand).shiftDims(parts.size() - 1, joined);
    maps.push_back(
        dim == Factor::none
            ? map
            : AffineMap::get(loops.size(), 0,
                             substitute(map.getResults(), dim, ofParts),
                             op->getContext()));
  }
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  kinds.insert(kinds.begin() + joined, parts.size() - 1, kinds[joined]);
  ValueRange inits = ValueRange(operands).take_back(op->getNumResults());
  auto generic = linalg::GenericOp::create(
      rewriter, loc, inits.getTypes(),
      ValueRange(operands).drop_back(inits.size()), inits, maps, kinds);
  rewriter.cloneRegionBefore(op->getRegion(0), generic.getRegion(),
                             generic.getRegion().end());
  for (auto [old, result, dim] :
       llvm::zip_equal(op->getResults(), generic.getResults(), factor.results))
    replace(old, result, dim);
}

void Separator::rewrite(tensor::ExtractSliceOp op, const Factor &factor) {
  int dim = factor.results.front();
  auto repeat = [&](ArrayRef<OpFoldResult> all) {
    return substitute<OpFoldResult>(all, dim,
                                    SmallVector(parts.size(), all[dim]));
  };
  replace(op,
          tensor::ExtractSliceOp::create(
              rewriter, loc, expand(op.getSource(), dim),
              repeat(op.getMixedOffsets()),
              substitute<OpFoldResult>(op.getMixedSizes(), dim, parts),
              repeat(op.getMixedStrides())),
          dim);
}

/// Returns whether it changed `function`.
static bool separateOnce(func::FuncOp function) {
  SymbolTableCollection symbols;
  LengthAnalysis lengths(function, symbols);
  SmallVector<JoinedDim, 0> found;
  DenseSet<Operation *> claimed;
  function.walk([&](tensor::CollapseShapeOp op) {
    for (auto [dim, group] : llvm::enumerate(op.getReassociationIndices())) {
      JoinedDim joined{op, static_cast<unsigned>(dim)};
      // Heads and their channels are joined for good reasons.
      if (group.back() + 1 == op.getSrcType().getRank() ||
          !joinsSeveral(op.getSrcType(), group) ||
          !findUsers(joined, lengths.getEntryFrame()))
        continue;
      // What an earlier one has, it also has all the users of.
      joined.users.remove_if(
          [&](auto &it) { return !claimed.insert(it.first).second; });
      if (!joined.users.empty())
        found.push_back(std::move(joined));
    }
  });

  for (JoinedDim &joined : found) {
    OpBuilder builder(joined.collapse);
    auto parts = llvm::map_to_vector(
        joined.collapse.getReassociationIndices()[joined.dim],
        [&](int64_t dim) {
          return tensor::getMixedSize(builder, joined.collapse.getLoc(),
                                      joined.collapse.getSrc(), dim);
        });
    for (auto &[op, factor] : joined.users) {
      if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
        Separator(op, parts).rewrite(slice, factor);
      else
        Separator(op, parts).rewrite(cast<linalg::LinalgOp>(op), factor);
    }
  }
  eraseDeadOps(function, std::move(claimed));
  return !found.empty();
}

void seqpar::separateJoinedDims(func::FuncOp function) {
  // Reshapes that have cancelled may lay further ones bare.
  for (int roundsLeft = 4; roundsLeft > 0; --roundsLeft) {
    makeViewsPlain(function);
    if (!separateOnce(function))
      return;
  }
  makeViewsPlain(function);
}
