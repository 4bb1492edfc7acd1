//===- EntryRewriter.cpp - Hoisting for one entry -------------------------===//
//
// A frame is a function as some calls see it. This walks each frame of the
// analyses, and edits a copy of its function, since the analyses refer to the
// original. Each gather becomes a request for the list of a symbolic length
// over a group, and equal requests share one list. Who serves it follows from
// where the length is first known:
//
// - The first plan, if it follows from the arguments of the entry.
// - A later plan in this function, if it follows from data here.
// - Otherwise the caller, through a new argument.
//
// The walk also collects what the ranks must agree on, with the condition under
// which each op runs. A check may only move into the first plan together with
// that condition, so that a branch which is not taken causes no error. If data
// decides the condition, the value is gathered early and compared at the op.
//
//===----------------------------------------------------------------------===//

#include "EntryRewriter.h"

#include "FirstPlan.h"
#include "LaterPlans.h"
#include "Remarks.h"
#include "seqpar/Analysis/ForeignOps.h"
#include "seqpar/Analysis/VarianceAnalysis.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace seqpar;

namespace {
/// Where the walk is.
struct Scope {
  /// Whether data, and not only the entry's arguments, decides if it runs.
  bool dependsOnData = false;
  /// Whether `seqpar.no_hoist` covers this code.
  bool isPinned = false;
  /// Under which the code runs if its function does. Null means "always".
  LengthExpr condition = nullptr;
};

/// What the callers of a rewritten frame must do.
struct CallContract {
  /// Null if the function is unchanged.
  func::FuncOp callee;
  /// One further argument for each, with the gathers that it replaces.
  llvm::MapVector<Request::Key, GatherSites> imports;
  /// For the first plan.
  Agreements agreements;
};

/// What all frames of one entry share.
struct EntryState {
  LengthExprBuilder &exprs;
  Variants &variants;
  const DenseSet<Operation *> &communicating;
  std::map<std::tuple<const VarianceFrame *, bool, bool>, CallContract>
      contracts;
  DenseSet<Operation *> explained;
  bool hasFailed = false;
};

class FrameRewriter {
public:
  FrameRewriter(EntryState &state, const VarianceFrame &variance)
      : state(state), exprs(state.exprs), variance(variance),
        frame(*variance.lengths), original(frame.function),
        copy(cast<func::FuncOp>(original->clone(copies))),
        laterPlans(copies, exprs.getMesh(),
                   [this](OpBuilder &, LengthExpr expr) {
                     return isInner(expr) ? Value() : provideOuter({expr, {}});
                   }) {}

  void rewriteEntry();
  CallContract rewriteCallee(Scope scope);

private:
  void visitFunction(Scope scope);
  void visitRegions(Operation *parent, const Scope &outer);
  void visitOp(Operation *op, const Scope &scope);
  void visitGather(GatherLengthsOp gather, const Scope &scope);
  void visitCall(func::CallOp call, Scope scope);
  void visitExchange(ExchangeOpInterface op, const Scope &scope);
  void visitRing(RingAttentionOp ring, const Scope &scope);
  void visitCheckEven(CheckEvenOp check, const Scope &scope);

  /// Has the group of `op` agree on the dimensions of `tensor` but `sharded`.
  void requireDims(GroupOpInterface op, Value tensor,
                   ArrayRef<uint64_t> sharded, const Scope &scope,
                   StringRef role = {});
  void requireAgreement(LengthExpr value, GroupOpInterface op,
                        const Twine &what, const Scope &scope);
  bool runsAlike(GroupOpInterface op) const {
    AxisMask axes = variance.control.at(op->getBlock()).getAxes();
    return (axes & exprs.getMask(op.getGroup())) == 0;
  }

  /// A plan compares only the ranks whose condition holds, which is too few for
  /// an op that some of its group run alone.
  bool canFirstPlanJudge(LengthExpr value, GroupOpInterface op,
                         const Scope &scope) const {
    return value->isLocalAtEntry() && !scope.dependsOnData && runsAlike(op);
  }

  bool isInner(LengthExpr expr) const {
    return expr->anchor && expr->anchor->frame == &frame;
  }
  Value provide(Request request, Operation *user,
                const GatherSites &replaced = {});
  Value provideOuter(Request request, const GatherSites &replaced = {});

