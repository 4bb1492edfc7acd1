//===- LoopDependence.cpp - Which loops a scalar follows from -------------===//
//
// One walk over the body gives each value a set of loops. An element of an
// operand has those of its indexing map, a `linalg.index` has its own, and any
// other op has those of its operands and regions. Kernels use this to compute a
// value once for a row, and not for each element.
//
//===----------------------------------------------------------------------===//

#include "seqpar/Analysis/LoopDependence.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

LoopDependence::LoopDependence(linalg::LinalgOp op)
    : numLoops(op.getNumLoops()) {
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Loops loops(numLoops + 1);
    for (unsigned loop = 0; loop < numLoops; ++loop)
      loops[loop] = op.getMatchingIndexingMap(operand).isFunctionOfDim(loop);
    ofValues[op.getMatchingBlockArgument(operand)] = loops;
  }
  visit(*op.getBlock(), Loops(numLoops + 1));
}

/// Returns the loops of all ops in `block`.
LoopDependence::Loops LoopDependence::visit(Block &block,
                                            const Loops &ofArguments) {
  for (Value argument : block.getArguments())
    ofValues.try_emplace(argument, ofArguments);
  Loops all(numLoops + 1);
  for (Operation &op : block) {
    Loops loops(numLoops + 1);
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      loops.set(index.getDim());
    for (Value operand : op.getOperands())
      loops |= ofValues.lookup(operand);
    if (auto reduction = dyn_cast<ReduceRowOp>(op)) {
      loops |= visit(*reduction.getBody(), Loops(numLoops + 1).set(numLoops));
      loops.reset(numLoops);
    } else {
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          loops |= visit(nested, loops);
    }
    for (Value result : op.getResults())
      ofValues[result] = loops;
    ofOps[&op] = loops;
    all |= loops;
  }
  return all;
}

unsigned LoopDependence::countLeadingLoops(Operation *op) const {
  return Loops(ofOps.at(op)).reset(numLoops).find_last() + 1;
}

bool LoopDependence::dependsOn(Value value, unsigned loop) const {
  auto found = ofValues.find(value);
  return found != ofValues.end() && found->second.test(loop);
}
