//===- VarianceRules.cpp - Along which axes each op's results differ ------===//
//
// The result of a deterministic op differs where any value that it uses does.
// An op that picks this rank's part adds the axes of its group, and one that
// gives its whole group the same result takes them away. Any other result can
// differ along all axes, so an op without a rule is never trusted.
//
// Contents and dimensions are kept apart, since ranks mostly have different
// data in tensors of one size, and a loop over that size is the same on all.
//
//===----------------------------------------------------------------------===//

#include "VarianceState.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MPI/IR/MPI.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

bool seqpar::isDeterministic(Operation *op) {
  // Another dialect's op may be pure and still read the rank, as upstream's
  // `shard.process_linear_index` does.
  static constexpr std::array dialects = {
      "affine", "arith",  "complex", "index", "linalg", "math",
      "scf",    "seqpar", "tensor",  "tosa",  "ub"};
  auto visit = [](Operation *nested) {
    StringRef dialect = nested->getName().getDialectNamespace();
    // The parts of a split communicator may have different sizes.
    if (auto size = dyn_cast<mpi::CommSizeOp>(nested))
      return WalkResult(
          success(size.getComm().getDefiningOp<mpi::CommWorldOp>() != nullptr));
    return WalkResult(
        success(!isa<CollectiveOpInterface, tosa::CustomOp>(nested) &&
                (llvm::is_contained(dialects, dialect) ||
                 isa<RowwiseOpInterface, mpi::CommWorldOp>(nested))));
  };
  return !op->walk(visit).wasInterrupted() && isMemoryEffectFree(op);
}

/// The differences that `op` makes itself, by picking this rank's part.
static Variance getOwnVariance(const VarianceState &state, Operation *op) {
  auto grouped = dyn_cast<GroupOpInterface>(op);
  auto exchange = dyn_cast<ExchangeOpInterface>(op);
  // An op that is not named here is taken to differ, which is always safe.
  if (!grouped || op->getNumResults() == 0 ||
      (exchange && !exchange.getCut()) ||
      isa<SizeOp, SplitLengthsOp, TotalLengthOp, RegroupLengthsOp, MapLengthsOp,
          GatherLengthsOp, PlanOp>(op))
    return {};
  return {state.getMask(grouped.getGroup()), op->getResult(0)};
}

static ValueVariance inferExchange(VarianceState &state,
                                   ExchangeOpInterface op) {
  Value input = op.getExchanged();
  std::optional<Partition> cut = op.getCut(), joined = op.getJoined();
  bool isCollective = isa<CollectiveOpInterface>(op.getOperation());
  AxisMask outside = isCollective ? ~state.getMask(op.getGroup()) : ~0U;
  Variance own = getOwnVariance(state, op);
  ValueVariance result = state.lookup(input);
  result.contents = state.lookupAll(op->getOperands()).within(outside) | own;
  for (auto [dim, size] : llvm::enumerate(result.dims)) {
    if (cut && dim == cut->dim) {
      size = own | state.lookupAll(cut->lengths) |
             (cut->isKeyHeads ? size : Variance());
    } else if (joined && dim == joined->dim) {
      size = state.lookupAll(joined->lengths);
    } else if (isCollective) {
      state.noteChecked(op, input, dim, op.getGroup());
      size = size.within(outside);
    }
  }
  return result;
}

static ValueVariance inferAttention(const VarianceState &state,
                                    AttentionOpInterface op) {
  unsigned channels = AttentionDims(op.getLayout()).channels;
  ValueVariance result = state.lookup(op.getQuery());
  result.dims[channels] = state.lookup(op.getValue()).dims[channels];
  result.contents = state.lookupAll(op->getOperands());
  if (auto merged = dyn_cast<MergedAttentionOp>(*op))
    result.contents = result.contents.within(~state.getMask(merged.getGroup()));
  else
    result.contents = result.contents | getOwnVariance(state, op);
  return result;
}

static Variance gather(const VarianceState &state, Value length,
                       AxesAttr group) {
  return state.lookupAll(length).within(~state.getMask(group));
}

