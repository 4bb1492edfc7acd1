//===- MatchMatmul.cpp - Hand contractions to the device's library --------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "seqpar/Conversion/Passes.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {
#define GEN_PASS_DEF_MATCHMATMULPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Whether the body is `out + a * b`, with nothing but widening on `a` and `b`.
/// Upstream's test also lets other unary ops through, such as a negation.
static bool isMultiplyAdd(Block &body) {
  auto add = body.getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  if (!add || !llvm::is_contained(add->getOperands(), body.getArgument(2)))
    return false;
  Value product =
      add.getLhs() == body.getArgument(2) ? add.getRhs() : add.getLhs();
  auto multiply = product.getDefiningOp<arith::MulFOp>();
  if (!multiply)
    return false;
  SmallVector<Value, 2> factors;
  for (Value factor : multiply->getOperands()) {
    auto widening = factor.getDefiningOp<arith::ExtFOp>();
    factors.push_back(widening ? widening.getIn() : factor);
  }
  return llvm::is_contained(factors, body.getArgument(0)) &&
         llvm::is_contained(factors, body.getArgument(1));
}

static bool isFloatProduct(linalg::LinalgOp op) {
  auto isLibraryOperand = [](Type type) {
    auto buffer = dyn_cast<MemRefType>(type);
    return buffer &&
           isa<Float32Type, BFloat16Type, Float16Type>(buffer.getElementType());
  };
  return op.getNumDpsInputs() == 2 && op.getNumDpsInits() == 1 &&
         op.getBlock()->getNumArguments() == 3 &&
         llvm::all_of(op->getOperandTypes(), isLibraryOperand) &&
         op.hasOnlyProjectedPermutations() && isMultiplyAdd(*op.getBlock());
}

/// Returns `operand` with its dimensions in the order of `loops`.
static Value arrange(OpBuilder &builder, linalg::LinalgOp op, unsigned operand,
                     ArrayRef<ArrayRef<unsigned>> loops) {
  AffineMap map = op.getIndexingMapsArray()[operand];
  SmallVector<unsigned> order;
  for (ArrayRef<unsigned> part : loops)
    for (unsigned loop : part)
      order.push_back(
          llvm::find(map.getResults(), builder.getAffineDimExpr(loop)) -
          map.getResults().begin());
  return builder.createOrFold<memref::TransposeOp>(
      op.getLoc(), op->getOperand(operand),
      AffineMapAttr::get(AffineMap::getPermutationMap(order, op.getContext())));
}

/// Erases a fill with zeros that comes right before `op` adds to them.
static bool eraseZeroing(linalg::LinalgOp op) {
  Operation *previous = op->getPrevNode();
  while (previous && isMemoryEffectFree(previous))
    previous = previous->getPrevNode();
  auto fill = dyn_cast_or_null<linalg::FillOp>(previous);
  if (!fill || fill.getOutputs().front() != op.getDpsInits().front() ||
      !matchPattern(fill.getInputs().front(), m_PosZeroFloat()))
    return false;
  fill.erase();
  return true;
}

static void matchMatmul(linalg::LinalgOp op) {
  if (!isFloatProduct(op))
    return;
  FailureOr<linalg::ContractionDimensions> dims =
      linalg::inferContractionDims(op);
  // Without rows, columns or depth there is no reuse for a library to exploit.
  if (failed(dims) || dims->m.empty() || dims->n.empty() || dims->k.empty())
    return;
  auto &[batch, m, n, k] = *dims;
  if (batch.size() + m.size() + n.size() + k.size() != op.getNumLoops() ||
      op.getRank(op.getDpsInitOperand(0)) !=
          static_cast<int64_t>(batch.size() + m.size() + n.size()))
    return;

  OpBuilder builder(op);
  Value lhs = arrange(builder, op, 0, {batch, m, k});
  Value rhs = arrange(builder, op, 1, {batch, k, n});
  Value output = arrange(builder, op, 2, {batch, m, n});
  BufferMatmulOp::create(builder, op.getLoc(), lhs, rhs, output, batch.size(),
                         k.size(), eraseZeroing(op));
  op.erase();
}

namespace {
struct MatchMatmul : seqpar::impl::MatchMatmulPassBase<MatchMatmul> {
  void runOnOperation() override { getOperation().walk(matchMatmul); }
};
} // namespace
