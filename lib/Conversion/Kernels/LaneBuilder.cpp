//===- LaneBuilder.cpp - Values of neighbouring iterations ----------------===//
//
// A lane is one of the iterations of a loop that run together as a vector. A
// value stays in the form that says most about its lanes, such as one scalar
// for all, until a user asks for a vector or for a single lane. Each new op is
// folded at once, and else looked up by its hash among the earlier ones. An
// equal op replaces it if that is in the same block or one around it. So
// callers can ask for a value again without keeping it, and can compare two by
// identity. Loads are merged too, with no look at the stores in between.
//
//===----------------------------------------------------------------------===//

#include "LaneBuilder.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

Operation *LaneBuilder::findOrRemember(Operation *op) {
  if (op->getNumRegions() != 0 ||
      !(isMemoryEffectFree(op) ||
        isa<memref::LoadOp, vector::LoadOp, CheckOp>(op)))
    return op;
  using Equivalence = OperationEquivalence;
  auto &candidates = built[Equivalence::computeHash(
      op, Equivalence::directHashValue, Equivalence::ignoreHashValue,
      Equivalence::IgnoreLocations)];
  for (Operation *earlier : candidates)
    if (earlier->getBlock()->findAncestorOpInBlock(*op) &&
        Equivalence::isEquivalentTo(earlier, op, Equivalence::IgnoreLocations))
      return earlier;
  return candidates.emplace_back(op);
}

SmallVector<Value> LaneBuilder::finish(Operation *op) {
  SmallVector<Value> results;
  SmallVector<Operation *> constants;
  // The metadata's folder changes users, and would leave half of them to CSE.
  if (!isa<memref::ExtractStridedMetadataOp>(op) &&
      succeeded(builder.tryFold(op, results, &constants)) && !results.empty()) {
    op->erase();
    for (Value &result : results)
      if (llvm::is_contained(constants, result.getDefiningOp()))
        result = findOrRemember(result.getDefiningOp())->getResult(0);
    return results;
  }
  Operation *kept = findOrRemember(op);
  if (kept != op)
    op->erase();
  return kept->getResults();
}

Value LaneBuilder::getIndex(int64_t value) {
  return make<arith::ConstantIndexOp>(value);
}

Value LaneBuilder::getUniform(const Lanes &lanes) {
  if (const auto *ramp = std::get_if<Ramp>(&lanes))
    return ramp->isUniform() ? getLane(lanes, 0) : nullptr;
  if (const auto *each = std::get_if<SmallVector<Value>>(&lanes))
    return llvm::all_equal(*each) ? each->front() : nullptr;
  Value value = std::get<Value>(lanes);
  return isa<VectorType>(value.getType()) ? nullptr : value;
}

Value LaneBuilder::getLane(const Lanes &lanes, unsigned lane) {
  if (const auto *ramp = std::get_if<Ramp>(&lanes)) {
    Value offset = getIndex(ramp->offsets[lane]);
    return ramp->base ? make<arith::AddIOp>(ramp->base, offset) : offset;
  }
  if (const auto *each = std::get_if<SmallVector<Value>>(&lanes))
    return (*each)[lane];
  Value value = std::get<Value>(lanes);
  return isa<VectorType>(value.getType())
             ? make<vector::ExtractOp>(value, int64_t{lane})
             : value;
}

Value LaneBuilder::getVector(const Lanes &lanes) {
  if (Value scalar = getUniform(lanes))
    return make<vector::BroadcastOp>(getVectorType(scalar.getType()), scalar);
  if (const auto *vector = std::get_if<Value>(&lanes))
    return *vector;
  SmallVector<Value> each;
  for (unsigned lane = 0; lane < numLanes; ++lane)
    each.push_back(getLane(lanes, lane));
  return make<vector::FromElementsOp>(getVectorType(each.front().getType()),
                                      each);
}

Lanes LaneBuilder::permute(const Lanes &lanes, ArrayRef<unsigned> order) {
  if (const auto *ramp = std::get_if<Ramp>(&lanes))
    return Ramp{ramp->base, ramp->factor,
                llvm::map_to_vector<16>(
                    order, [&](unsigned it) { return ramp->offsets[it]; })};
  if (const auto *each = std::get_if<SmallVector<Value>>(&lanes))
    return llvm::map_to_vector(order, [&](unsigned it) { return (*each)[it]; });
  if (getUniform(lanes))
    return lanes;
  return pick(llvm::map_to_vector(order, [&](unsigned it) {
    return std::pair(std::get<Value>(lanes), int64_t{it});
  }));
}

Value LaneBuilder::pick(ArrayRef<std::pair<Value, int64_t>> elements) {
  // These fold if they only put a vector together again. LLVM makes shuffles of
  // the rest.
  auto each = llvm::map_to_vector(elements, [&](auto element) {
    return make<vector::ExtractOp>(toBits(element.first), element.second);
  });
  return fromBits(
      make<vector::FromElementsOp>(
          VectorType::get(each.size(), each.front().getType()), each),
      getElementTypeOrSelf(elements.front().first));
}

Value LaneBuilder::toBits(Value vector) {
  return isa<BFloat16Type, Float16Type>(getElementTypeOrSelf(vector))
             ? fromBits(vector, builder.getI16Type())
             : vector;
}

Value LaneBuilder::fromBits(Value vector, Type element) {
  auto type = cast<VectorType>(vector.getType());
  return type.getElementType() == element
             ? vector
             : make<arith::BitcastOp>(type.clone(element), vector);
}
