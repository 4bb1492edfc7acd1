//===- LengthAnalysis.cpp - Lengths through loops, branches and calls -----===//
//
// The interpreter reads each block from top to bottom, and leaves the ops
// without control flow to OpRules.cpp. The equalities that the body of a loop
// or a branch teaches end with it, since it may not run. A branch gives a
// choice between the facts of its arms, unless all arms prove one of them. A
// callee is read once for each list of facts that it is called with.
//
// The facts that a loop carries are sorted into classes: those that never
// change, and sets that change but stay equal to each other. Each reading of
// the body splits the classes that it does not confirm. Classes are never
// joined again, so this ends, and what is left holds by induction over the
// trips.
//
// A fact never names a leaf that is out of scope. One that would, on its way
// out of a block or a callee, becomes a new leaf.
//
//===----------------------------------------------------------------------===//

#include "seqpar/Analysis/LengthAnalysis.h"

#include "FrameState.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace seqpar;

/// Calls past either limit are opaque, which bounds the stack and the time.
static constexpr size_t maxCallDepth = 128;
static constexpr size_t maxFrames = 1 << 16;

namespace {
/// What a block hands to the code after it.
struct Outcome {
  Facts yielded;
  /// They hold once the block has run.
  Equalities::List equalities;
  /// Leaves from this id on were made inside the block.
  unsigned firstInnerId = 0;
};

struct Branch {
  /// No earlier branch is taken, and this holds. Null means "always".
  LengthExpr condition;
  Region *region;
};

/// For each fact that a loop carries: `kept` if it is the same on every trip,
/// and otherwise the first fact that it always equals, which may be itself.
using Classes = SmallVector<int>;
constexpr int kept = -1;

class Interpreter {
public:
  Interpreter(LengthExprBuilder &exprs, std::deque<Frame> &frames,
              SymbolTableCollection &symbols)
      : exprs(exprs), frames(frames), symbols(symbols) {}

  Outcome visitFunction(Frame &frame, const Facts &arguments);

private:
  Outcome visitBlock(FrameState &state, Block &block, LengthExpr condition);
  void visitOp(FrameState &state, Operation *op);
  void visitCall(FrameState &state, func::CallOp call);
  void visitFor(FrameState &state, scf::ForOp loop);
  void visitWhile(FrameState &state, scf::WhileOp loop);
  void visitSwitch(FrameState &state, scf::IndexSwitchOp op);
  void visitBranches(FrameState &state, Operation *op,
                     ArrayRef<Branch> branches);

  /// Runs `visitTrip` until the facts of `carried` hold on every trip.
  void solveLoop(FrameState &state, Operation *loop, ValueRange inits,
                 ValueRange carried, function_ref<Outcome()> visitTrip);

  LengthExpr compare(arith::CmpIPredicate predicate, LengthExpr a,
                     LengthExpr b) {
    return exprs.compare(static_cast<int64_t>(predicate), a, b);
  }

  LengthExprBuilder &exprs;
  std::deque<Frame> &frames;
  SymbolTableCollection &symbols;
  SmallVector<Operation *> callStack;
  std::map<std::pair<Operation *, Facts>, std::pair<Frame *, Outcome>> calls;
  /// A loop that is read again, as part of an outer one, starts from what it
  /// had to give up before. Otherwise time would be exponential in the nesting.
  DenseMap<std::pair<Frame *, Operation *>, Classes> knownClasses;
};
} // namespace

Outcome Interpreter::visitFunction(Frame &frame, const Facts &arguments) {
  FrameState state(frame, exprs);
  Block &body = frame.function.front();
  state.defineAll(body.getArguments(), arguments, exprs.getNextId());
  callStack.push_back(frame.function);
  Outcome outcome = visitBlock(state, body, nullptr);
  callStack.pop_back();
  return outcome;
}

Outcome Interpreter::visitBlock(FrameState &state, Block &block,
                                LengthExpr condition) {
  state.frame.conditions[&block] = condition;
  size_t outerEqualities = state.equalities.size();
  Outcome outcome;
  outcome.firstInnerId = exprs.getNextId();
  for (Operation &op : block)
    visitOp(state, &op);
  outcome.yielded = state.lookupAll(block.back().getOperands());
  outcome.equalities = state.equalities.truncate(outerEqualities);
  return outcome;
}

void Interpreter::visitOp(FrameState &state, Operation *op) {
  if (!llvm::all_of(op->getRegions(), [](Region &region) {
        return region.empty() || region.hasOneBlock();
      }))
    return applyOpRules(state, op);

  TypeSwitch<Operation *>(op)
      .Case([&](func::CallOp call) { visitCall(state, call); })
      .Case([&](scf::ForOp loop) { visitFor(state, loop); })
      .Case([&](scf::WhileOp loop) { visitWhile(state, loop); })
      .Case([&](scf::IndexSwitchOp choice) { visitSwitch(state, choice); })
      .Case([&](scf::IfOp choice) {
        visitBranches(state, op,
                      {{state.lookupScalar(choice.getCondition()),
                        &choice.getThenRegion()},
                       {nullptr, &choice.getElseRegion()}});
      })
      .Case([&](scf::ExecuteRegionOp wrapper) {
        visitBranches(state, op, {{nullptr, &wrapper.getRegion()}});
      })
      .Default([&](Operation *) { applyOpRules(state, op); });
}

