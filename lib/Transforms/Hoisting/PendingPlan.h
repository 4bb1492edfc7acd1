//===- PendingPlan.h - A plan whose items are still growing -----*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_HOISTING_PENDINGPLAN_H
#define SEQPAR_LIB_TRANSFORMS_HOISTING_PENDINGPLAN_H

#include "Utils/ExprEmitter.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/SetVector.h"

namespace seqpar {

/// The list of `length` over `group`, or just this rank's value if there is no
/// group.
struct Request {
  using Key = std::pair<LengthExpr, AxesAttr>;

  Key getKey() const { return {length, group}; }

  /// Returns the total if `split_lengths` gives the list, and otherwise null.
  LengthExpr getSplitTotal() const {
    bool isSplit = length->kind == LengthNode::Share && length->group == group;
    return isSplit ? length->operands.front() : nullptr;
  }

  LengthExpr length;
  AxesAttr group;
};

/// The locations of gathers, for remarks.
using GatherSites = llvm::SetVector<mlir::Location>;

/// Holds the place of a plan, and hands out stand-ins for its results.
class PendingPlan {
public:
  /// The plan will stand before `position`.
  PendingPlan(mlir::Operation *position, mlir::Location loc,
              ExprEmitter::Resolver resolve);

  /// Emits code before the plan.
  ExprEmitter &getEmitter() { return emitter; }

  mlir::Value gather(Request request);
  void agree(const PlanAgreement &agreement) {
    agreements.push_back(agreement);
  }

  /// Returns the axes that the gathered lists cover, in the order of `mesh`.
  AxesAttr getCoveredAxes(MeshAttr mesh) const;

  /// Makes the op, which replaces the stand-ins.
  PlanOp finish(bool isFirst, AxesAttr group);

  GatherSites replaced;

private:
  mlir::Operation *marker;
  ExprEmitter emitter;
  llvm::SmallVector<PlanLength> lengths;
  llvm::SmallVector<PlanAgreement> agreements;
  llvm::MapVector<Request::Key, mlir::Value> standIns;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_HOISTING_PENDINGPLAN_H
