//===- WideSwitches.cpp - Switches on 64 bits -----------------------------===//

#include "Workarounds.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

/// Makes `selector` the position of the matching case, and returns the new
/// cases.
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

void seqpar::expandSwitch(cf::SwitchOp op) {
  DenseIntElementsAttr cases = op.getCaseValuesAttr();
  if (!cases || !op.getFlag().getType().isInteger(64))
    return;
  SmallVector<int64_t> positions = numberCases(
      op.getFlagMutable(), llvm::to_vector(cases.getValues<int64_t>()));
  op.setCaseValuesAttr(DenseIntElementsAttr::get(cases.getType(), positions));
}

void seqpar::expandSwitch(scf::IndexSwitchOp op) {
  op.setCases(numberCases(op.getArgMutable(), op.getCases()));
}
