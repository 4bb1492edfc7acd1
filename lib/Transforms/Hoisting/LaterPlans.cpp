//===- LaterPlans.cpp - Plans for lengths that depend on data -------------===//
//
// The anchor of a length is the last value from data that it depends on.
// Requests come in program order, and each block remembers its last plan. A
// length joins that plan if its anchor is defined before it. Otherwise it opens
// a new one, right before the op of that block which holds its user. A plan in
// a loop that ends up with one length saves nothing, and becomes a gather
// again.
//
//===----------------------------------------------------------------------===//

#include "LaterPlans.h"

#include "Remarks.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace seqpar;

ExprEmitter::Resolver LaterPlans::getResolver() {
  return [this](OpBuilder &builder, LengthExpr expr) -> Value {
    if (Value outer = resolveOuter(builder, expr))
      return outer;
    if (expr->kind == LengthNode::Leaf)
      return readFact(builder, copies.lookup(expr->value), expr->slot);
    return {};
  };
}

ExprEmitter &LaterPlans::getEmitter(Operation *position) {
  std::unique_ptr<ExprEmitter> &emitter = emitters[position->getBlock()];
  if (!emitter)
    emitter = std::make_unique<ExprEmitter>(OpBuilder(position->getContext()),
                                            position->getLoc(), getResolver());
  emitter->getBuilder().setInsertionPoint(copies.lookup(position));
  return *emitter;
}

PendingPlan &LaterPlans::getPlan(LengthExpr anchor, Operation *position) {
  auto [last, isFirst] = lastPlans.try_emplace(position->getBlock());
  Operation *definition = anchor->value.getDefiningOp();
  if (isFirst || (definition &&
                  !definition->isBeforeInBlock(plans[last->second].position))) {
    last->second = plans.size();
    plans.push_back(
        {std::make_unique<PendingPlan>(copies.lookup(position),
                                       position->getLoc(), getResolver()),
         position, anchor});
  }
  return *plans[last->second].pending;
}

Value LaterPlans::provide(Request request, Operation *user,
                          const GatherSites &replaced) {
  // What an earlier user got dominates this one too, since both lie in the
  // anchor's block or below it.
  auto &[value, plan] = provided[request.getKey()];
  if (!value) {
    LengthExpr anchor = request.length->anchor;
    Value origin = anchor->value;
    Operation *position = origin.getParentBlock()->findAncestorOpInBlock(*user);
    if (!request.group) {
      value = getEmitter(position).emit(request.length);
    } else if (LengthExpr total = request.getSplitTotal()) {
      ExprEmitter &emitter = getEmitter(position);
      value = SplitLengthsOp::create(emitter.getBuilder(), user->getLoc(),
                                     emitter.emit(total), request.group);
    } else {
      plan = &getPlan(anchor, position);
      value = plan->gather(request);
    }
  }
  if (plan)
    plan->replaced.insert_range(replaced);
  return value;
}

static std::string describeCause(Value origin) {
  Operation *definition = origin.getDefiningOp();
  if (!definition)
    return "changes from trip to trip of the loop at " +
           describeLocation(origin.getParentBlock()->getParentOp()->getLoc());
  return ("is not known before the " + definition->getName().getStringRef() +
          " at " + describeLocation(definition->getLoc()))
      .str();
}

void LaterPlans::finish() {
  for (Plan &plan : plans) {
    PlanOp op = plan.pending->finish(/*isFirst=*/false,
                                     plan.pending->getCoveredAxes(mesh));
    std::string cause = describeCause(plan.cause->value);
    const GatherSites &replaced = plan.pending->replaced;
    if (op.getNumResults() > 1 || replaced.empty() ||
        !op->getParentOfType<LoopLikeOpInterface>()) {
      remarkOnMissed(op.getLoc(), "another plan is needed here, for a length "
                                  "that " +
                                      cause);
      continue;
    }

    // One length on each trip is no more than the gather that it was.
    OpBuilder builder(op);
    PlanLength item = op.getLengthItems().front();
    op->replaceAllUsesWith(GatherLengthsOp::create(builder, replaced.front(),
                                                   item.length, item.group));
    op.erase();
    remarkOnMissed(replaced.front(), "this gather stays: its length " + cause);
  }
}
