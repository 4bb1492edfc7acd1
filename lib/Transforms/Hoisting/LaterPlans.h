//===- LaterPlans.h - Plans for lengths that depend on data -----*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_HOISTING_LATERPLANS_H
#define SEQPAR_LIB_TRANSFORMS_HOISTING_LATERPLANS_H

#include "PendingPlan.h"
#include "mlir/IR/IRMapping.h"

namespace seqpar {

/// Provides the lengths whose anchor lies in one function.
///
/// A length is gathered in the block of its anchor, so outside every loop that
/// it does not change in. That block holds the collective which needs the
/// length, so all ranks of its group run it. There the plan comes as late as it
/// can, and each further length that is known by then joins it; no placement
/// needs fewer plans.
class LaterPlans {
public:
  /// Code is added to the copy of the function that `copies` maps to.
  /// `resolveOuter` gives the expressions that are known outside it.
  LaterPlans(const mlir::IRMapping &copies, MeshAttr mesh,
             ExprEmitter::Resolver resolveOuter)
      : copies(copies), mesh(mesh), resolveOuter(std::move(resolveOuter)) {}

  /// `user` is an op of the original function. Users come in program order.
  mlir::Value provide(Request request, mlir::Operation *user,
                      const GatherSites &replaced);

  void finish();

private:
  struct Plan {
    std::unique_ptr<PendingPlan> pending;
    /// The original op that the plan stands before.
    mlir::Operation *position;
    /// The leaf that made it necessary.
    LengthExpr cause;
  };

  ExprEmitter::Resolver getResolver();
  ExprEmitter &getEmitter(mlir::Operation *position);
  PendingPlan &getPlan(LengthExpr anchor, mlir::Operation *position);

  const mlir::IRMapping &copies;
  MeshAttr mesh;
  ExprEmitter::Resolver resolveOuter;
  llvm::SmallVector<Plan> plans;
  llvm::DenseMap<mlir::Block *, size_t> lastPlans;
  llvm::DenseMap<mlir::Block *, std::unique_ptr<ExprEmitter>> emitters;
  /// Each value, with the plan that gathered it, if one did.
  llvm::DenseMap<Request::Key, std::pair<mlir::Value, PendingPlan *>> provided;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_HOISTING_LATERPLANS_H
