//===- PendingPlan.cpp - A plan whose items are still growing -------------===//

#include "PendingPlan.h"

#include "Remarks.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace seqpar;

static Operation *createStandIn(Operation *position, Location loc,
                                TypeRange types) {
  OpBuilder builder(position);
  return UnrealizedConversionCastOp::create(builder, loc, types, ValueRange());
}

PendingPlan::PendingPlan(Operation *position, Location loc,
                         ExprEmitter::Resolver resolve)
    : marker(createStandIn(position, loc, {})),
      emitter(OpBuilder(marker), loc, std::move(resolve)) {}

Value PendingPlan::gather(Request request) {
  if (Value known = standIns.lookup(request.getKey()))
    return known;
  Value length = castBits(emitter.getBuilder(), emitter.emit(request.length),
                          emitter.getBuilder().getIndexType());
  lengths.push_back({length, request.group});
  return standIns[request.getKey()] =
             createStandIn(marker, marker->getLoc(),
                           LengthsType::get(request.group))
                 ->getResult(0);
}

AxesAttr PendingPlan::getCoveredAxes(MeshAttr mesh) const {
  auto isCovered = [&](StringAttr axis) {
    return llvm::any_of(lengths, [&](const PlanLength &item) {
      return llvm::is_contained(item.group.getNames(), axis);
    });
  };
  return AxesAttr::get(
      mesh.getContext(),
      llvm::filter_to_vector(mesh.getAxes().getNames(), isCovered));
}

PlanOp PendingPlan::finish(bool isFirst, AxesAttr group) {
  auto plan = PlanOp::create(emitter.getBuilder(), marker->getLoc(), isFirst,
                             group, lengths, agreements);
  for (auto [standIn, list] :
       llvm::zip_equal(llvm::make_second_range(standIns), plan.getLists())) {
    standIn.replaceAllUsesWith(list);
    standIn.getDefiningOp()->erase();
  }
  marker->erase();
  remarkOnReplaced(plan.getLoc(), replaced.getArrayRef());
  return plan;
}
