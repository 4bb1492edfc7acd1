//===- KernelLoops.cpp - The loops of a linalg op on the CPU --------------===//

#include "KernelLoops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace seqpar;

/// Whether different iterations of `loop` write different elements.
static bool isIndependent(linalg::LinalgOp op, unsigned loop) {
  AffineExpr index = getAffineDimExpr(loop, op.getContext());
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
    return llvm::is_contained(op.getMatchingIndexingMap(&output).getResults(),
                              index);
  });
}

KernelLoops::KernelLoops(OpBuilder &builder, linalg::LinalgOp op)
    : builder(builder), op(op), loc(op.getLoc()) {
  for (const Range &range : op.createLoopRanges(builder, loc))
    ranges.push_back(getValueOrCreateConstantIndexOp(builder, loc, range.size));
  indices.assign(ranges.size(), getIndex(0));

  SmallVector<unsigned> loops;
  for (auto [loop, range] : llvm::enumerate(ranges))
    if (!isOneInteger(range))
      loops.push_back(loop);
  if (loops.empty())
    return;
  unsigned last = loops.pop_back_val();
  inner = last;
  for (unsigned loop : loops)
    (isIndependent(op, loop) ? shared : serial).push_back(loop);
  sharesInner = shared.empty() && isIndependent(op, last);
  if (sharesInner)
    shared.push_back(last);
}

Value KernelLoops::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(builder, loc, value);
}

Value KernelLoops::multiplyRanges(int64_t factor, ArrayRef<unsigned> loops) {
  Value product = getIndex(factor);
  for (unsigned loop : loops)
    product = builder.createOrFold<arith::MulIOp>(loc, product, ranges[loop]);
  return product;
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
  Value rest = flat.getInductionVar();
  for (unsigned loop : llvm::reverse(shared)) {
    indices[loop] = rest;
    if (loop == shared.front())
      break;
    indices[loop] = arith::RemUIOp::create(builder, loc, rest, ranges[loop]);
    rest = arith::DivUIOp::create(builder, loc, rest, ranges[loop]);
  }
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
  keepRolledIfShort(loop);
  for (auto [output, sum] : llvm::zip_equal(reduced, loop.getResults()))
    store(sum, *output);
}

SmallVector<Value> KernelLoops::getSubscripts(OpOperand &operand) {
  SmallVector<Value> subscripts;
  AffineMap map = op.getMatchingIndexingMap(&operand);
  for (AffineExpr index : map.getResults())
    subscripts.push_back(getValueOrCreateConstantIndexOp(
        builder, loc,
        affine::makeComposedFoldedAffineApply(
            builder, loc, AffineMap::get(map.getNumDims(), 0, index),
            getAsOpFoldResult(indices))));
  return subscripts;
}

Value KernelLoops::load(OpOperand &operand) {
  if (!isa<MemRefType>(operand.get().getType()))
    return operand.get();
  return memref::LoadOp::create(builder, loc, operand.get(),
                                getSubscripts(operand));
}

void KernelLoops::store(Value element, OpOperand &operand) {
  memref::StoreOp::create(builder, loc, element, operand.get(),
                          getSubscripts(operand));
}

SmallVector<Value> KernelLoops::buildBody(ArrayRef<Value> outputs) {
  IRMapping values;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    BlockArgument element = op.getMatchingBlockArgument(operand);
    Value known;
    if (op.isDpsInit(operand))
      known = outputs[operand->getOperandNumber() - op.getNumDpsInputs()];
    if (!element.use_empty())
      values.map(element, known ? known : load(*operand));
  }

  for (Operation &nested : op.getBlock()->without_terminator())
    builder.clone(nested, values);
  op.getBlock()->walk([&](linalg::IndexOp index) {
    Value copy = values.lookup(index.getResult());
    copy.replaceAllUsesWith(indices[index.getDim()]);
    copy.getDefiningOp()->erase();
    values.map(index.getResult(), indices[index.getDim()]);
  });
  return llvm::map_to_vector(
      op.getBlock()->getTerminator()->getOperands(),
      [&](Value result) { return values.lookupOrDefault(result); });
}
