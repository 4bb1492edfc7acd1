//===- Origins.cpp - Where the dimensions of tensors come from ------------===//
//
// Text and image rows that are split apart and then joined lie otherwise than a
// split of their total would. So each dimension remembers the segments that it
// was joined from, and whether it comes from the sequence. Both pass from
// operands to results, as the sharding walks forwards. A whole tensor that must
// be split is split by its segments, and then fits the shards that it meets
// without an exchange.
//
//===----------------------------------------------------------------------===//

#include "Sharding.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

Placement Sharding::getNatural(Value tensor, unsigned dim) const {
  if (Placement rows = get(tensor); rows && rows->dim == dim)
    return rows;
  if (Segments segments = origins.lookup({tensor, dim}).segments;
      !segments.empty())
    return Shard{dim, segments};
  LengthExpr length = getLength(tensor, dim);
  return length->isLocalAtEntry() ? Placement({dim, {Segment(length)}})
                                  : std::nullopt;
}

void Sharding::inherit(Value from, int64_t fromDim, Value to, int64_t toDim,
                       bool isSameLength) {
  Origin source = origins.lookup({from, fromDim});
  Origin &target = origins[{to, toDim}];
  target.isSequence |= source.isSequence;
  if (isSameLength && target.segments.empty()) {
    target.segments = source.segments;
    target.isPadded = source.isPadded;
  }
}

void Sharding::traceFactor(Operation *op, const Factor &factor) {
  for (auto [result, to] : llvm::zip_equal(op->getResults(), factor.results)) {
    bool meetsPlainSequence = false;
    for (auto [operand, from] :
         llvm::zip_equal(op->getOperands(), factor.operands)) {
      if (from == Factor::none)
        continue;
      inherit(operand, from, result, to, /*isSameLength=*/true);
      Origin source = origins.lookup({operand, from});
      meetsPlainSequence |= source.isSequence && source.segments.empty();
    }
    // Then the padding was there to give it the length of that sequence.
    if (Origin &target = origins[{result, to}];
        target.isPadded && meetsPlainSequence)
      target = {/*isSequence=*/true, {}};
  }
}

static bool isFilling(Value tensor) {
  SplatElementsAttr splat;
  return isa_and_present<linalg::FillOp, tensor::SplatOp, tensor::EmptyOp>(
             tensor.getDefiningOp()) ||
         matchPattern(tensor, m_Constant(&splat));
}

void Sharding::traceJoin(tensor::ConcatOp concat) {
  unsigned dim = concat.getDim();
  Segments segments;
  bool isKnown = true;
  for (Value input : concat.getInputs()) {
    inherit(input, dim, concat, dim, /*isSameLength=*/false);
    Placement rows = getNatural(input, dim);
    isKnown &= rows.has_value();
    segments.append(rows ? rows->segments : Segments());
  }
  // Each segment costs a split or a gather of its own.
  constexpr size_t maxSegments = 8;
  if (!isKnown || segments.size() > maxSegments)
    return;
  auto total = llvm::to_vector(
      llvm::make_first_range(LengthExprBuilder::getTerms(sum(segments))));
  auto cancelsOut = [&](auto term) {
    return !llvm::is_contained(total, term.first);
  };
  auto padding = llvm::filter_to_vector(concat.getInputs(), isFilling);
  // Rows that are filled up to another length are split as that length is.
  for (Value input : padding)
    if (llvm::any_of(LengthExprBuilder::getTerms(getLength(input, dim)),
                     cancelsOut))
      return;
  Origin &joined = origins[{concat, dim}];
  joined.segments = segments;
  joined.isPadded = !padding.empty();
}

/// For an op that slides over its input, as a convolution does.
void Sharding::traceWindows(linalg::LinalgOp op) {
  for (OpOperand *input : op.getDpsInputOperands())
    for (auto [from, index] :
         llvm::enumerate(op.getMatchingIndexingMap(input).getResults()))
      for (OpResult result : op->getResults())
        for (auto [to, place] : llvm::enumerate(
                 op.getIndexingMapMatchingResult(result).getResults()))
          if (auto loop = dyn_cast<AffineDimExpr>(place);
              loop && index.isFunctionOfDim(loop.getPosition()))
            inherit(input->get(), from, result, to, /*isSameLength=*/false);
}

/// A dynamic length shows by itself whether it follows from the sequence. A
/// static one does not, so this follows the dimensions.
void Sharding::traceOrigins(Operation *op) {
  for (const Factor &factor : getFactors(op, frame))
    traceFactor(op, factor);

  TypeSwitch<Operation *>(op)
      .Case([&](tensor::ConcatOp concat) { traceJoin(concat); })
      .Case([&](linalg::LinalgOp it) { traceWindows(it); })
      .Case([&](ParallelAttentionOp it) {
        unsigned dim = AttentionDims(it.getLayout()).rows;
        inherit(it.getQuery(), dim, it, dim, /*isSameLength=*/true);
      })
      .Case([&](tensor::InsertSliceOp it) {
        for (int64_t dim = 0; dim < it.getType().getRank(); ++dim) {
          inherit(it.getDest(), dim, it, dim, /*isSameLength=*/true);
          if (it.getSourceType().getRank() == it.getType().getRank())
            inherit(it.getSource(), dim, it, dim, /*isSameLength=*/false);
        }
      })
      .Case([&](tensor::CollapseShapeOp collapse) {
        for (auto [to, group] :
             llvm::enumerate(collapse.getReassociationIndices()))
          for (int64_t from : group)
            inherit(collapse.getSrc(), from, collapse, to,
                    /*isSameLength=*/false);
      })
      .Case([&](tensor::ExpandShapeOp expand) {
        for (auto [from, group] :
             llvm::enumerate(expand.getReassociationIndices()))
          for (int64_t to : group)
            inherit(expand.getSrc(), from, expand, to, /*isSameLength=*/false);
      })
      .Case<tensor::ExtractSliceOp, tensor::PadOp>([&](auto it) {
        if (it.getSourceType().getRank() == it.getResultType().getRank())
          for (int64_t dim = 0; dim < it.getSourceType().getRank(); ++dim)
            inherit(it.getSource(), dim, it, dim, /*isSameLength=*/false);
      })
      .Case([&](scf::ForOp loop) {
        for (auto [init, argument, result] :
             llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(),
                       loop.getResults()))
          for (unsigned dim = 0; isa<TensorType>(init.getType()) &&
                                 dim < getNumFacts(init.getType());
               ++dim)
            for (Value to : {Value(argument), Value(result)})
              inherit(init, dim, to, dim,
                      getLength(init, dim) == getLength(to, dim));
      });
}
