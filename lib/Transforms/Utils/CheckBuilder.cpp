//===- CheckBuilder.cpp - The run-time checks of one op -------------------===//

#include "CheckBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "seqpar/Dialect/SeqparOps.h"

using namespace mlir;
using namespace seqpar;

/// Nothing else may stand in the terminator of an `scf.forall`.
static Operation *getCheckPosition(Operation *op) {
  return isa<scf::InParallelOp>(op->getParentOp()) ? op->getParentOp() : op;
}

CheckBuilder::CheckBuilder(Operation *op)
    : ImplicitLocOpBuilder(op->getLoc(), getCheckPosition(op)) {}

Value CheckBuilder::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value CheckBuilder::getValue(OpFoldResult value) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), value);
}

Value CheckBuilder::getDim(Value tensor, int64_t dim) {
  return createOrFold<tensor::DimOp>(tensor, dim);
}

Value CheckBuilder::compare(arith::CmpIPredicate predicate, Value a, Value b) {
  return createOrFold<arith::CmpIOp>(predicate, a, b);
}

Value CheckBuilder::widen(Value index) {
  Value word = createOrFold<arith::IndexCastOp>(getI64Type(), index);
  return createOrFold<arith::ExtSIOp>(getIntegerType(128), word);
}

void CheckBuilder::check(Value condition, const Twine &message,
                         ValueRange details) {
  if (!matchPattern(condition, m_One()))
    CheckOp::create(*this, condition, message.str(), details);
}

void CheckBuilder::checkEqual(Value a, Value b, const Twine &message) {
  check(compare(arith::CmpIPredicate::eq, a, b), message, {a, b});
}

void CheckBuilder::checkOperand(OpOperand &operand, Value condition,
                                const Twine &message, ValueRange details) {
  if (!operand.getOwner()->getParentOfType<linalg::LinalgOp>())
    return check(condition, message, details);
  operand.set(
      createOrFold<GuardOp>(operand.get(), condition, message.str(), details));
}

/// Appends the values that `value` is computed from, without those that only
/// say where to read.
static void appendSources(Value value, SmallVectorImpl<Value> &sources) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto structured = dyn_cast<linalg::LinalgOp>(owner)) {
      sources.push_back(structured.getMatchingOpOperand(argument)->get());
    } else if (auto loop = dyn_cast<LoopLikeOpInterface>(owner)) {
      if (OpOperand *init = loop.getTiedLoopInit(argument))
        sources.push_back(init->get());
    }
    return;
  }
  Operation *op = value.getDefiningOp();
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    llvm::append_range(sources, structured.getDpsInputs());
  else if (op->getNumOperands() != 0 &&
           isa<TensorType>(op->getOperand(0).getType()))
    sources.push_back(op->getOperand(0));
  else if (!isa<ParameterOp>(op))
    llvm::append_range(sources, op->getOperands());
}

std::string seqpar::describeOrigins(ValueRange values) {
  // This is only a hint, and must not make long programs slow to compile.
  constexpr size_t maxVisited = 24;
  llvm::SetVector<Value> visited(values.begin(), values.end());
  SmallVector<std::string> names;
  for (size_t i = 0; i < std::min(visited.size(), maxVisited); ++i) {
    auto argument = dyn_cast<BlockArgument>(visited[i]);
    auto entry = dyn_cast_or_null<FunctionOpInterface>(
        argument ? argument.getOwner()->getParentOp() : nullptr);
    if (entry && entry.isPublic() && argument.getOwner()->isEntryBlock())
      names.push_back("'" + getArgumentName(entry, argument.getArgNumber()) +
                      "'");
    SmallVector<Value> sources;
    appendSources(visited[i], sources);
    visited.insert_range(sources);
  }
  return names.empty() ? "" : " (from " + llvm::join(names, ", ") + ")";
}
