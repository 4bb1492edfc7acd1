//===- ExpandScalarOps.cpp - Small ops that upstream lowers unsafely ------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace seqpar {
#define GEN_PASS_DEF_EXPANDSCALAROPSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;

/// Upstream cuts selectors and cases to 32 bits. So this makes `selector` the
/// position of the matching case, and returns the new cases.
static SmallVector<int64_t> numberCases(OpOperand &selector,
                                        ArrayRef<int64_t> cases) {
  ImplicitLocOpBuilder builder(selector.getOwner()->getLoc(),
                               selector.getOwner());
  Value value = selector.get();
  auto getConstant = [&](int64_t number) -> Value {
    return arith::ConstantOp::create(builder,
                                     IntegerAttr::get(value.getType(), number));
  };
  auto positions = llvm::to_vector(llvm::seq<int64_t>(cases.size()));
  Value position = getConstant(cases.size());
  for (auto [number, label] : llvm::zip_equal(positions, cases))
    position = arith::SelectOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, value,
                              getConstant(label)),
        getConstant(number), position);
  selector.set(position);
  return positions;
}

static void expandSwitch(cf::SwitchOp op) {
  DenseIntElementsAttr cases = op.getCaseValuesAttr();
  if (!cases || !op.getFlag().getType().isInteger(64))
    return;
  SmallVector<int64_t> positions = numberCases(
      op.getFlagMutable(), llvm::to_vector(cases.getValues<int64_t>()));
  op.setCaseValuesAttr(DenseIntElementsAttr::get(cases.getType(), positions));
}

/// A division by a symbol must be an `arith` op to be checked.
static void expandAffine(Operation *op, AffineMap map) {
  if (llvm::all_of(map.getResults(),
                   [](AffineExpr it) { return it.isPureAffine(); }))
    return;
  IRRewriter rewriter(op);
  auto values =
      affine::expandAffineMap(rewriter, op->getLoc(), map, op->getOperands());
  if (!values)
    return;
  Value result = values->front();
  for (Value value : llvm::drop_begin(*values)) {
    if (isa<affine::AffineMinOp>(op))
      result = arith::MinSIOp::create(rewriter, op->getLoc(), result, value);
    else
      result = arith::MaxSIOp::create(rewriter, op->getLoc(), result, value);
  }
  rewriter.replaceOp(op, result);
}

/// Upstream lowers neither `math.isinf` nor `math.isnormal` to LLVM.
static void expandClassification(Operation *op) {
  auto type = dyn_cast<FloatType>(op->getOperand(0).getType());
  if (!type)
    return;
  IRRewriter rewriter(op);
  Location loc = op->getLoc();
  Value magnitude = math::AbsFOp::create(rewriter, loc, op->getOperand(0));
  auto compare = [&](arith::CmpFPredicate predicate,
                     const APFloat &bound) -> Value {
    return arith::CmpFOp::create(
        rewriter, loc, predicate, magnitude,
        arith::ConstantFloatOp::create(rewriter, loc, type, bound));
  };
  APFloat infinity = APFloat::getInf(type.getFloatSemantics());
  if (isa<math::IsInfOp>(op))
    return rewriter.replaceOp(op, compare(arith::CmpFPredicate::OEQ, infinity));
  Value isFinite = compare(arith::CmpFPredicate::OLT, infinity);
  rewriter.replaceOpWithNewOp<arith::AndIOp>(
      op, isFinite,
      compare(arith::CmpFPredicate::OGE,
              APFloat::getSmallestNormalized(type.getFloatSemantics())));
}

/// Upstream crashes on a dimension that expands into several dynamic ones.
static void expandReshape(memref::ExpandShapeOp op) {
  auto isSimple = [&](ArrayRef<int64_t> group) {
    return llvm::count_if(group, [&](int64_t dim) {
             return op.getResultType().isDynamicDim(dim);
           }) < 2;
  };
  if (llvm::all_of(op.getReassociationIndices(), isSimple))
    return;
  IRRewriter rewriter(op);
  Location loc = op.getLoc();
  auto source =
      memref::ExtractStridedMetadataOp::create(rewriter, loc, op.getSrc());
  auto choose = [&](int64_t inType, Value value) -> OpFoldResult {
    return ShapedType::isStatic(inType)
               ? OpFoldResult(rewriter.getIndexAttr(inType))
               : value;
  };
  auto [staticStrides, staticOffset] = op.getResultType().getStridesAndOffset();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape(),
                            strides(sizes.size());
  for (auto [outer, group] :
       llvm::zip_equal(source.getStrides(), op.getReassociationIndices())) {
    Value stride = outer;
    for (int64_t dim : llvm::reverse(group)) {
      Value size = getValueOrCreateConstantIndexOp(rewriter, loc, sizes[dim]);
      sizes[dim] = choose(op.getResultType().getDimSize(dim), size);
      strides[dim] = choose(staticStrides[dim], stride);
      stride = arith::MulIOp::create(rewriter, loc, stride, size);
    }
  }
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, op.getResultType(), op.getSrc(),
      choose(staticOffset, source.getOffset()), sizes, strides);
}

static void expandOp(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([](cf::SwitchOp choice) { expandSwitch(choice); })
      .Case([](scf::IndexSwitchOp choice) {
        choice.setCases(numberCases(choice.getArgMutable(), choice.getCases()));
      })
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
