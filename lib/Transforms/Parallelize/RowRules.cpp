//===- RowRules.cpp - Which ops treat each row on its own -----------------===//
//
// A factor of an op names a dimension of each result, and of some operands,
// such that row i of the results needs only row i of those operands. The op can
// then run on any piece of that dimension, with its other operands whole. For
// linalg, each loop that does not reduce and is a plain index gives one. Other
// ops have a rule each. To miss a factor only costs a gather.
//
//===----------------------------------------------------------------------===//

#include "RowRules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Analysis/ForeignOps.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

using Factors = SmallVector<Factor>;

LengthExpr seqpar::getFact(OpFoldResult value, const Frame &frame,
                           LengthExprBuilder &exprs) {
  if (auto attr = dyn_cast<Attribute>(value))
    return exprs.constant(cast<IntegerAttr>(attr).getInt());
  return frame.getFacts(cast<Value>(value)).front();
}

/// For an op with one result, and its first `operands`.
static Factor makeFactor(Operation *op, ArrayRef<int> operands,
                         int64_t result) {
  Factor factor{SmallVector<int>(operands), {static_cast<int>(result)}};
  factor.operands.resize(op->getNumOperands(), Factor::none);
  return factor;
}

/// For an op whose tensors all have the rank of its results.
static Factors getSameDims(Operation *op, function_ref<bool(int)> isLocal) {
  Factors factors;
  for (int dim = 0;
       dim < cast<RankedTensorType>(op->getResult(0).getType()).getRank();
       ++dim) {
    if (!isLocal(dim))
      continue;
    Factor &factor = factors.emplace_back();
    factor.results.assign(op->getNumResults(), dim);
    for (Type type : op->getOperandTypes())
      factor.operands.push_back(isa<RankedTensorType>(type) ? dim
                                                            : Factor::none);
  }
  return factors;
}

std::optional<Factor> seqpar::getLoopFactor(linalg::LinalgOp op,
                                            unsigned loop) {
  // Only a generic op's body can be given the positions of its rows.
  if (!isMemoryEffectFree(op) ||
      (op.hasIndexSemantics() && !isa<linalg::GenericOp>(op)))
    return std::nullopt;
  Factor factor;
  for (OpOperand &operand : op->getOpOperands()) {
    int found = Factor::none;
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      if (!index.isFunctionOfDim(loop))
        continue;
      if (!isa<AffineDimExpr>(index) || found != Factor::none)
        return std::nullopt;
      found = static_cast<int>(dim);
    }
    factor.operands.push_back(found);
    if (op.isDpsInit(&operand))
      factor.results.push_back(found);
  }
  return factor;
}

static Factors getLinalgFactors(linalg::LinalgOp op) {
  Factors factors;
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    if (std::optional<Factor> factor = getLoopFactor(op, loop);
        factor && !llvm::is_contained(factor->results, Factor::none))
      factors.push_back(std::move(*factor));
  return factors;
}

/// Calls `visit` with each dimension that the reshape joins only with ones.
static void forEachKeptDim(ArrayRef<ReassociationIndices> groups,
                           RankedTensorType expanded,
                           function_ref<void(int, int)> visit) {
  for (auto [collapsed, group] : llvm::enumerate(groups)) {
    auto others = llvm::filter_to_vector(
        group, [&](int64_t dim) { return expanded.getDimSize(dim) != 1; });
    if (others.size() == 1)
      visit(static_cast<int>(collapsed), static_cast<int>(others.front()));
  }
}

/// Calls `visit` with each dimension of `whole` that the slice takes all of,
/// and its number in the slice.
template <typename SliceOp>
static void forEachFullDim(SliceOp op, Value whole, const Frame &frame,
                           function_ref<void(int, int)> visit) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  int kept = 0;
  for (auto [dim, offset, size, stride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    if (dropped[dim])
      continue;
    LengthExpr extent = frame.getFacts(whole)[dim];
    std::optional<int64_t> constant = getConstantIntValue(size);
    bool isAll = constant
                     ? extent->isConstant() && extent->constant == *constant
                     : frame.getFacts(cast<Value>(size)).front() == extent;
    if (isAll && isZeroInteger(offset) && isOneInteger(stride))
      visit(static_cast<int>(dim), kept);
    ++kept;
  }
}

