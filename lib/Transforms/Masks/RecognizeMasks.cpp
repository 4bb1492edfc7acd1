//===- RecognizeMasks.cpp - Cheaper masks in place of a bias --------------===//
//
// A bias has an element for each query and key, and the kernel must read them
// all. `causal` and a window need no memory, and let it skip keys. So for each
// bias whose shape is proved to fit its attention, MaskElement.cpp writes down
// one element, and MaskTerms.cpp takes that apart. This file then builds each
// term in its cheapest form, and joins it to the masks that the op has. A bias
// stays as it is unless a term leaves it or it loses a dimension.
//
//===----------------------------------------------------------------------===//

#include "MaskTerms.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_RECOGNIZEMASKSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

namespace {
/// An attention whose bias is known to have the right shape.
struct Candidate {
  AttentionOp op;
  LengthExpr queries;
  LengthExpr keys;
};

class MaskRewriter {
public:
  MaskRewriter(AttentionOp op, MaskElement &element)
      : op(op), dims(op.getLayout()), masks(op.getNamedMasks()),
        element(element), builder(op.getLoc(), op) {}

  void apply(const MaskTerms &terms);

private:
  /// `body` gets the indices, and an element of `input` unless that is null.
  Value buildMap(ArrayRef<OpFoldResult> sizes, Type type, Value input,
                 function_ref<Value(ValueRange, Value)> body);
  OpFoldResult getSize(Value tensor, unsigned dim) {
    return tensor::getMixedSize(builder, op.getLoc(), tensor, dim);
  }

  void narrowWindow(const MaskTerms &terms);
  Value buildKeyMask(Value term);
  Value buildBias(Value condition, Value addend);
  void zeroRowsUnless(Value term);

  AttentionOp op;
  AttentionDims dims;
  AttentionMasks masks;
  MaskElement &element;
  ImplicitLocOpBuilder builder;
};
} // namespace

Value MaskRewriter::buildMap(ArrayRef<OpFoldResult> sizes, Type type,
                             Value input,
                             function_ref<Value(ValueRange, Value)> body) {
  Value empty = tensor::EmptyOp::create(builder, sizes, type);
  SmallVector<Value, 1> inputs(input ? 1 : 0, input);
  auto map = linalg::GenericOp::create(
      builder, empty.getType(), inputs, empty,
      SmallVector<AffineMap>(inputs.size() + 1,
                             builder.getMultiDimIdentityMap(sizes.size())),
      SmallVector<utils::IteratorType>(sizes.size(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange elements) {
        SmallVector<Value> indices;
        for (size_t dim = 0; dim < sizes.size(); ++dim)
          indices.push_back(linalg::IndexOp::create(builder, dim));
        linalg::YieldOp::create(
            builder, body(indices, input ? elements.front() : nullptr));
      });
  return map.getResult(0);
}

void MaskRewriter::narrowWindow(const MaskTerms &terms) {
  auto narrow = [](std::optional<uint64_t> old, uint64_t bound) {
    return std::min(old.value_or(bound), bound);
  };
  if (terms.before)
    op.setBefore(narrow(op.getBefore(), *terms.before));
  if (terms.after == 0)
    op.setCausal(true);
  else if (terms.after && !op.getCausal())
    op.setAfter(narrow(op.getAfter(), *terms.after));
}

Value MaskRewriter::buildKeyMask(Value term) {
  return buildMap(
      {getSize(op.getKey(), dims.batch), getSize(op.getKey(), dims.rows)},
      builder.getI1Type(), masks.keyMask,
      [&](ValueRange at, Value old) -> Value {
        Value isVisible =
            element.copy(builder, term, {at[0], at[0], at[0], at[1]});
        return old ? arith::AndIOp::create(builder, old, isVisible) : isVisible;
      });
}

Value MaskRewriter::buildBias(Value condition, Value addend) {
  Value rest = addend ? addend : condition;
  if (!rest)
    return nullptr;
  if (addend && condition) {
    OpBuilder scalars = element.append();
    auto type = cast<FloatType>(addend.getType());
    rest = arith::SelectOp::create(
        scalars, op.getLoc(), condition, addend,
        arith::ConstantFloatOp::create(
            scalars, op.getLoc(), type,
            APFloat::getInf(type.getFloatSemantics(), /*Negative=*/true)));
  }
  // Beside the old one, which may well be outside the loop of the blocks.
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(masks.bias);
  MaskElement::Dims needed = element.getDims(rest) | 1 << MaskElement::Keys;
  SmallVector<OpFoldResult> sizes;
  for (unsigned dim = 0; dim <= MaskElement::Keys; ++dim)
    sizes.push_back((needed >> dim & 1) != 0 ? getSize(masks.bias, dim)
                                             : builder.getIndexAttr(1));
  return buildMap(sizes, rest.getType(), nullptr, [&](ValueRange at, Value) {
    return element.copy(builder, rest, at);
  });
}

void MaskRewriter::zeroRowsUnless(Value term) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(op->getUses()));
  builder.setInsertionPointAfter(op);
  Value result =
      buildMap(tensor::getMixedSizes(builder, op.getLoc(), op),
               op.getType().getElementType(), op,
               [&](ValueRange at, Value value) -> Value {
                 return arith::SelectOp::create(
                     builder,
                     element.copy(builder, term,
                                  {at[dims.batch], at[dims.heads],
                                   at[dims.rows], at[0]}),
                     value,
                     arith::ConstantOp::create(
                         builder, builder.getZeroAttr(value.getType())));
               });
  for (OpOperand *use : uses)
    use->set(result);
}