static ValueVariance inferDeterministic(const VarianceState &state,
                                        Operation *op, Type type) {
  Variance contents, shape;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  for (OpOperand &operand : op->getOpOperands()) {
    ValueVariance variance = state.lookup(operand.get());
    shape.join(variance.getShape());
    // Only scalars and a reshape's second operand can be sizes.
    if (!structured && (variance.dims.empty() || isa<tensor::ReshapeOp>(op)))
      shape.join(variance.contents);
    // An output that is overwritten gives its shape alone.
    if (!structured || !structured.isDpsInit(&operand) ||
        structured.payloadUsesValueFromOperand(&operand) ||
        !structured.getMatchingIndexingMap(&operand).isPermutation())
      contents.join(variance.contents);
  }

  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  contents.join(state.lookupAll(captured.getArrayRef()));
  op->walk(
      [&](Operation *nested) { contents.join(getOwnVariance(state, nested)); });
  // The other dimensions of a row-wise op may follow from its data.
  if ((op->getNumRegions() != 0 && !structured) || isa<RowwiseOpInterface>(op))
    shape.join(contents);
  return VarianceState::spread(type, contents | shape, shape);
}

static ValueVariance inferResult(VarianceState &state, OpResult result) {
  auto ofContents = [](Variance contents) {
    return ValueVariance{std::move(contents), {}};
  };
  Operation *op = result.getOwner();
  return TypeSwitch<Operation *, ValueVariance>(op)
      .Case([&](tensor::DimOp dim) {
        ValueVariance source = state.lookup(dim.getSource());
        std::optional<int64_t> index = dim.getConstantIndex();
        if (index && static_cast<uint64_t>(*index) < source.dims.size())
          return ofContents(source.dims[*index]);
        return ofContents(source.dims.empty()
                              ? source.contents
                              : source.getShape() |
                                    state.lookupAll(dim.getIndex()));
      })
      .Case([&](SplitLengthsOp split) {
        state.noteChecked(op, split.getTotal(), 0, split.getGroup());
        return ofContents(state.lookupAll(split.getTotal()));
      })
      .Case([&](GatherLengthsOp it) {
        return ofContents(gather(state, it.getLength(), it.getGroup()));
      })
      .Case([&](PlanOp plan) {
        PlanLength item = plan.getLengthItems()[result.getResultNumber()];
        return ofContents(gather(state, item.length, item.group));
      })
      .Case([&](RegroupLengthsOp it) {
        // Ranks in different groups of the result pick different entries.
        AxisMask picked = state.getMask(it.getGroup()) &
                          ~state.getMask(it.getSummed()) &
                          ~state.getMask(it.getType().getGroup());
        return ofContents(state.lookupAll(it.getSource()) |
                          Variance(picked, result));
      })
      .Case([&](mpi::CommSplitOp it) {
        // Communicators count as the same if one split has made them.
        return result == it.getNewcomm()
                   ? ofContents(state.lookupAll(it.getComm()))
                   : state.getUnknown(result);
      })
      .Case([&](ExchangeOpInterface it) { return inferExchange(state, it); })
      .Case([&](AttentionOpInterface it) { return inferAttention(state, it); })
      .Case([&](CollectiveOpInterface it) {
        if (!it.hasReplicatedResults())
          return state.getUnknown(result);
        Variance outside = state.lookupAll(op->getOperands())
                               .within(~state.getMask(it.getGroup()));
        return VarianceState::spread(result.getType(), outside, outside);
      })
      .Default([&](Operation *) {
        return isDeterministic(op)
                   ? inferDeterministic(state, op, result.getType())
                   : state.getUnknown(result);
      });
}

void seqpar::applyVarianceRules(VarianceState &state, Operation *op) {
  if (auto plan = dyn_cast<PlanOp>(op))
    for (const PlanAgreement &item : plan.getAgreementItems())
      if (!item.condition && getNumFacts(item.value.getType()) == 1)
        state.noteChecked(op, item.value, 0, item.group);
  for (OpResult result : op->getResults())
    state.define(result, inferResult(state, result));
}
