//===- VarianceAnalysis.cpp - Variance through control flow and calls -----===//
//
// Values can differ between ranks because their operands do, or because the
// ranks took different ways to them. So the interpreter hands each block its
// control: the axes along which the branches and loops around it can differ.
// The variance of a branch's condition, or of a loop's bounds, joins the
// control of its blocks and the variance of its results.
//
// A loop is read again until nothing grows. A callee is read once for each
// variance of its arguments and control, so that one caller's differences do
// not count against another. VarianceRules.cpp has the ops without control
// flow.
//
//===----------------------------------------------------------------------===//

#include "seqpar/Analysis/VarianceAnalysis.h"

#include "VarianceState.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace seqpar;

/// Deeper callees are read later, and nothing is known of their results.
static constexpr unsigned maxCallDepth = 128;

using Variances = SmallVector<ValueVariance, 2>;

namespace {
struct Call {
  VarianceFrame *frame = nullptr;
  Variances arguments;
  Variance control;
  /// Absent while the callee is being read.
  std::optional<Variances> results;
  SmallVector<VarianceState::Bound> checks;
};

class Interpreter {
public:
  Interpreter(const LengthExprBuilder &exprs, std::deque<VarianceFrame> &frames,
              SymbolTableCollection &symbols)
      : exprs(exprs), frames(frames), symbols(symbols) {}

  void run(const Frame &entry);

private:
  Call &enter(func::FuncOp callee, const Frame *lengths, Variances arguments,
              const Variance &control);
  void visitFunction(Call &call);

  /// These return the variance of the operands that leave the block or region.
  Variances visitOps(VarianceState &state, Block &block,
                     const Variance &control);
  Variances visitBlock(VarianceState &state, Block &block,
                       const Variance &control);
  Variances visitRegion(VarianceState &state, Region &region,
                        const Variance &control);

  void visitOp(VarianceState &state, Operation *op, const Variance &control);
  void visitCall(VarianceState &state, func::CallOp op,
                 const Variance &control);
  void visitAddress(VarianceState &state, Operation *op,
                    FlatSymbolRefAttr name);
  void visitFor(VarianceState &state, scf::ForOp loop, const Variance &control);
  void visitWhile(VarianceState &state, scf::WhileOp loop,
                  const Variance &control);
  void visitChoice(VarianceState &state, Operation *op,
                   const Variance &control);
  void visitOther(VarianceState &state, Operation *op);

  const LengthExprBuilder &exprs;
  std::deque<VarianceFrame> &frames;
  SymbolTableCollection &symbols;
  std::map<SmallVector<uintptr_t>, Call> calls;
  SmallVector<Call *> postponed;
  unsigned depth = 0;
};
} // namespace

static Variances lookupEach(const VarianceState &state, ValueRange values) {
  return llvm::map_to_vector<2>(values,
                                [&](Value it) { return state.lookup(it); });
}

/// Adds `variances`, and `choice` in all their parts, to `values`. Returns
/// whether any grew.
static bool defineEach(VarianceState &state, ValueRange values,
                       ArrayRef<ValueVariance> variances,
                       const Variance &choice = {}) {
  bool hasGrown = false;
  for (auto [value, given] : llvm::zip(values, variances)) {
    ValueVariance variance = given;
    variance.join(VarianceState::spread(value.getType(), choice, choice));
    hasGrown |= state.define(value, std::move(variance));
  }
  return hasGrown;
}

static void defineUnknown(VarianceState &state, ValueRange values) {
  for (Value value : values)
    state.define(value, state.getUnknown(value));
}

//===----------------------------------------------------------------------===//
// Blocks and regions
//===----------------------------------------------------------------------===//

Variances Interpreter::visitOps(VarianceState &state, Block &block,
                                const Variance &control) {
  state.frame.control[&block].join(control);
  for (Operation &op : block)
    visitOp(state, &op, control);
  return block.empty() ? Variances()
                       : lookupEach(state, block.back().getOperands());
}

Variances Interpreter::visitBlock(VarianceState &state, Block &block,
                                  const Variance &control) {
  VarianceState::Mark mark = state.getMark();
  Variances yielded = visitOps(state, block, control);
  state.restore(mark);
  return yielded;
}