void MaskRewriter::apply(const MaskTerms &terms) {
  narrowWindow(terms);
  if (terms.ofKeys)
    masks.keyMask = buildKeyMask(terms.ofKeys);
  masks.bias = buildBias(terms.ofPairs, terms.addend);
  op.getMasksMutable().assign(masks.list());
  if (terms.ofQueries)
    zeroRowsUnless(terms.ofQueries);
}

/// A dynamic size of 1 would be broadcast, and then an index is no position.
static std::optional<Candidate> findCandidate(AttentionOp op,
                                              LengthAnalysis &lengths) {
  const Frame &frame = lengths.getEntryFrame();
  Value bias = op.getNamedMasks().bias;
  if (!bias || !frame.conditions.contains(op->getBlock()))
    return std::nullopt;
  AttentionDims dims(op.getLayout());
  Facts query = lengths.getFactsOnSuccess(op.getQuery());
  Facts wanted{query[dims.batch], query[dims.heads], query[dims.rows],
               lengths.getFactsOnSuccess(op.getKey())[dims.rows]};
  for (auto [dim, size] : llvm::enumerate(lengths.getFactsOnSuccess(bias)))
    if (size != wanted[dim] &&
        (dim == MaskElement::Keys ||
         cast<ShapedType>(bias.getType()).getDimSize(dim) != 1))
      return std::nullopt;
  return Candidate{op, wanted[MaskElement::Queries], wanted[MaskElement::Keys]};
}

static bool isCheaper(const MaskTerms &terms, MaskElement &element,
                      ShapedType bias) {
  if (terms.before || terms.after || terms.ofKeys || terms.ofQueries ||
      (!terms.ofPairs && !terms.addend))
    return true;
  MaskElement::Dims needed = 0;
  for (Value term : {terms.ofPairs, terms.addend})
    needed |= term ? element.getDims(term) : 0;
  return llvm::any_of(
      llvm::seq<unsigned>(MaskElement::Keys), [&](unsigned dim) {
        return (needed >> dim & 1) == 0 && bias.getDimSize(dim) != 1;
      });
}

static void recognizeMasks(func::FuncOp entry) {
  entry.walk([](linalg::LinalgOp op) {
    IRRewriter rewriter(op);
    if (op.getNumReductionLoops() == 0 &&
        !isa<linalg::FillOp, linalg::GenericOp>(op))
      std::ignore = linalg::generalizeNamedOp(rewriter, op);
  });
  SymbolTableCollection symbols;
  LengthAnalysis lengths(entry, symbols);
  SmallVector<Candidate> candidates;
  entry.walk([&](AttentionOp op) {
    if (std::optional<Candidate> found = findCandidate(op, lengths))
      candidates.push_back(*found);
  });
  for (auto [op, queries, keys] : candidates) {
    AttentionMasks masks = op.getNamedMasks();
    MaskElement element(masks.bias);
    MaskTerms terms =
        findMaskTerms(element, lengths, queries, keys,
                      queries == keys && !masks.keyMask && !masks.blockMask);
    if (isCheaper(terms, element, cast<ShapedType>(masks.bias.getType())))
      MaskRewriter(op, element).apply(terms);
  }
}

static bool hasBias(Operation *root) {
  auto find = [](AttentionOp op) {
    return WalkResult(success(!op.getNamedMasks().bias));
  };
  return root->walk(find).wasInterrupted();
}

namespace {
struct RecognizeMasks : seqpar::impl::RecognizeMasksPassBase<RecognizeMasks> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!hasBias(module))
      return markAllAnalysesPreserved();
    // A model builds its mask once, and passes it to each block.
    OpPassManager inlining(ModuleOp::getOperationName());
    inlining.addPass(createInlineCallsPass());
    if (failed(runPipeline(inlining, module)))
      return signalPassFailure();
    for (func::FuncOp entry : getEntries(module))
      if (hasBias(entry))
        recognizeMasks(entry);
  }
};
} // namespace
