//===- KernelLoops.cpp - The loops of a linalg op on the CPU --------------===//
//
// Threads share only loops whose iterations write different elements, so they
// need no locks, and a sum is the same for any number of them. Those loops are
// flattened into one, so that a short outer loop leaves no thread idle. The
// code here is scalar. It only removes what would stop LLVM from vectorising
// the last loop: sums in memory, their fixed order, and checks that do not
// change.
//
//===----------------------------------------------------------------------===//

#include "KernelLoops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace seqpar;

KernelLoops::KernelLoops(OpBuilder &builder, linalg::LinalgOp op)
    : LinalgLoops(builder, op) {
  SmallVector<unsigned> loops = getLoops();
  if (loops.empty())
    return;
  unsigned last = loops.pop_back_val();
  inner = last;
  for (unsigned loop : loops)
    (isIndependent(loop) ? shared : serial).push_back(loop);
  sharesInner = shared.empty() && isIndependent(last);
  if (sharesInner)
    shared.push_back(last);
}

Value KernelLoops::buildCount() { return multiplyRanges(1, shared); }

Value KernelLoops::buildCost() {
  SmallVector<unsigned> loops = serial;
  if (inner && !sharesInner)
    loops.push_back(*inner);
  return multiplyRanges(
      static_cast<int64_t>(op.getBlock()->getOperations().size()), loops);
}

void KernelLoops::build(Value begin, Value end) {
  if (sharesInner)
    return buildSerialLoops(begin, end);

  OpBuilder::InsertionGuard guard(builder);
  auto flat = scf::ForOp::create(builder, loc, begin, end, getIndex(1));
  builder.setInsertionPointToStart(flat.getBody());
  setIndices(shared, flat.getInductionVar());
  buildSerialLoops(getIndex(0), inner ? ranges[*inner] : getIndex(1));
}

void KernelLoops::buildSerialLoops(Value innerBegin, Value innerEnd) {
  OpBuilder::InsertionGuard guard(builder);
  for (unsigned loop : serial) {
    auto nested = scf::ForOp::create(builder, loc, getIndex(0), ranges[loop],
                                     getIndex(1));
    builder.setInsertionPointToStart(nested.getBody());
    indices[loop] = nested.getInductionVar();
  }
  buildInnerLoop(innerBegin, innerEnd);
}

/// A float sum or product vectorises only if it may be regrouped.
static void allowReassociation(Value accumulator) {
  for (Operation *user : accumulator.getUsers())
    if (isa<arith::AddFOp, arith::MulFOp>(user))
      user->setAttr(
          cast<arith::ArithFastMathInterface>(user).getFastMathAttrName(),
          arith::FastMathFlagsAttr::get(user->getContext(),
                                        arith::FastMathFlags::reassoc));
}

/// LLVM unrolls a short loop before its vectoriser runs, and then often fails
/// to find the vectors again.
static void keepRolledIfShort(scf::ForOp loop) {
  constexpr int64_t maxUnrolledTrips = 64;
  std::optional<int64_t> end = getConstantIntValue(loop.getUpperBound());
  if (!end || *end > maxUnrolledTrips)
    return;
  MLIRContext *context = loop.getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, unroll, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

/// A loop that can fail does not vectorise, and LLVM moves the check of a row's
/// index out of small loops only. An element that all trips read is one that
/// none writes.
static void hoistInvariants(scf::ForOp loop) {
  if (loop.getStaticTripCount().value_or(APInt()).isZero())
    return;
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      [](Operation *op, Region *) {
        return isa<memref::LoadOp>(op) || isMemoryEffectFree(op);
      },
      [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

void KernelLoops::buildInnerLoop(Value begin, Value end) {
  SmallVector<OpOperand *> reduced;
  SmallVector<Value> initial;
  for (OpOperand &output : op.getDpsInitsMutable()) {
    if (!inner || op.getMatchingIndexingMap(&output).isFunctionOfDim(*inner))
      continue;
    reduced.push_back(&output);
    initial.push_back(load(output));
  }

  auto buildTrip = [&](OpBuilder &, Location, Value index, ValueRange sums) {
    if (inner)
      indices[*inner] = index;
    SmallVector<Value> outputs(op.getNumDpsInits());
    auto getPosition = [&](OpOperand *output) {
      return output->getOperandNumber() - op.getNumDpsInputs();
    };
    for (auto [output, sum] : llvm::zip_equal(reduced, sums))
      outputs[getPosition(output)] = sum;
    SmallVector<Value> results = buildBody(outputs);

    SmallVector<Value> next;
    for (OpOperand &output : op.getDpsInitsMutable()) {
      Value result = results[getPosition(&output)];
      if (llvm::is_contained(reduced, &output))
        next.push_back(result);
      else
        store(result, output);
    }
    llvm::for_each(sums, allowReassociation);
    scf::YieldOp::create(builder, loc, next);
  };
  auto loop = scf::ForOp::create(builder, loc, begin, end, getIndex(1), initial,
                                 buildTrip);
  hoistInvariants(loop);
  keepRolledIfShort(loop);
  for (auto [output, sum] : llvm::zip_equal(reduced, loop.getResults()))
    store(sum, *output);
}
