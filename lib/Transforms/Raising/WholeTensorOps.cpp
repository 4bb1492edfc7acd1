//===- WholeTensorOps.cpp - Concatenations and copies, recovered ----------===//
//
// The lowerings of StableHLO and TOSA write some ops on whole tensors as
// branches, behind which no dimension can be followed. This reads the branches
// that they write, and leaves any other as it is.
//
//===----------------------------------------------------------------------===//

#include "DeadOps.h"
#include "PlainViews.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "seqpar/Analysis/LengthAnalysis.h"

using namespace mlir;
using namespace seqpar;

//===----------------------------------------------------------------------===//
// Concatenations
//===----------------------------------------------------------------------===//

static bool isLoop(Value index, uint64_t dim) {
  auto loop = index.getDefiningOp<linalg::IndexOp>();
  return loop && loop.getDim() == dim;
}

/// Returns the tensor that `element` is read from, if that is all of `whole`
/// from `start` to `end` along `dim`.
static Value readPiece(Value element, RankedTensorType whole, unsigned dim,
                       int64_t start, int64_t end) {
  auto read = element.getDefiningOp<tensor::ExtractOp>();
  SmallVector<int64_t> shape(whole.getShape());
  shape[dim] = end - start;
  if (!read || end < start || read.getTensor().getType() != whole.clone(shape))
    return nullptr;
  for (auto [loop, subscript] : llvm::enumerate(read.getIndices())) {
    Value index = subscript;
    if (shape[loop] == 1 && matchPattern(index, m_Zero()))
      continue;
    if (loop == dim && start != 0) {
      auto shift = index.getDefiningOp<arith::SubIOp>();
      if (!shift || getConstantIntValue(shift.getRhs()) != start)
        return nullptr;
      index = shift.getLhs();
    }
    if (!isLoop(index, loop))
      return nullptr;
  }
  return read.getTensor();
}

/// Each branch takes the indices below a bound, and leaves the rest to the
/// next.
static SmallVector<Value> readPieces(Value element, RankedTensorType whole,
                                     unsigned dim) {
  SmallVector<Value> pieces;
  int64_t start = 0;
  while (auto branch = element.getDefiningOp<scf::IfOp>()) {
    auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
    std::optional<int64_t> end =
        test ? getConstantIntValue(test.getRhs()) : std::nullopt;
    if (!end || *end < start || branch.getNumResults() != 1 ||
        test.getPredicate() != arith::CmpIPredicate::ult ||
        !isLoop(test.getLhs(), dim))
      return {};
    pieces.push_back(
        readPiece(branch.thenYield().getOperand(0), whole, dim, start, *end));
    element = branch.elseYield().getOperand(0);
    start = *end;
  }
  pieces.push_back(
      readPiece(element, whole, dim, start, whole.getDimSize(dim)));
  return pieces;
}

static Value recoverConcatenation(linalg::GenericOp op) {
  if (op.getNumResults() != 1 || op.getNumDpsInputs() != 0 ||
      !op.getIndexingMapsArray().front().isIdentity())
    return nullptr;
  auto whole = cast<RankedTensorType>(op.getType(0));
  Value element = op.getBody()->getTerminator()->getOperand(0);
  if (!whole.hasStaticShape() || !isMemoryEffectFree(op))
    return nullptr;
  auto isUnusable = [&](Value piece) {
    return !piece || op.getRegion().isAncestor(piece.getParentRegion());
  };
  for (unsigned dim : llvm::seq<unsigned>(whole.getRank()))
    if (SmallVector<Value> pieces = readPieces(element, whole, dim);
        pieces.size() > 1 && llvm::none_of(pieces, isUnusable)) {
      OpBuilder builder(op);
      return tensor::ConcatOp::create(builder, op.getLoc(), whole, dim, pieces);
    }
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Broadcasts that change nothing
//===----------------------------------------------------------------------===//

/// TOSA asks at run time whether a size is 1, and then broadcasts. Returns the
/// source if the result is known to have its sizes.
static Value findUnchanged(LengthAnalysis &lengths, scf::IfOp branch) {
  const Frame &frame = lengths.getEntryFrame();
  if (branch.getNumResults() != 1 || !isMemoryEffectFree(branch))
    return nullptr;
  Value source = branch.elseYield().getOperand(0);
  auto copy =
      branch.thenYield().getOperand(0).getDefiningOp<linalg::GenericOp>();
  auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!copy || !test || test.getPredicate() != arith::CmpIPredicate::eq ||
      !matchPattern(test.getRhs(), m_One()) || !copy.isSingleInputOutput() ||
      copy.getInputs().front() != source ||
      branch->isAncestor(source.getParentBlock()->getParentOp()) ||
      copy.getBody()->getTerminator()->getOperand(0) !=
          copy.getBody()->getArgument(0) ||
      !copy.getIndexingMapsArray().back().isIdentity())
    return nullptr;
  Value target = copy.getOutputs().front();
  if (!frame.facts.contains(source) || !frame.facts.contains(target) ||
      !frame.facts.contains(test.getLhs()))
    return nullptr;
  Facts sizes = frame.getFacts(source);
  if (sizes != frame.getFacts(target))
    return nullptr;
  for (auto [dim, subscript] :
       llvm::enumerate(copy.getIndexingMapsArray().front().getResults()))
    if (subscript != getAffineDimExpr(dim, copy.getContext()) &&
        (subscript != 0 ||
         (sizes[dim] != frame.getFacts(test.getLhs())[0] &&
          sizes[dim] != lengths.getExprBuilder().constant(1))))
      return nullptr;
  return source;
}

void seqpar::recoverWholeTensorOps(func::FuncOp function) {
  SmallVector<std::pair<Value, Value>> replacements;
  SymbolTableCollection symbols;
  std::optional<LengthAnalysis> lengths;
  function.walk([&](scf::IfOp branch) {
    if (llvm::none_of(branch.getResultTypes(), llvm::IsaPred<RankedTensorType>))
      return;
    if (!lengths)
      lengths.emplace(function, symbols);
    if (Value source = findUnchanged(*lengths, branch))
      replacements.emplace_back(branch.getResult(0), source);
  });
  replaceAndErase(function, std::exchange(replacements, {}));
  function.walk([&](linalg::GenericOp op) {
    if (Value joined = recoverConcatenation(op))
      replacements.emplace_back(op.getResult(0), joined);
  });
  replaceAndErase(function, replacements);
}
