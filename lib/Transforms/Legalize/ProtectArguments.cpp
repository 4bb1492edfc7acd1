//===- ProtectArguments.cpp - Entries do not write their arguments --------===//

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_PROTECTARGUMENTSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

namespace {
struct ProtectArguments
    : seqpar::impl::ProtectArgumentsPassBase<ProtectArguments> {
  void runOnOperation() override {
    for (func::FuncOp entry : getEntries(getOperation()))
      for (BlockArgument argument : entry.getArguments())
        if (isa<TensorType>(argument.getType()))
          entry.setArgAttr(
              argument.getArgNumber(),
              bufferization::BufferizationDialect::kWritableAttrName,
              BoolAttr::get(&getContext(), false));
  }
};
} // namespace
