//===- MatchMatmul.cpp - Hand contractions to the device's library --------===//
//
// A product is known by its body, a multiplication and an addition, and its
// loops are sorted into batch, rows, columns and depth by which operands they
// index. The `seqpar.matmul` names the dimensions of each operand in that
// order, so no layout needs a copy here.
//
// The match then grows over what the library does for free. It goes back past
// the transposes of the factors, and past the zeros or the bias that the sum
// starts from. Only a product that starts from one of those overwrites its
// output, so only such a one takes in the rounding after it.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_MATCHMATMULPASS
#include "seqpar/Transforms/Passes.h.inc"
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

static bool isLibraryOperand(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor &&
         isa<Float32Type, BFloat16Type, Float16Type>(tensor.getElementType());
}

static bool isFloatProduct(linalg::LinalgOp op) {
  return op.getNumDpsInputs() == 2 && op.getNumDpsInits() == 1 &&
         op.getBlock()->getNumArguments() == 3 &&
         llvm::all_of(op->getOperandTypes(), isLibraryOperand) &&
         op.hasOnlyProjectedPermutations() && isMultiplyAdd(*op.getBlock());
}

/// Returns `op` if it gives each element of its one input, after at most a
/// `ConversionOp`.
template <typename... ConversionOp>
static linalg::GenericOp matchConversion(Operation *op) {
  auto map = dyn_cast_or_null<linalg::GenericOp>(op);
  if (!map || map.getNumDpsInputs() != 1 || map.getNumResults() != 1 ||
      !isa<TensorType>(map.getInputs().front().getType()) ||
      !map.getIndexingMapsArray().back().isPermutation() ||
      !isMemoryEffectFree(map))
    return {};
  Value element = map.getBody()->getTerminator()->getOperand(0);
  if ((element.getDefiningOp<ConversionOp>() || ...))
    element = element.getDefiningOp()->getOperand(0);
  return element == map.getBody()->getArgument(0) ? map : nullptr;
}

namespace {
/// A tensor, and where the loops of a product are in it.
struct Access {
  Access(Value tensor, AffineMap map) : tensor(tensor), map(map) {}
  Access(linalg::LinalgOp op, unsigned operand)
      : Access(op->getOperand(operand), op.getIndexingMapsArray()[operand]) {}

  /// The same access in the input of `conversion`, which produces the tensor.
  Access getInput(linalg::GenericOp conversion) const {
    SmallVector<AffineMap> maps = conversion.getIndexingMapsArray();
    return {conversion.getInputs().front(),
            maps.front().compose(inversePermutation(maps.back())).compose(map)};
  }

  /// The dimensions that `loops` run over, if those are all of them.
  std::optional<SmallVector<int64_t>>
  getOrder(ArrayRef<ArrayRef<unsigned>> loops) const {
    SmallVector<int64_t> order;
    for (ArrayRef<unsigned> part : loops) {
      for (unsigned loop : part) {
        std::optional<unsigned> dim =
            map.getResultPosition(getAffineDimExpr(loop, map.getContext()));
        if (!dim)
          return std::nullopt;
        order.push_back(*dim);
      }
    }
    return order.size() == map.getNumResults() ? std::optional(order)
                                               : std::nullopt;
  }

  Value tensor;
  AffineMap map;
};
} // namespace

/// The library takes a transposed factor through its strides.
static Access getFactor(linalg::LinalgOp op, unsigned operand) {
  Access factor(op, operand);
  while (auto move = matchConversion<>(factor.tensor.getDefiningOp())) {
    if (!move.getIndexingMapsArray().front().isPermutation())
      break;
    factor = factor.getInput(move);
  }
  return factor;
}

static bool isZero(Value tensor) {
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  return matchPattern(fill ? fill.getInputs().front() : tensor,
                      m_PosZeroFloat());
}

/// Returns the bias that `output` repeats for each row, before any widening, or
/// null.
static Value findBias(Access output, ArrayRef<unsigned> columns) {
  Value bias;
  while (auto spread =
             matchConversion<arith::ExtFOp>(output.tensor.getDefiningOp())) {
    output = output.getInput(spread);
    auto order = output.getOrder(columns);
    if (order && llvm::is_sorted(*order) &&
        isLibraryOperand(output.tensor.getType()))
      bias = output.tensor;
  }
  return bias;
}

/// Returns the only user of `op`, if that rounds its result to 16 bits.
static linalg::GenericOp findRounding(linalg::LinalgOp op) {
  auto users = llvm::filter_to_vector(
      op->getUsers(), [](Operation *it) { return !isa<tensor::DimOp>(it); });
  auto rounding =
      matchConversion<arith::TruncFOp>(users.size() == 1 ? users[0] : nullptr);
  if (!rounding || rounding.getInputs().front() != op->getResult(0) ||
      !llvm::all_equal(rounding.getIndexingMapsArray()))
    return {};
  return rounding;
}

static void matchMatmul(linalg::LinalgOp op) {
  FailureOr<linalg::ContractionDimensions> dims =
      linalg::inferContractionDims(op);
  // Without rows, columns or depth there is no reuse for a library to exploit.
  if (failed(dims) || dims->m.empty() || dims->n.empty() || dims->k.empty())
    return;
  auto &[batch, m, n, k] = *dims;
  Access lhs = getFactor(op, 0), rhs = getFactor(op, 1), output(op, 2);
  auto lhsOrder = lhs.getOrder({batch, m, k});
  auto rhsOrder = rhs.getOrder({batch, k, n});
  auto outputOrder = output.getOrder({batch, m, n});
  if (!lhsOrder || !rhsOrder || !outputOrder)
    return;

  IRRewriter rewriter(op);
  Value bias = findBias(output, n);
  bool overwrites = bias || isZero(output.tensor);
  linalg::GenericOp rounding = overwrites ? findRounding(op) : nullptr;
  Value replaced = rounding ? rounding.getResult(0) : op->getResult(0);
  Value destination = output.tensor;
  if (overwrites)
    destination = tensor::EmptyOp::create(
        rewriter, op.getLoc(),
        tensor::getMixedSizes(rewriter, op.getLoc(), output.tensor),
        getElementTypeOrSelf(replaced));
  Value product = MatmulOp::create(
      rewriter, op.getLoc(), lhs.tensor, rhs.tensor, destination, bias,
      *lhsOrder, *rhsOrder, *outputOrder, batch.size(), k.size(), overwrites);
  replaced.replaceAllUsesWith(rewriter.createOrFold<tensor::CastOp>(
      op.getLoc(), replaced.getType(), product));
  if (rounding)
    rounding.erase();
  // Only queries of its sizes are left.
  rewriter.replaceOp(op, output.tensor);
}

namespace {
struct MatchMatmul : seqpar::impl::MatchMatmulPassBase<MatchMatmul> {
  void runOnOperation() override {
    SmallVector<linalg::LinalgOp> products;
    getOperation().walk([&](linalg::LinalgOp op) {
      if (isFloatProduct(op))
        products.push_back(op);
    });
    llvm::for_each(products, matchMatmul);
  }
};
} // namespace
