//===- Vectorizer.cpp - Scalar ops for several iterations at once ---------===//
//
// A lane is one of the neighbouring iterations that run together. Each op of
// the body gets the cheapest form that its operands allow:
//
// 1. Arithmetic on indices stays a ramp, one value plus a constant for each
//    lane.
// 2. An op whose operands are the same in all lanes stays one scalar op.
// 3. Other arithmetic becomes one op on vectors.
// 4. Anything else is copied for each lane.
//
// Loads go to Accesses.cpp, which makes vectors of those at ramps.
//
//===----------------------------------------------------------------------===//

#include "Vectorizer.h"

#include "Ramps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace seqpar;

SmallVector<Lanes> Vectorizer::get(ValueRange scalars) const {
  return llvm::map_to_vector(scalars, [&](Value it) { return get(it); });
}

SmallVector<Value> Vectorizer::clone(Operation *op, ArrayRef<Value> inputs,
                                     unsigned lane) {
  IRMapping ofLane;
  for (Value input : inputs)
    ofLane.map(input, builder.getLane(get(input), lane));
  // Its result would no longer be what keeps a guard alive.
  if (auto guard = dyn_cast<GuardOp>(op))
    return builder.finish(
        CheckOp::create(builder.builder, op->getLoc(),
                        ofLane.lookup(guard.getCondition()), guard.getMessage(),
                        llvm::map_to_vector(guard.getDetails(), [&](Value it) {
                          return ofLane.lookup(it);
                        })));
  return builder.finish(builder.builder.clone(*op, ofLane));
}

void Vectorizer::buildEachLane(Operation *op, ArrayRef<Value> inputs) {
  hasSplitRegions |= op->getNumRegions() != 0;
  SmallVector<SmallVector<Value>> results(op->getNumResults());
  for (unsigned lane = 0; lane < builder.numLanes; ++lane)
    for (auto [each, result] : llvm::zip(results, clone(op, inputs, lane)))
      each.push_back(result);
  for (auto [result, each] : llvm::zip_equal(op->getResults(), results))
    set(result, each);
}

/// Indices stay scalars, so that those which are constant show as such.
static bool hasVectorForm(Operation *op) {
  return (isa<arith::ArithDialect>(op->getDialect()) ||
          isa<math::AbsFOp, math::ErfOp, math::ExpOp, math::FmaOp,
              math::RsqrtOp, math::SqrtOp, math::TanhOp>(op)) &&
         op->hasTrait<OpTrait::Vectorizable>() &&
         llvm::none_of(
             llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
             llvm::IsaPred<IndexType>);
}

void Vectorizer::buildOnVectors(Operation *op) {
  IRMapping vectors;
  for (Value operand : op->getOperands())
    vectors.map(operand, builder.getVector(get(operand)));
  Operation *copy = builder.builder.clone(*op, vectors);
  for (Value result : copy->getResults())
    result.setType(builder.getVectorType(result.getType()));
  for (auto [result, vector] :
       llvm::zip_equal(op->getResults(), builder.finish(copy)))
    set(result, vector);
}

/// For a branch that all lanes take together.
bool Vectorizer::buildCommonBranch(scf::IfOp op) {
  Value condition = builder.getUniform(get(op.getCondition()));
  if (!condition)
    return false;
  auto buildArm = [&](Block *arm) {
    return [this, arm](OpBuilder &, Location loc) {
      SmallVector<Value> vectors;
      for (const Lanes &result : build(*arm))
        vectors.push_back(builder.toBits(builder.getVector(result)));
      scf::YieldOp::create(builder.builder, loc, vectors);
    };
  };
  auto choice =
      scf::IfOp::create(builder.builder, op.getLoc(), condition,
                        buildArm(op.thenBlock()), buildArm(op.elseBlock()));
  for (auto [result, bits] :
       llvm::zip_equal(op.getResults(), choice.getResults()))
    set(result, builder.fromBits(bits, result.getType()));
  return true;
}

/// For a branch whose condition is a constant in each lane, as in interleaving.
/// In each arm, a lane that does not take it repeats a neighbour that does.
bool Vectorizer::buildFixedBranches(scf::IfOp op, ArrayRef<Value> inputs) {
  SmallVector<unsigned> armOfLane;
  for (unsigned lane = 0; lane < builder.numLanes; ++lane) {
    Value condition = builder.getLane(get(op.getCondition()), lane);
    if (!matchPattern(condition, m_Constant()))
      return false;
    armOfLane.push_back(matchPattern(condition, m_One()) ? 0 : 1);
  }
  SmallVector<Lanes> whole = get(ValueRange(inputs));
  std::array<SmallVector<Lanes>, 2> results;
  for (unsigned arm : {0, 1}) {
    if (!llvm::is_contained(armOfLane, arm))
      continue;
    SmallVector<unsigned> order;
    for (unsigned lane = 0; lane < builder.numLanes; ++lane) {
      unsigned distance = 0;
      while (armOfLane[lane ^ distance] != arm)
        ++distance;
      order.push_back(lane ^ distance);
    }
    for (auto [input, lanes] : llvm::zip_equal(inputs, whole))
      set(input, builder.permute(lanes, order));
    results[arm] = build(op->getRegion(arm).front());
  }
  for (auto [input, lanes] : llvm::zip_equal(inputs, whole))
    set(input, lanes);
  for (OpResult result : op.getResults()) {
    SmallVector<std::pair<Value, int64_t>> elements;
    for (auto [lane, arm] : llvm::enumerate(armOfLane))
      elements.emplace_back(
          builder.getVector(results[arm][result.getResultNumber()]), lane);
    set(result, builder.pick(elements));
  }
  return true;
}

void Vectorizer::build(Operation *op) {
  llvm::SaveAndRestore location(builder.loc, op->getLoc());
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return set(load, accesses.load(load.getMemRef(), get(load.getIndices())));
  if (std::optional<Lanes> index =
          computeOnRamps(builder, op, get(op->getOperands())))
    return set(op->getResult(0), *index);

  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  ArrayRef<Value> inputs = used.getArrayRef();
  auto choice = dyn_cast<scf::IfOp>(op);
  bool isBranch = choice && choice.elseBlock() && builder.numLanes != 1;
  if (isBranch && buildFixedBranches(choice, inputs))
    return;
  if (llvm::all_of(inputs,
                   [&](Value it) { return builder.getUniform(get(it)); })) {
    for (auto [result, copy] :
         llvm::zip(op->getResults(), clone(op, inputs, 0)))
      set(result, copy);
  } else if (hasVectorForm(op)) {
    buildOnVectors(op);
  } else if (!isBranch || !buildCommonBranch(choice)) {
    buildEachLane(op, inputs);
  }
  if (auto guard = dyn_cast<GuardOp>(op))
    set(guard, get(guard.getValue()));
}

SmallVector<Lanes> Vectorizer::build(Block &block) {
  for (Operation &op : block.without_terminator())
    build(&op);
  return get(block.getTerminator()->getOperands());
}