/// Passes the operands of `exit` on to its successors, and returns the variance
/// of the choice among them.
static Variance followBranch(VarianceState &state, Operation *exit,
                             const Variance &earlierChoices) {
  auto branch = dyn_cast<BranchOpInterface>(exit);
  for (auto [number, successor] : llvm::enumerate(exit->getSuccessors())) {
    if (!branch ||
        branch.getSuccessorOperands(number).getProducedOperandCount())
      defineUnknown(state, successor->getArguments());
    else
      defineEach(state, successor->getArguments(),
                 lookupEach(state, branch.getSuccessorOperands(number)
                                       .getForwardedOperands()),
                 earlierChoices);
  }
  if (exit->getNumSuccessors() < 2)
    return {};
  if (!isa<cf::CondBranchOp, cf::SwitchOp>(exit))
    return Variance(state.getAllAxes(), {}).steering(exit);
  return state.lookupAll(exit->getOperand(0)).steering(exit);
}

/// With several blocks, each branch is taken to steer all but the first.
Variances Interpreter::visitRegion(VarianceState &state, Region &region,
                                   const Variance &control) {
  if (region.empty())
    return {};
  if (region.hasOneBlock())
    return visitBlock(state, region.front(), control);

  Variances results;
  Variance choice = state.steering.lookup(&region);
  for (bool hasGrown = true; hasGrown;) {
    size_t growth = state.getGrowth();
    hasGrown = false;
    for (Block &block : region) {
      Variances leaving = visitBlock(
          state, block, block.isEntryBlock() ? control : control | choice);
      hasGrown |= choice.join(followBranch(state, &block.back(), choice));
      if (block.getNumSuccessors() != 0)
        continue;
      results.resize(std::max(results.size(), leaving.size()));
      for (auto [result, variance] : llvm::zip(results, leaving))
        result.join(variance);
    }
    hasGrown |= state.getGrowth() != growth;
  }
  state.steering[&region] = choice;
  for (ValueVariance &result : results)
    result.join({choice, SmallVector<Variance, 0>(result.dims.size(), choice)});
  return results;
}

//===----------------------------------------------------------------------===//
// Structured control flow
//===----------------------------------------------------------------------===//

void Interpreter::visitChoice(VarianceState &state, Operation *op,
                              const Variance &control) {
  Variance choice = state.lookupAll(op->getOperands()).steering(op);
  // Defining a result also bounds its length, so all branches must be in first.
  Variances results(op->getNumResults());
  for (Region &region : op->getRegions()) {
    Variances yields = visitRegion(state, region, control | choice);
    for (auto [result, yielded] : llvm::zip(results, yields))
      result.join(yielded);
  }
  defineEach(state, op->getResults(), results, choice);
}

void Interpreter::visitFor(VarianceState &state, scf::ForOp loop,
                           const Variance &control) {
  Variance index = state.lookupAll({loop.getLowerBound(), loop.getStep()});
  Variance trips =
      (index | state.lookupAll(loop.getUpperBound())).steering(loop);
  state.define(loop.getInductionVar(), {index, {}});
  ValueRange carried = loop.getRegionIterArgs();
  defineEach(state, carried, lookupEach(state, loop.getInitArgs()));
  while (defineEach(state, carried,
                    visitBlock(state, *loop.getBody(), control | trips))) {
  }
  defineEach(state, loop.getResults(), lookupEach(state, carried), trips);
}

void Interpreter::visitWhile(VarianceState &state, scf::WhileOp loop,
                             const Variance &control) {
  defineEach(state, loop.getBeforeArguments(),
             lookupEach(state, loop.getInits()));
  Variance trips = state.steering.lookup(&loop.getAfter());
  Variances tested;
  for (bool hasGrown = true; hasGrown;) {
    tested = visitBlock(state, *loop.getBeforeBody(), control | trips);
    hasGrown = trips.join(tested.front().contents.steering(loop));
    defineEach(state, loop.getAfterArguments(), ArrayRef(tested).drop_front());
    hasGrown |=
        defineEach(state, loop.getBeforeArguments(),
                   visitBlock(state, *loop.getAfterBody(), control | trips));
  }
  state.steering[&loop.getAfter()] = trips;
  defineEach(state, loop.getResults(), ArrayRef(tested).drop_front(), trips);
}

/// Nothing is known of when the regions of other ops run.
void Interpreter::visitOther(VarianceState &state, Operation *op) {
  op->getAttrDictionary().walk(
      [&](FlatSymbolRefAttr name) { visitAddress(state, op, name); });
  if (op->getNumRegions() != 0 && !isDeterministic(op)) {
    Variance control = Variance(state.getAllAxes(), {}).steering(op);
    for (Region &region : op->getRegions()) {
      defineUnknown(state, region.getArguments());
      visitRegion(state, region, control);
    }
  }
  applyVarianceRules(state, op);
}

