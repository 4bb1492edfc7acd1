//===- Exchanges.cpp - Which exchanges can share a message ----------------===//

#include "seqpar/Analysis/Exchanges.h"

#include "mlir/IR/TypeUtilities.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

std::optional<Exchange> Exchange::match(Operation *op) {
  auto exchange = dyn_cast<ExchangeOpInterface>(op);
  std::optional<Partition> joined =
      exchange ? exchange.getJoined() : std::nullopt;
  if (!joined)
    return std::nullopt;
  Partition cut = exchange.getCut().value_or(Partition{0, nullptr});
  return Exchange{
      op,          exchange.getGroup(), cut.lengths, cut.dim, joined->lengths,
      joined->dim, cut.isKeyHeads};
}

bool Exchange::canShareMessageWith(const Exchange &other) const {
  auto describe = [](const Exchange &it) {
    return std::tuple(it.group, !it.splitLengths, it.splitDim, it.concatDim,
                      getElementTypeOrSelf(it.op->getOperand(0)));
  };
  return describe(*this) == describe(other);
}
