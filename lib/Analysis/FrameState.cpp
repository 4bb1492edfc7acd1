//===- FrameState.cpp - The analysis at one point of a function -----------===//

#include "FrameState.h"

using namespace mlir;
using namespace seqpar;

unsigned seqpar::getNumFacts(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.getRank();
  if (isa<LengthsType>(type))
    return 2;
  // What a plan can carry.
  return type.isIndex() ||
         (type.isSignlessIntOrFloat() && type.getIntOrFloatBitWidth() <= 64);
}

Facts FrameState::lookup(Value value) {
  Facts facts = frame.getFacts(value);
  for (LengthExpr &fact : facts)
    fact = equalities.simplify(fact);
  return facts;
}

LengthExpr FrameState::lookupScalar(OpFoldResult value) {
  if (auto attr = dyn_cast<Attribute>(value))
    return exprs.constant(cast<IntegerAttr>(attr).getInt());
  return lookup(cast<Value>(value)).front();
}

Facts FrameState::lookupAll(ValueRange values) {
  Facts facts;
  for (Value value : values)
    facts.append(lookup(value));
  return facts;
}

void FrameState::define(Value value, ArrayRef<LengthExpr> facts) {
  Facts defined(facts);
  defined.resize(getNumFacts(value.getType()));
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  for (auto [slot, fact] : llvm::enumerate(defined)) {
    if (tensor && !tensor.isDynamicDim(slot)) {
      LengthExpr size = exprs.constant(tensor.getDimSize(slot));
      equalities.assume(fact ? fact : size, size);
      fact = size;
    } else if (!fact) {
      fact = exprs.unknown(value, slot, frame);
    }
  }
  frame.facts[value] = std::move(defined);
}

void FrameState::defineAll(ValueRange values, ArrayRef<LengthExpr> facts,
                           unsigned firstHidden) {
  DenseMap<LengthExpr, LengthExpr> renamed;
  for (Value value : values) {
    Facts visible(facts.take_front(getNumFacts(value.getType())));
    facts = facts.drop_front(visible.size());
    for (auto [slot, fact] : llvm::enumerate(visible)) {
      if (getAnchorOrder(fact) <= firstHidden)
        continue;
      LengthExpr &leaf = renamed[fact];
      if (!leaf)
        leaf = exprs.unknown(value, slot, frame);
      fact = leaf;
    }
    define(value, visible);
  }
}
