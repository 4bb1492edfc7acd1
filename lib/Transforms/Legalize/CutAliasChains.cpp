//===- CutAliasChains.cpp - Keep bufferization from taking for ever -------===//
//
// To find the layout of a tensor that a loop carries, upstream follows every
// path of aliases around the loop, and remembers none. Their number doubles
// with each inner loop or branch on the way. A copy ends a path, so this pass
// adds one where the paths would be too many.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_CUTALIASCHAINSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;

/// Four levels of loops stay below this.
static constexpr uint64_t maxPaths = 4096;

namespace {
class Cutter {
public:
  void visit(Block &block, bool isInLoop);

private:
  uint64_t countPaths(Value value) const { return paths.lookup_or(value, 1); }
  uint64_t countPathsOfResult(OpResult result) const;
  /// Notes the paths of `value`, or has its users take a copy.
  void define(Value value, uint64_t count);

  DenseMap<Value, uint64_t> paths;
};
} // namespace

void Cutter::define(Value value, uint64_t count) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return;
  if (count <= maxPaths) {
    paths[value] = count;
    return;
  }
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  auto copy = bufferization::AllocTensorOp::create(builder, value.getLoc(),
                                                   type, ValueRange(), value);
  // Or upstream would ask the source for it.
  copy.setMemorySpaceAttr(builder.getI64IntegerAttr(0));
  value.replaceAllUsesExcept(copy, copy);
}

uint64_t Cutter::countPathsOfResult(OpResult result) const {
  Operation *op = result.getOwner();
  unsigned number = result.getResultNumber();
  auto ofTerminator = [&](Region &region, unsigned operand) {
    return countPaths(region.front().back().getOperand(operand));
  };
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return 2 * (countPaths(loop.getInitArgs()[number]) +
                ofTerminator(loop.getRegion(), number));
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    uint64_t longest = ofTerminator(loop.getBefore(), number + 1);
    for (Value yielded : loop.getYieldedValues())
      longest = std::max(longest, countPaths(yielded));
    return 4 * longest;
  }
  if (isa<scf::IfOp, scf::IndexSwitchOp>(op)) {
    uint64_t sum = 0;
    for (Region &region : op->getRegions())
      sum += ofTerminator(region, number);
    return sum;
  }
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return countPaths(select.getTrueValue()) +
           countPaths(select.getFalseValue());
  if (auto withInits = dyn_cast<DestinationStyleOpInterface>(op))
    return countPaths(withInits.getTiedOpOperand(result)->get());
  bool mayBeView = isa_and_present<tensor::TensorDialect>(op->getDialect()) &&
                   op->getNumOperands() != 0;
  return mayBeView ? countPaths(op->getOperand(0)) : 1;
}

void Cutter::visit(Block &block, bool isInLoop) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    bool isLoop = isa<scf::ForOp, scf::WhileOp>(op);
    uint64_t entering = 1;
    for (Value operand : op.getOperands())
      entering = std::max(entering, countPaths(operand));
    for (Region &region : op.getRegions()) {
      for (Block &nested : region) {
        if (isLoop)
          for (Value argument : nested.getArguments())
            define(argument, 2 * entering);
        visit(nested, isInLoop || isLoop);
      }
    }
    // Outside of loops, all that an op follows has its buffer already.
    if (isInLoop)
      for (OpResult result : op.getResults())
        if (isa<RankedTensorType>(result.getType()))
          define(result, countPathsOfResult(result));
  }
}

namespace {
struct CutAliasChains : seqpar::impl::CutAliasChainsPassBase<CutAliasChains> {
  void runOnOperation() override {
    Cutter().visit(*getOperation().getBody(), /*isInLoop=*/false);
  }
};
} // namespace
