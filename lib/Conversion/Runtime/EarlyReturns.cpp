//===- EarlyReturns.cpp - Stop at the first call that fails ---------------===//
//
// The ABI has no exceptions, and no op may run after a failed one. So each
// block is cut after every call that can fail, and branches on its status:
// onwards, or to one block for the function, which returns a failure. The
// message is in the runtime by then. This runs last, so that the other steps
// can build calls inside `scf` ops.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "seqpar-runtime/ABI.h"

using namespace mlir;
using namespace seqpar;

/// Structured ops cannot be left early. Those without a fallible call stay, for
/// a compiler that has its own plans for them.
static LogicalResult flattenAroundCalls(ModuleOp module,
                                        const DenseSet<Operation *> &calls) {
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([&](Operation *op) {
    auto findCall = [&](func::CallOp call) {
      return calls.contains(call) ? WalkResult::interrupt()
                                  : WalkResult::advance();
    };
    return !isa_and_present<scf::SCFDialect>(op->getDialect()) ||
           !op->walk(findCall).wasInterrupted();
  });
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(module, target, std::move(patterns), config);
}

/// The forward owns all memory, so there is nothing to free on this path.
static Block *createFailureBlock(RuntimeBuilder &builder,
                                 func::FuncOp function) {
  Block *block = builder.createBlock(&function.getBody(), function.end());
  SmallVector<Value> results;
  for (Type type : function.getResultTypes().drop_back())
    results.push_back(ub::PoisonOp::create(builder, type));
  results.push_back(builder.getStatus(SeqparFailure));
  func::ReturnOp::create(builder, results);
  return block;
}

static LogicalResult insertReturns(RuntimeBuilder &builder,
                                   func::FuncOp function) {
  SmallVector<func::CallOp> calls;
  function.walk([&](func::CallOp call) {
    if (builder.getFallibleCalls().contains(call))
      calls.push_back(call);
  });
  if (calls.empty())
    return success();

  builder.setLoc(function.getLoc());
  Block *onFailure = createFailureBlock(builder, function);
  // Backwards, so that each op moves to a new block only once.
  for (func::CallOp call : llvm::reverse(calls)) {
    if (call->getParentOp() != function)
      return emitError(call.getLoc())
             << "this can fail at run time, but there is no way to return from "
             << call->getParentOp()->getName();
    Block *block = call->getBlock();
    Block *rest = block->splitBlock(call->getNextNode());
    builder.setLoc(call.getLoc());
    builder.setInsertionPointToEnd(block);
    // Knowing that a failed check never returns to its loop lets LLVM move the
    // check out of it.
    Value status = call.getCallee() == "seqparFail"
                       ? builder.getStatus(SeqparFailure)
                       : call.getResults().back();
    Value succeeded =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, status,
                              builder.getStatus(SeqparSuccess));
    cf::CondBranchOp::create(builder, succeeded, rest, onFailure);
  }
  return success();
}

LogicalResult seqpar::insertEarlyReturns(RuntimeBuilder &builder,
                                         ModuleOp module) {
  if (failed(flattenAroundCalls(module, builder.getFallibleCalls())))
    return failure();
  for (auto function : module.getOps<func::FuncOp>())
    if (failed(insertReturns(builder, function)))
      return failure();
  return success();
}