  void explainStay(Operation *op, StringRef reason);
  void refuse(Operation *op);

  EntryState &state;
  LengthExprBuilder &exprs;
  const VarianceFrame &variance;
  const Frame &frame;
  IRMapping copies;
  func::FuncOp original;
  OwningOpRef<func::FuncOp> copy;
  std::optional<FirstPlan> firstPlan;
  LaterPlans laterPlans;
  CallContract contract;
  DenseSet<std::tuple<Block *, LengthExpr, AxesAttr>> checkedInPlace;
  /// Applied last, because leaves may refer to these gathers until then.
  SmallVector<std::pair<Operation *, Value>> replacements;
  bool hasChanged = false;
};
} // namespace

//===----------------------------------------------------------------------===//
// Serving requests
//===----------------------------------------------------------------------===//

Value FrameRewriter::provide(Request request, Operation *user,
                             const GatherSites &replaced) {
  hasChanged = true;
  if (isInner(request.length))
    return laterPlans.provide(request, user, replaced);
  return provideOuter(request, replaced);
}

Value FrameRewriter::provideOuter(Request request,
                                  const GatherSites &replaced) {
  if (firstPlan)
    return firstPlan->provide(request, replaced);

  auto [import, isNew] = contract.imports.try_emplace(request.getKey());
  import->second.insert_range(replaced);
  unsigned number =
      original.getNumArguments() + (import - contract.imports.begin());
  if (isNew) {
    Type type =
        request.group ? LengthsType::get(request.group) : request.length->type;
    // Only functions without a body can refuse an argument.
    std::ignore = copy->insertArgument(number, type, {}, original.getLoc());
  }
  return copy->getArgument(number);
}

