//===- FirstPlan.cpp - The plan that begins a forward ---------------------===//
//
// Only lengths that a rank can compute on entry travel in the plan. Each other
// list is derived after it, with no message:
//
// - The shares of a total are `split_lengths` of it.
// - A sum over a group is `regroup_lengths` of its terms' list over the mesh.
// - Arithmetic on such sums is `map_lengths`, which repeats it for each rank.
//
// So code is emitted at two places: before the plan for what it carries, and
// after it for what needs its results.
//
//===----------------------------------------------------------------------===//

#include "FirstPlan.h"

#include "seqpar/Analysis/LengthAnalysis.h"

using namespace mlir;
using namespace seqpar;

std::string seqpar::describeArgumentFact(BlockArgument argument,
                                         unsigned slot) {
  auto entry = cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  std::string name =
      "'" + getArgumentName(entry, argument.getArgNumber()) + "'";
  if (!isa<RankedTensorType>(argument.getType()))
    return name;
  return "dimension " + std::to_string(slot) + " of " + name;
}

FirstPlan::FirstPlan(func::FuncOp entry, MeshAttr mesh)
    : entry(entry), allAxes(mesh.getAxes()), firstOp(&entry.front().front()),
      plan(firstOp, entry.getLoc(),
           [this](OpBuilder &builder, LengthExpr expr) {
             return resolveArgument(builder, expr);
           }),
      afterPlan(OpBuilder(firstOp), entry.getLoc(),
                [this](OpBuilder &builder, LengthExpr expr) {
                  return resolveAfterPlan(builder, expr);
                }) {
  agreeOnReplicatedArguments();
}

void FirstPlan::agreeOnReplicatedArguments() {
  OpBuilder &builder = plan.getEmitter().getBuilder();
  for (BlockArgument argument : entry.getArguments()) {
    // The copy is in no module, so `getReplication` would not find the mesh.
    Attribute promise = entry.getArgAttr(argument.getArgNumber(),
                                         SeqparDialect::replicatedAttrName);
    if (!promise)
      continue;
    AxesAttr group = isa<AxesAttr>(promise) ? cast<AxesAttr>(promise) : allAxes;
    auto tensor = dyn_cast<RankedTensorType>(argument.getType());
    for (unsigned slot = 0; slot < getNumFacts(argument.getType()); ++slot)
      if (!tensor || tensor.isDynamicDim(slot))
        plan.agree(
            {readFact(builder, argument, slot), group, /*condition=*/{},
             builder.getStringAttr(describeArgumentFact(argument, slot))});
  }
}

Value FirstPlan::resolveArgument(OpBuilder &builder, LengthExpr expr) {
  if (expr->kind != LengthNode::Leaf)
    return {};
  unsigned number = cast<BlockArgument>(expr->value).getArgNumber();
  return readFact(builder, entry.getArgument(number), expr->slot);
}

Value FirstPlan::resolveAfterPlan(OpBuilder &builder, LengthExpr expr) {
  if (!expr->hasTotal)
    return plan.getEmitter().emit(expr);
  if (expr->kind != LengthNode::Total)
    return {};
  return readFact(builder, provide({expr->operands.front(), expr->group}),
                  TotalLength);
}

Value FirstPlan::provide(Request request, const GatherSites &replaced) {
  plan.replaced.insert_range(replaced);
  if (!request.group)
    return afterPlan.emit(request.length);
  if (Value known = lists.lookup(request.getKey()))
    return known;
  Value list = createList(request);
  return lists[request.getKey()] = list;
}

Value FirstPlan::createList(Request request) {
  LengthExpr length = request.length;
  if (LengthExpr total = request.getSplitTotal())
    return SplitLengthsOp::create(afterPlan.getBuilder(), entry.getLoc(),
                                  afterPlan.emit(total), request.group);
  if (!length->hasTotal)
    return plan.gather(request);
  if (length->kind == LengthNode::Total)
    return regroup(provide({length->operands.front(), allAxes}), length->group,
                   request.group);
  if (request.group == allAxes)
    return mapOverMesh(length);
  return regroup(provide({length, allAxes}),
                 AxesAttr::get(entry.getContext(), {}), request.group);
}

Value FirstPlan::regroup(Value meshList, AxesAttr summed, AxesAttr group) {
  return RegroupLengthsOp::create(afterPlan.getBuilder(), entry.getLoc(),
                                  LengthsType::get(group), meshList, summed);
}

/// Computes `expr` as each rank would, from the lists of its parts.
Value FirstPlan::mapOverMesh(LengthExpr expr) {
  Location loc = entry.getLoc();
  auto *body = new Block();
  SmallVector<Value> sources;
  auto resolve = [&](OpBuilder &builder, LengthExpr part) -> Value {
    if (part->hasTotal && part->kind != LengthNode::Total)
      return {};
    if (part->varying == 0)
      return afterPlan.emit(part);
    sources.push_back(provide({part, allAxes}));
    return castBits(builder, body->addArgument(builder.getIndexType(), loc),
                    part->type);
  };
  OpBuilder builder(entry.getContext());
  builder.setInsertionPointToEnd(body);
  YieldOp::create(builder, loc, ExprEmitter(builder, loc, resolve).emit(expr));

  auto map = MapLengthsOp::create(afterPlan.getBuilder(), loc,
                                  LengthsType::get(allAxes), sources);
  map.getRegion().push_back(body);
  return map;
}

void FirstPlan::finish(const Agreements &agreements) {
  ExprEmitter &emitter = plan.getEmitter();
  for (auto [agreement, wording] : agreements) {
    auto [value, group, condition] = agreement;
    if (condition && agreements.contains({value, group, nullptr}))
      continue;
    plan.agree({emitter.emit(value), group,
                condition ? emitter.emit(condition) : Value(), wording.label,
                wording.isEven});
  }
  plan.finish(/*isFirst=*/true, allAxes);
}
