//===- Exchanges.cpp - Which exchanges can share a message ----------------===//

#include "seqpar/Analysis/Exchanges.h"

#include "mlir/IR/TypeUtilities.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

std::optional<Exchange> Exchange::match(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Exchange>>(op)
      .Case<AllToAllOp, BufferAllToAllOp, KeyHeadsAllToAllOp,
            BufferKeyHeadsAllToAllOp>([&](auto it) {
        return Exchange{op,
                        it.getGroup(),
                        it.getSplitLengths(),
                        it.getSplitDim(),
                        it.getConcatLengths(),
                        it.getConcatDim(),
                        isa<KeyHeadsAllToAllOp, BufferKeyHeadsAllToAllOp>(op)};
      })
      .Case<AllGatherOp, BufferAllGatherOp>([&](auto it) {
        return Exchange{op,          it.getGroup(), {}, 0, it.getLengths(),
                        it.getDim(), false};
      })
      .Default(std::nullopt);
}

bool Exchange::canShareMessageWith(const Exchange &other) const {
  auto describe = [](const Exchange &it) {
    return std::tuple(it.group, !it.splitLengths, it.splitDim, it.concatDim,
                      getElementTypeOrSelf(it.op->getOperand(0)));
  };
  return describe(*this) == describe(other);
}
