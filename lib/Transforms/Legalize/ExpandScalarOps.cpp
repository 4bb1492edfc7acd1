//===- ExpandScalarOps.cpp - Small ops that upstream lowers unsafely ------===//

#include "Workarounds.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace seqpar {
#define GEN_PASS_DEF_EXPANDSCALAROPSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

static void expandOp(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case<cf::SwitchOp, scf::IndexSwitchOp>([](auto it) { expandSwitch(it); })
      .Case<math::IsInfOp, math::IsNormalOp>(expandClassification)
      .Case<memref::ExpandShapeOp>(expandReshape)
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          [](auto it) { expandAffine(it, it.getMap()); });
}

namespace {
struct ExpandScalarOps
    : seqpar::impl::ExpandScalarOpsPassBase<ExpandScalarOps> {
  void runOnOperation() override { getOperation().walk(expandOp); }
};
} // namespace
