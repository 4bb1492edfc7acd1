//===- FirstPlan.h - The plan that begins a forward -------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_HOISTING_FIRSTPLAN_H
#define SEQPAR_LIB_TRANSFORMS_HOISTING_FIRSTPLAN_H

#include "PendingPlan.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace seqpar {

/// A value that a group must agree on wherever `condition` holds. Both are
/// local at entry, and a null condition always holds.
using Agreement = std::tuple<LengthExpr, AxesAttr, LengthExpr>;

/// How an error speaks of an agreement; see `PlanAgreement`.
struct Wording {
  mlir::StringAttr label;
  bool isEven = false;
};

using Agreements = llvm::MapVector<Agreement, Wording>;

/// Provides, at the start of an entry, all that follows from its arguments.
///
/// The plan is over the whole mesh, so afterwards each rank can work out the
/// values of any other. That is how lengths that involve a sum over a group,
/// such as the rows after an exchange, need no second plan.
class FirstPlan {
public:
  /// `entry` is a copy of the function that was analysed.
  FirstPlan(mlir::func::FuncOp entry, MeshAttr mesh);

  /// The length must have no anchor.
  mlir::Value provide(Request request, const GatherSites &replaced = {});

  void finish(const Agreements &agreements);

private:
  mlir::Value resolveArgument(mlir::OpBuilder &builder, LengthExpr expr);
  mlir::Value resolveAfterPlan(mlir::OpBuilder &builder, LengthExpr expr);
  mlir::Value createList(Request request);
  mlir::Value mapOverMesh(LengthExpr expr);
  mlir::Value regroup(mlir::Value meshList, AxesAttr summed, AxesAttr group);
  void agreeOnReplicatedArguments();

  mlir::func::FuncOp entry;
  AxesAttr allAxes;
  mlir::Operation *firstOp;
  PendingPlan plan;
  ExprEmitter afterPlan;
  llvm::DenseMap<Request::Key, mlir::Value> lists;
};

/// Returns "dimension 1 of 'x'" or "'n'" for a fact of an entry's argument.
std::string describeArgumentFact(mlir::BlockArgument argument, unsigned slot);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_HOISTING_FIRSTPLAN_H