void FrameRewriter::requireAgreement(LengthExpr value, GroupOpInterface op,
                                     const Twine &what, const Scope &scope) {
  AxesAttr group = op.getGroup();
  // The first plan checks the replicated arguments, and so all that follows
  // from them.
  if ((value->varying & exprs.getMask(group)) == 0)
    return;

  std::string label = (what + " of " + op->getName().getStringRef() + " at " +
                       describeLocation(op.getLoc()))
                          .str();
  if (value->kind == LengthNode::Leaf && !value->anchor)
    label =
        describeArgumentFact(cast<BlockArgument>(value->value), value->slot) +
        " (" + label + ")";
  auto labelAttr = StringAttr::get(op.getContext(), label);
  if (canFirstPlanJudge(value, op, scope)) {
    contract.agreements.try_emplace({value, group, scope.condition},
                                    Wording{labelAttr});
    return;
  }

  // Gathering early is harmless, but judging is not: the op may not run.
  if (!checkedInPlace.insert({op->getBlock(), value, group}).second)
    return;
  Value list = provide({value, group}, op);
  OpBuilder builder(copies.lookup(op.getOperation()));
  CheckEqualOp::create(builder, op.getLoc(), list, group, labelAttr);
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

void FrameRewriter::explainStay(Operation *op, StringRef reason) {
  StringRef subject = "this gather stays: ";
  if (const VarianceFrame *callee = variance.callees.lookup(op)) {
    if (!state.communicating.contains(callee->function))
      return;
    subject = "the gathers of this callee stay: ";
  } else if (isa<ParallelAttentionOp>(op)) {
    subject = "the gathers of this attention stay: ";
    reason = "--seqpar-expand-attention has not run";
  } else if (!isa<GatherLengthsOp>(op)) {
    return;
  }
  if (state.explained.insert(op).second)
    remarkOnMissed(op->getLoc(), subject + reason);
}

void FrameRewriter::visitGather(GatherLengthsOp gather, const Scope &scope) {
  if (scope.isPinned || gather->hasAttr(SeqparDialect::noHoistAttrName))
    return explainStay(gather, "'seqpar.no_hoist' covers it");
  LengthExpr length = frame.getFacts(gather)[OwnLength];
  // A `split_lengths` that only some ranks run cannot check a total from data.
  for (auto [term, factor] : LengthExprBuilder::getTerms(length))
    if (LengthExpr total = Request{term, gather.getGroup()}.getSplitTotal();
        total && total->anchor)
      requireAgreement(total, gather, "the total", scope);
  GatherSites site;
  site.insert(gather.getLoc());
  replacements.emplace_back(copies.lookup(gather.getOperation()),
                            provide({length, gather.getGroup()}, gather, site));
}

void FrameRewriter::visitCall(func::CallOp call, Scope scope) {
  const VarianceFrame *callee = variance.callees.lookup(call);
  if (!callee || !callee->lengths)
    return explainStay(call, "the call is recursive, or nested too deeply");

  scope.isPinned |= call->hasAttr(SeqparDialect::noHoistAttrName);
  auto [known, isNew] = state.contracts.try_emplace(
      {callee, scope.dependsOnData, scope.isPinned});
  CallContract &needs = known->second;
  if (isNew)
    needs = FrameRewriter(state, *callee)
                .rewriteCallee({scope.dependsOnData, scope.isPinned});

  for (auto [agreement, wording] : needs.agreements) {
    auto [value, group, condition] = agreement;
    contract.agreements.try_emplace(
        {value, group, exprs.both(scope.condition, condition)}, wording);
  }
  if (!needs.callee)
    return;
  hasChanged = true;
  auto newCall = cast<func::CallOp>(copies.lookup(call.getOperation()));
  newCall.setCallee(needs.callee.getName());
  for (auto &[key, replaced] : needs.imports)
    newCall.getOperandsMutable().append(
        provide({key.first, key.second}, call, replaced));
}

static bool hasKeyHeads(Operation *op) {
  auto exchange = dyn_cast<ExchangeOpInterface>(op);
  std::optional<Partition> cut = exchange ? exchange.getCut() : std::nullopt;
  return cut && cut->isKeyHeads;
}

void FrameRewriter::requireDims(GroupOpInterface op, Value tensor,
                                ArrayRef<uint64_t> sharded, const Scope &scope,
                                StringRef role) {
  const ValueVariance &differences = variance.values.at(tensor);
  AxisMask axes = exprs.getMask(op.getGroup());
  // The type of the result may say more than that of the operand.
  Value known = !isa<ExchangeOpInterface>(*op) || hasKeyHeads(op)
                    ? tensor
                    : op->getResult(0);
  for (auto [dim, size] : llvm::enumerate(frame.getFacts(known)))
    if (!llvm::is_contained(sharded, dim) &&
        (differences.dims[dim].getAxes() & axes) != 0)
      requireAgreement(size, op, "dimension " + Twine(dim) + role, scope);
}

void FrameRewriter::visitExchange(ExchangeOpInterface op, const Scope &scope) {
  if (!isa<CollectiveOpInterface>(*op))
    return;
  // Lengths settle these, but not the number of key heads.
  SmallVector<uint64_t, 2> sharded;
  for (std::optional<Partition> it : {op.getCut(), op.getJoined()})
    if (it && !it->isKeyHeads)
      sharded.push_back(it->dim);
  requireDims(op, op.getExchanged(), sharded, scope);
}

void FrameRewriter::visitRing(RingAttentionOp ring, const Scope &scope) {
  AttentionDims dims(ring.getLayout());
  // This rank's heads follow from the numbers of all.
  SmallVector<uint64_t, 2> sharded{dims.rows, dims.heads};
  requireDims(ring, ring.getKey(), sharded, scope, " of the key");
  requireDims(ring, ring.getValue(), sharded, scope, " of the value");
  for (auto [heads, what] : {std::pair(ring.getQueryHeads(), "the query heads"),
                             std::pair(ring.getKeyHeads(), "the key heads")})
    requireAgreement(frame.getFacts(heads).front(), ring, what, scope);
}

/// The op fails only its own group, and beyond recovery, so the first plan
/// judges ahead of it where it can.
void FrameRewriter::visitCheckEven(CheckEvenOp check, const Scope &scope) {
  LengthExpr share = frame.getFacts(check.getShares())[OwnLength];
  if ((share->varying & exprs.getMask(check.getGroup())) != 0 &&
      canFirstPlanJudge(share, check, scope))
    contract.agreements.try_emplace({share, check.getGroup(), scope.condition},
                                    Wording{check.getLabelAttr(), true});
}

void FrameRewriter::refuse(Operation *op) {
  op->emitOpError("stops hoisting, which does not know what its ranks must "
                  "agree on");
  state.hasFailed = true;
}

void FrameRewriter::visitOp(Operation *op, const Scope &scope) {
  TypeSwitch<Operation *>(op)
      .Case([&](GatherLengthsOp gather) { visitGather(gather, scope); })
      .Case([&](func::CallOp call) { visitCall(call, scope); })
      .Case([&](SplitLengthsOp split) {
        LengthExpr total = frame.getFacts(split)[TotalLength];
        // A total from data takes a plan, which all of the group must reach.
        if (!total->anchor || runsAlike(split))
          requireAgreement(total, split, "the total", scope);
      })
      .Case([&](ExchangeOpInterface it) {
        if (op->getNumResults() == 0)
          return refuse(op);
        visitExchange(it, scope);
      })
      .Case([&](RingAttentionOp ring) { visitRing(ring, scope); })
      .Case([&](MergedAttentionOp it) {
        requireDims(it, it.getQuery(), {}, scope, " of the query");
        requireDims(it, it.getValue(), AttentionDims(it.getLayout()).rows,
                    scope, " of the value");
      })
      .Case([&](CheckEvenOp check) { visitCheckEven(check, scope); })
      .Case<PlanOp, ParallelAttentionOp>(
          [&](Operation *) { explainStay(op, {}); })
      .Case([&](CollectiveOpInterface it) {
        if (!isForeign(op))
          return refuse(op);
        for (OpOperand &use : op->getOpOperands())
          if (isa<RankedTensorType>(use.get().getType()))
            requireDims(
                it, use.get(), it.getUnevenDims(use.getOperandNumber()), scope,
                " of operand " + std::to_string(use.getOperandNumber()));
        visitRegions(op, scope);
      })
      .Default([&](Operation *) {
        explainStay(op, "it is not called directly");
        visitRegions(op, scope);
      });
}

void FrameRewriter::visitRegions(Operation *parent, const Scope &outer) {
  for (Region &region : parent->getRegions()) {
    for (Block &block : region) {
      auto analysed = frame.conditions.find(&block);
      if (analysed == frame.conditions.end()) {
        block.walk([&](Operation *op) {
          explainStay(op, region.hasOneBlock()
                              ? "nothing is known of the op around it"
                              : "the control flow around it is unstructured");
        });
        continue;
      }

      Scope scope = outer;
      LengthExpr condition = analysed->second;
      if (condition && !condition->isLocalAtEntry())
        scope.dependsOnData = true;
      else
        scope.condition = exprs.both(scope.condition, condition);
      for (Operation &op : block)
        visitOp(&op, scope);
    }
  }
}

void FrameRewriter::visitFunction(Scope scope) {
  scope.isPinned |= original->hasAttr(SeqparDialect::noHoistAttrName);
  visitRegions(original, scope);
  for (auto [gather, list] : replacements) {
    gather->getResult(0).replaceAllUsesWith(list);
    gather->erase();
  }
  laterPlans.finish();
}

CallContract FrameRewriter::rewriteCallee(Scope scope) {
  visitFunction(scope);
  if (hasChanged)
    contract.callee = state.variants.add(original, std::move(copy));
  return std::move(contract);
}

void FrameRewriter::rewriteEntry() {
  firstPlan.emplace(*copy, exprs.getMesh());
  visitFunction({});
  firstPlan->finish(contract.agreements);
  original.getBody().takeBody(copy->getBody());
}

LogicalResult seqpar::hoistLengths(func::FuncOp entry,
                                   SymbolTableCollection &symbols,
                                   Variants &variants,
                                   const DenseSet<Operation *> &communicating) {
  LengthAnalysis analysis(entry, symbols);
  EntryState state{analysis.getExprBuilder(), variants, communicating, {}, {}};
  VarianceAnalysis variance(analysis, symbols);
  FrameRewriter(state, variance.getEntryFrame()).rewriteEntry();
  return failure(state.hasFailed);
}