void Interpreter::visitOp(VarianceState &state, Operation *op,
                          const Variance &control) {
  TypeSwitch<Operation *>(op)
      .Case([&](func::CallOp call) { visitCall(state, call, control); })
      .Case([&](scf::ForOp loop) { visitFor(state, loop, control); })
      .Case([&](scf::WhileOp loop) { visitWhile(state, loop, control); })
      .Case<scf::IfOp, scf::IndexSwitchOp, scf::ExecuteRegionOp>(
          [&](Operation *) { visitChoice(state, op, control); })
      .Default([&](Operation *) { visitOther(state, op); });
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

Call &Interpreter::enter(func::FuncOp callee, const Frame *lengths,
                         Variances arguments, const Variance &control) {
  // The causes are part of the key, so that a note names the right caller.
  SmallVector<uintptr_t> key{reinterpret_cast<uintptr_t>(callee.getOperation()),
                             reinterpret_cast<uintptr_t>(lengths)};
  auto addToKey = [&](const Variance &variance) {
    for (const Variance::Cause &cause : variance.getCauses())
      key.append({cause.axes,
                  reinterpret_cast<uintptr_t>(cause.source.getImpl()),
                  reinterpret_cast<uintptr_t>(cause.decider)});
    key.push_back(0);
  };
  addToKey(control);
  for (const ValueVariance &argument : arguments) {
    addToKey(argument.contents);
    llvm::for_each(argument.dims, addToKey);
  }

  Call &call = calls[key];
  if (call.frame)
    return call;
  call.frame = &frames.emplace_back();
  call.frame->function = callee;
  call.frame->lengths = lengths;
  call.arguments = std::move(arguments);
  call.control = control;
  if (depth < maxCallDepth)
    visitFunction(call);
  else
    postponed.push_back(&call);
  return call;
}

void Interpreter::visitFunction(Call &call) {
  VarianceState state(*call.frame, exprs);
  Region &body = call.frame->function.getBody();
  defineEach(state, body.getArguments(), call.arguments);
  ++depth;
  Variances results = body.hasOneBlock()
                          ? visitOps(state, body.front(), call.control)
                          : visitRegion(state, body, call.control);
  --depth;
  call.results = std::move(results);
  call.checks = state.restore({0, 0});
}

void Interpreter::visitCall(VarianceState &state, func::CallOp op,
                            const Variance &control) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
  if (callee.isExternal())
    return defineUnknown(state, op.getResults());
  const Frame *lengths = state.frame.lengths;
  Call &call = enter(callee, lengths ? lengths->callees.lookup(op) : nullptr,
                     lookupEach(state, op.getOperands()), control);
  state.frame.callees[op] = call.frame;
  if (!call.results || call.results->size() != op.getNumResults())
    return defineUnknown(state, op.getResults());
  for (VarianceState::Bound check : call.checks)
    state.addCheck(check);
  defineEach(state, op.getResults(), *call.results);
}

/// The function may be called anywhere, with anything.
void Interpreter::visitAddress(VarianceState &state, Operation *op,
                               FlatSymbolRefAttr name) {
  auto callee = dyn_cast_or_null<func::FuncOp>(symbols.lookupSymbolIn(
      SymbolTable::getNearestSymbolTable(state.frame.function), name));
  if (!callee || callee.isExternal())
    return;
  Variances arguments = llvm::map_to_vector<2>(
      callee.getArguments(), [&](Value it) { return state.getUnknown(it); });
  Variance control = Variance(state.getAllAxes(), {}).steering(op);
  state.frame.callees[op] = enter(callee, nullptr, arguments, control).frame;
}

void Interpreter::run(const Frame &entry) {
  func::FuncOp function = entry.function;
  VarianceFrame empty;
  VarianceState state(empty, exprs);
  Variances arguments;
  for (BlockArgument argument : function.getArguments()) {
    Variance variance = state.getUnknown(argument).contents;
    if (AxesAttr group = getReplication(function, argument.getArgNumber()))
      variance = variance.within(~state.getMask(group));
    arguments.push_back(
        VarianceState::spread(argument.getType(), variance, variance));
  }
  enter(function, &entry, arguments, {});
  while (!postponed.empty())
    visitFunction(*postponed.pop_back_val());
}

VarianceAnalysis::VarianceAnalysis(LengthAnalysis &lengths,
                                   SymbolTableCollection &symbols) {
  Interpreter(lengths.getExprBuilder(), frames, symbols)
      .run(lengths.getEntryFrame());
}
