//===- Faults.cpp - Run-time checks inside GPU kernels --------------------===//
//
// The host does not wait for a kernel, so a check in one cannot return an
// error. It writes a record instead, which the runtime reads later. Threads
// race for that record with an atomic operation, and only the first writes its
// location, message and numbers. The ops that the check protects move into a
// branch, whose other arm gives zeros, so the kernel ends without a stray
// access.
//
//===----------------------------------------------------------------------===//

#include "Faults.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "seqpar-runtime/ABI.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

static constexpr int64_t faultWords = sizeof(SeqparFault) / sizeof(int64_t);

static Value getIndex(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIndexOp::create(builder, value);
}

static Value isZero(ImplicitLocOpBuilder &builder, Value word) {
  return arith::CmpIOp::create(
      builder, arith::CmpIPredicate::eq, word,
      arith::ConstantIntOp::create(builder, 0, /*width=*/64));
}

/// `fields` are those of the fault after the first.
static void buildReport(ImplicitLocOpBuilder &builder, Value fault,
                        ValueRange fields) {
  OpBuilder::InsertionGuard guard(builder);
  Value wasSet = memref::AtomicRMWOp::create(
      builder, arith::AtomicRMWKind::maxs,
      arith::ConstantIntOp::create(builder, 1, /*width=*/64), fault,
      getIndex(builder, 0));
  builder.setInsertionPointToStart(
      scf::IfOp::create(builder, isZero(builder, wasSet)).thenBlock());
  for (auto [position, field] :
       llvm::enumerate(fields.take_front(faultWords - 1))) {
    Value word = field;
    if (field.getType().isIndex())
      word = arith::IndexCastOp::create(builder, builder.getI64Type(), field);
    memref::StoreOp::create(
        builder, word, fault,
        getIndex(builder, static_cast<int64_t>(position) + 1));
  }
}

/// On failure, the block's terminator gets zeros.
static void skipRestUnless(CheckOp check, Value fault, ValueRange fields) {
  Operation *terminator = check->getBlock()->getTerminator();
  ImplicitLocOpBuilder builder(check.getLoc(), check);
  auto choice = scf::IfOp::create(builder, terminator->getOperandTypes(),
                                  check.getCondition(),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  Block *passed = choice.thenBlock();
  passed->getOperations().splice(
      passed->end(), check->getBlock()->getOperations(),
      std::next(check->getIterator()), terminator->getIterator());
  builder.setInsertionPointToEnd(passed);
  scf::YieldOp::create(builder, terminator->getOperands());
  terminator->setOperands(choice.getResults());

  builder.setInsertionPointToEnd(choice.elseBlock());
  buildReport(builder, fault, fields);
  SmallVector<Value> zeros;
  for (Type type : choice.getResultTypes())
    zeros.push_back(
        arith::ConstantOp::create(builder, builder.getZeroAttr(type)));
  scf::YieldOp::create(builder, zeros);
  check.erase();
}

/// With zeros for its values, a loop might never end.
static void endOnFault(scf::ConditionOp op, Value fault) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value isSet = memref::LoadOp::create(builder, fault, getIndex(builder, 0));
  op.getConditionMutable().set(arith::AndIOp::create(builder, op.getCondition(),
                                                     isZero(builder, isSet)));
}

SmallVector<Value> seqpar::lowerChecksToFaults(gpu::GPUFuncOp kernel,
                                               OpBuilder &host) {
  kernel.walk([](GuardOp guard) {
    IRRewriter rewriter(guard);
    CheckOp::create(rewriter, guard.getLoc(), guard.getCondition(),
                    guard.getMessage(), guard.getDetails());
    rewriter.replaceOp(guard, guard.getValue());
  });
  SmallVector<CheckOp> checks;
  kernel.walk([&](CheckOp check) { checks.push_back(check); });
  if (checks.empty())
    return {};

  SmallVector<Value> arguments;
  auto pass = [&](Value value) -> Value {
    arguments.push_back(value);
    // Only functions without a body can refuse an argument.
    std::ignore = kernel.insertArgument(kernel.getNumArguments(),
                                        value.getType(), {}, kernel.getLoc());
    return kernel.getArguments().back();
  };
  Value fault = pass(FaultOp::create(
      host, kernel.getLoc(), MemRefType::get(faultWords, host.getI64Type())));
  kernel.walk([&](scf::ConditionOp op) { endOnFault(op, fault); });
  // As arguments, the texts let kernels from different places be one. Each is
  // passed once, since every lane has a copy of a check, and 4 KB must do.
  llvm::StringMap<Value> texts;
  auto passText = [&](Location loc, StringRef text) {
    Value &known = texts[text];
    if (!known)
      known = pass(TextOp::create(host, loc, text));
    return known;
  };
  for (CheckOp check : checks) {
    Location loc = check.getLoc();
    SmallVector<Value> fields{passText(loc, describeLocation(loc)),
                              passText(loc, check.getMessage())};
    llvm::append_range(fields, check.getDetails());
    skipRestUnless(check, fault, fields);
  }
  return arguments;
}