void Interpreter::visitCall(FrameState &state, func::CallOp call) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
  // An earlier trip of the analysis may have followed this call.
  state.frame.callees.erase(call);
  if (callee.isExternal() || llvm::is_contained(callStack, callee) ||
      callStack.size() >= maxCallDepth || frames.size() >= maxFrames)
    return applyOpRules(state, call);

  // The callee does not see our equalities, so equal arguments get one form.
  Facts arguments = state.lookupAll(call.getOperands());
  DenseMap<LengthExpr, LengthExpr> forms;
  for (LengthExpr &fact : arguments)
    fact = forms.try_emplace(state.equalities.reduce(fact), fact).first->second;

  auto &[frame, outcome] = calls[{callee, arguments}];
  if (!frame) {
    frame = &frames.emplace_back();
    frame->function = callee;
    outcome = visitFunction(*frame, arguments);
  }
  state.frame.callees[call] = frame;
  if (!callee.getBody().hasOneBlock())
    return applyOpRules(state, call);

  for (LengthExpr zero : outcome.equalities)
    if (getAnchorOrder(zero) <= outcome.firstInnerId)
      state.equalities.assume(zero, exprs.constant(0));
  state.defineAll(call.getResults(), outcome.yielded, outcome.firstInnerId);
}

/// Reduces `facts` as at the end of the block that gave `outcome`.
static Facts reduceAfter(FrameState &state, const Outcome &outcome,
                         Facts facts) {
  size_t outerEqualities = state.equalities.size();
  state.equalities.assume(outcome.equalities);
  for (LengthExpr &fact : facts)
    fact = state.equalities.reduce(fact);
  state.equalities.truncate(outerEqualities);
  return facts;
}

/// Splits `classes` as far as is needed for the facts in each part to have
/// one value in `values`, and for a kept fact to have its value in `initial`.
static Classes refine(const Classes &classes, const Facts &values,
                      const Facts &initial) {
  Classes refined(classes.size(), kept);
  DenseMap<std::tuple<int, LengthExpr, LengthExpr>, int> parts;
  for (auto [i, part] : llvm::enumerate(classes))
    if (part != kept || values[i] != initial[i])
      refined[i] =
          parts.try_emplace({part, values[i], initial[i]}, i).first->second;
  return refined;
}

void Interpreter::solveLoop(FrameState &state, Operation *loop,
                            ValueRange inits, ValueRange carried,
                            function_ref<Outcome()> visitTrip) {
  Facts initial = state.lookupAll(inits);
  // Facts in one part must be equal before the first trip too, where the body's
  // equalities do not hold yet.
  Facts before = reduceAfter(state, {}, initial);
  auto splitByInitial = [&](const Classes &it) {
    return refine(it, before, before);
  };
  Classes classes = knownClasses.lookup({&state.frame, loop});
  classes.resize(initial.size(), kept);
  classes = splitByInitial(classes);

  while (true) {
    size_t slot = 0;
    Facts assumed = initial;
    for (Value value : carried) {
      unsigned count = getNumFacts(value.getType());
      for (unsigned fact = 0; fact < count; ++fact, ++slot) {
        int part = classes[slot];
        if (part != kept)
          assumed[slot] = static_cast<size_t>(part) == slot
                              ? exprs.unknown(value, fact, state.frame)
                              : assumed[part];
      }
      state.define(value, ArrayRef(assumed).slice(slot - count, count));
    }

    Outcome trip = visitTrip();
    Classes refined =
        splitByInitial(refine(classes, reduceAfter(state, trip, trip.yielded),
                              reduceAfter(state, trip, initial)));
    if (refined == classes)
      break;
    classes = std::move(refined);
  }
  knownClasses[{&state.frame, loop}] = classes;
}

void Interpreter::visitFor(FrameState &state, scf::ForOp loop) {
  unsigned firstInnerId = exprs.getNextId();
  // Integers wider than a word have no facts.
  if (getNumFacts(loop.getLowerBound().getType()) == 0)
    return applyOpRules(state, loop);
  LengthExpr runs = compare(loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                  : arith::CmpIPredicate::slt,
                            state.lookupScalar(loop.getLowerBound()),
                            state.lookupScalar(loop.getUpperBound()));
  Outcome trip;
  solveLoop(state, loop, loop.getInitArgs(), loop.getRegionIterArgs(), [&] {
    state.define(loop.getInductionVar());
    return trip = visitBlock(state, *loop.getBody(), runs);
  });

  // A length may change on the first trip only, to one that is known outside.
  Facts results = state.lookupAll(loop.getRegionIterArgs());
  Facts initial = state.lookupAll(loop.getInitArgs());
  for (auto [result, first, last] :
       llvm::zip_equal(results, initial, trip.yielded))
    if (result != first && getAnchorOrder(last) <= firstInnerId)
      result = exprs.select(runs, last, first);
  state.defineAll(loop.getResults(), results, firstInnerId);
}