/// For a gather or a scatter, calls `visit` with each dimension of `whole` that
/// is not `indexed`, and its number in `slices`.
static void forEachUnindexedDim(ShapedType whole, ArrayRef<int64_t> indexed,
                                ShapedType indices, ShapedType slices,
                                function_ref<void(int, int)> visit) {
  auto next = static_cast<int>(indices.getRank() - 1);
  bool keepsDims = slices.getRank() == next + whole.getRank();
  for (int dim = 0; dim < whole.getRank(); ++dim) {
    if (!llvm::is_contained(indexed, dim))
      visit(dim, next++);
    else
      next += keepsDims;
  }
}

static bool isElementwise(Operation *op) {
  // On a scalar condition, a select may choose between tensors of different
  // sizes.
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return isa<TensorType>(select.getCondition().getType());
  return op->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(op);
}

Factors seqpar::getFactors(Operation *op, const Frame &frame) {
  auto isUnranked = llvm::IsaPred<UnrankedTensorType>;
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>) ||
      llvm::any_of(op->getOperandTypes(), isUnranked))
    return {};
  auto all = [](int) { return true; };
  Factors factors;
  auto add = [&](ArrayRef<int> operands, int64_t result) {
    factors.push_back(makeFactor(op, operands, result));
  };
  TypeSwitch<Operation *>(op)
      .Case([&](linalg::LinalgOp it) { factors = getLinalgFactors(it); })
      .Case([&](linalg::SoftmaxOp it) {
        factors = getSameDims(
            op, [&](uint64_t dim) { return dim != it.getDimension(); });
      })
      .Case([&](tensor::ConcatOp it) {
        factors =
            getSameDims(op, [&](uint64_t dim) { return dim != it.getDim(); });
      })
      .Case([&](tensor::PadOp it) {
        factors = getSameDims(op, [&](int dim) {
          return it.getConstantPaddingValue() &&
                 isZeroInteger(it.getMixedLowPad()[dim]) &&
                 isZeroInteger(it.getMixedHighPad()[dim]);
        });
      })
      .Case<tensor::EmptyOp, tensor::SplatOp, tensor::CastOp,
            tensor::BitcastOp>([&](auto) { factors = getSameDims(op, all); })
      .Case([&](tensor::ExpandShapeOp it) {
        forEachKeptDim(it.getReassociationIndices(), it.getResultType(),
                       [&](int from, int to) { add(from, to); });
      })
      .Case([&](tensor::CollapseShapeOp it) {
        forEachKeptDim(it.getReassociationIndices(), it.getSrcType(),
                       [&](int to, int from) { add(from, to); });
      })
      .Case([&](tensor::ExtractSliceOp it) {
        forEachFullDim(it, it.getSource(), frame,
                       [&](int from, int to) { add(from, to); });
      })
      .Case([&](tensor::InsertSliceOp it) {
        forEachFullDim(it, it.getDest(), frame,
                       [&](int to, int from) { add({from, to}, to); });
      })
      .Case([&](tensor::GatherOp it) {
        for (int dim = 0; dim < it.getIndices().getType().getRank() - 1; ++dim)
          add({Factor::none, dim}, dim);
        forEachUnindexedDim(it.getSource().getType(), it.getGatherDims(),
                            it.getIndices().getType(), it.getType(),
                            [&](int from, int to) { add(from, to); });
      })
      .Case([&](tensor::ScatterOp it) {
        forEachUnindexedDim(it.getDest().getType(), it.getScatterDims(),
                            it.getIndices().getType(), it.getSource().getType(),
                            [&](int to, int from) { add({from, to}, to); });
      })
      .Case([&](ExchangeOpInterface it) {
        factors = getSameDims(op, [&](uint64_t dim) {
          return llvm::none_of(std::array{it.getCut(), it.getJoined()},
                               [&](const std::optional<Partition> &moved) {
                                 return moved && moved->dim == dim;
                               });
        });
      })
      .Case([&](AttentionOp it) {
        // Against whole keys, a query needs its position only for these masks.
        auto rows = static_cast<int>(AttentionDims(it.getLayout()).rows);
        if (!it.dependsOnPositions())
          add(rows, rows);
      })
      .Default([&](Operation *) {
        factors = isElementwise(op) && !isa<RowwiseOpInterface>(op)
                      ? getSameDims(op, all)
                      : getForeignRowwiseDims(op, [&](Value it, unsigned dim) {
                          return frame.getFacts(it)[dim];
                        });
      });
  return factors;
}