void Interpreter::visitWhile(FrameState &state, scf::WhileOp loop) {
  unsigned firstInnerId = exprs.getNextId();
  Outcome test;
  auto getForwarded = [&] { return ArrayRef(test.yielded).drop_front(); };
  solveLoop(state, loop, loop.getInits(), loop.getBeforeArguments(), [&] {
    test = visitBlock(state, *loop.getBeforeBody(), nullptr);
    state.defineAll(loop.getAfterArguments(), getForwarded(), firstInnerId);
    Outcome trip =
        visitBlock(state, *loop.getAfterBody(), test.yielded.front());
    trip.equalities.insert(trip.equalities.begin(), test.equalities.begin(),
                           test.equalities.end());
    return trip;
  });
  state.defineAll(loop.getResults(), getForwarded(), firstInnerId);
}

void Interpreter::visitSwitch(FrameState &state, scf::IndexSwitchOp op) {
  SmallVector<Branch> branches;
  for (auto [value, region] : llvm::zip(op.getCases(), op.getCaseRegions()))
    branches.push_back(
        {compare(arith::CmpIPredicate::eq, state.lookupScalar(op.getArg()),
                 exprs.constant(value)),
         &region});
  branches.push_back({nullptr, &op.getDefaultRegion()});
  visitBranches(state, op, branches);
}

void Interpreter::visitBranches(FrameState &state, Operation *op,
                                ArrayRef<Branch> branches) {
  unsigned firstInnerId = exprs.getNextId();
  SmallVector<Outcome, 2> outcomes;
  LengthExpr noneTaken = nullptr;
  for (const Branch &branch : branches) {
    if (!branch.region->empty())
      outcomes.push_back(visitBlock(state, branch.region->front(),
                                    exprs.both(noneTaken, branch.condition)));
    noneTaken = exprs.both(noneTaken, exprs.negate(branch.condition));
  }
  if (op->getNumResults() == 0)
    return;

  Facts results = outcomes.back().yielded;
  for (size_t i = outcomes.size() - 1; i-- > 0;)
    for (auto [result, fact] : llvm::zip_equal(results, outcomes[i].yielded))
      result = exprs.select(branches[i].condition, fact, result);

  // Better than a choice is one branch's fact that all the others prove.
  for (const Outcome &candidate : outcomes) {
    SmallVector<bool> isProved(results.size(), true);
    for (const Outcome &other : outcomes) {
      Facts wanted = reduceAfter(state, other, candidate.yielded);
      Facts given = reduceAfter(state, other, other.yielded);
      for (size_t i = 0; i < results.size(); ++i)
        isProved[i] &= wanted[i] == given[i];
    }
    for (size_t i = 0; i < results.size(); ++i)
      if (isProved[i])
        results[i] = candidate.yielded[i];
  }
  state.defineAll(op->getResults(), results, firstInnerId);
}

LengthAnalysis::LengthAnalysis(func::FuncOp entry,
                               SymbolTableCollection &symbols)
    : exprs(MeshAttr::lookup(entry)),
      equalities(std::make_unique<Equalities>(exprs)) {
  Facts arguments;
  for (BlockArgument argument : entry.getArguments())
    for (unsigned slot = 0; slot < getNumFacts(argument.getType()); ++slot)
      arguments.push_back(exprs.argument(
          argument, slot, getReplication(entry, argument.getArgNumber())));
  Frame &frame = frames.emplace_back();
  frame.function = entry;
  equalities->assume(Interpreter(exprs, frames, symbols)
                         .visitFunction(frame, arguments)
                         .equalities);
}

LengthAnalysis::~LengthAnalysis() = default;

LengthExpr LengthAnalysis::reduceOnSuccess(LengthExpr expr) {
  auto reduce = [&](LengthExpr it) { return equalities->reduce(it); };
  LengthExpr sum = exprs.constant(LengthExprBuilder::getConstantTerm(expr));
  for (auto [term, factor] : LengthExprBuilder::getTerms(expr))
    sum = exprs.add(
        sum,
        term->kind == LengthNode::Product
            ? exprs.multiply(llvm::map_to_vector(term->operands, reduce))
            : reduce(term),
        factor);
  return sum;
}

Facts LengthAnalysis::getFactsOnSuccess(Value value) {
  return llvm::map_to_vector<4>(getEntryFrame().getFacts(value),
                                [&](auto it) { return reduceOnSuccess(it); });
}
