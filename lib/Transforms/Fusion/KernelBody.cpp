//===- KernelBody.cpp - A linalg op that grows by inlining ----------------===//
//
// The body is its own list of work: the tensors that it still extracts from are
// the candidates for inlining. Common subexpressions are merged before each
// look at them, so two reads of one element count as one. No op of the program
// changes before `replaceResults`, and so a fusion that turns out to gain
// nothing is given up by erasing the kernel.
//
//===----------------------------------------------------------------------===//

#include "KernelBody.h"

#include "Utils/Elements.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "seqpar/Analysis/LoopDependence.h"

using namespace mlir;
using namespace seqpar;

static linalg::GenericOp createMap(OpBuilder &builder, Location loc,
                                   ValueRange outputs, size_t rank) {
  return linalg::GenericOp::create(
      builder, loc, outputs.getTypes(), ValueRange(), outputs,
      SmallVector(outputs.size(), builder.getMultiDimIdentityMap(rank)),
      SmallVector(rank, utils::IteratorType::parallel));
}

KernelBody::KernelBody(Operation *root) : rewriter(root) {
  Location loc = root->getLoc();
  Value tensor = root->getResult(0);
  shape.assign(cast<ShapedType>(tensor.getType()).getShape());
  ReifiedRankedShapedTypeDims reified;
  if (auto written = dyn_cast<DestinationStyleOpInterface>(root))
    sizes = tensor::getMixedSizes(rewriter, loc, written.getDpsInits().front());
  else if (succeeded(reifyResultShapes(rewriter, root, reified)))
    sizes = reified.front();
  for (auto [size, inType] : llvm::zip_equal(sizes, shape))
    if (ShapedType::isStatic(inType))
      size = rewriter.getIndexAttr(inType);

  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  kernel = createMap(rewriter, loc, {}, shape.size());
  rewriter.createBlock(&kernel.getRegion());
  SmallVector<Value> loops;
  for (auto [loop, size] : llvm::enumerate(shape))
    loops.push_back(size == 1 ? zero
                              : linalg::IndexOp::create(rewriter, loc, loop));
  linalg::YieldOp::create(rewriter, loc, loops);
  addResult(tensor);
}

void KernelBody::addResult(Value tensor) {
  results.push_back(tensor);
  // What was hoisted may have come before them.
  for (Value loop : llvm::reverse(getLoops()))
    if (auto index = loop.getDefiningOp<linalg::IndexOp>())
      index->moveBefore(kernel.getBody(), kernel.getBody()->begin());
  // First, so that the reads in branches and reductions can reuse it.
  Operation *position = &kernel.getBody()->front();
  for (Operation &op : *kernel.getBody())
    if (auto read = dyn_cast<tensor::ExtractOp>(op);
        &op == getYield() || (read && read.getTensor() == tensor)) {
      position = &op;
      break;
    }
  rewriter.setInsertionPoint(position);
  Value element =
      tensor::ExtractOp::create(rewriter, tensor.getLoc(), tensor, getLoops());
  getYield()->insertOperands(getYield()->getNumOperands(), element);
}

llvm::MapVector<Value, KernelBody::Reads> KernelBody::findReads() {
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  llvm::MapVector<Value, Reads> reads;
  kernel.walk(
      [&](tensor::ExtractOp read) { reads[read.getTensor()].push_back(read); });
  return reads;
}

/// Moves the computation of `value` before `choice`, as far as that is safe,
/// and returns whether all of it is there.
static bool moveBefore(Value value, scf::IfOp choice) {
  Operation *op = value.getDefiningOp();
  if (!op || !choice->isProperAncestor(op))
    return true;
  if (!isa<arith::ArithDialect>(op->getDialect()) || !isPure(op) ||
      !llvm::all_of(op->getOperands(),
                    [&](Value it) { return moveBefore(it, choice); }))
    return false;
  op->moveBefore(choice);
  return true;
}

static bool haveSameIndices(tensor::ExtractOp a, tensor::ExtractOp b) {
  return getAsOpFoldResult(a.getIndices()) == getAsOpFoldResult(b.getIndices());
}

void KernelBody::mergeReadsOfArms(Value tensor) {
  kernel.walk([&](scf::IfOp choice) {
    auto findMovableReads = [&](Region &arm) {
      Reads reads(arm.getOps<tensor::ExtractOp>());
      llvm::erase_if(reads, [&](tensor::ExtractOp read) {
        return read.getTensor() != tensor ||
               !llvm::all_of(read.getIndices(),
                             [&](Value it) { return moveBefore(it, choice); });
      });
      return reads;
    };
    Reads firsts = findMovableReads(choice.getThenRegion());
    for (tensor::ExtractOp second : findMovableReads(choice.getElseRegion())) {
      if (firsts.empty())
        break;
      auto *first = llvm::find_if(firsts, [&](tensor::ExtractOp it) {
        return haveSameIndices(it, second);
      });
      if (first == firsts.end())
        first = firsts.begin();
      rewriter.setInsertionPoint(choice);
      SmallVector<Value> indices;
      for (auto [a, b] :
           llvm::zip_equal(first->getIndices(), second.getIndices()))
        indices.push_back(
            isEqualConstantIntOrValue(a, b)
                ? a
                : rewriter.createOrFold<arith::SelectOp>(
                      choice.getLoc(), choice.getCondition(), a, b));
      Value merged =
          tensor::ExtractOp::create(rewriter, second.getLoc(), tensor, indices);
      rewriter.replaceOp(*first, merged);
      rewriter.replaceOp(second, merged);
      firsts.erase(first);
    }
  });
}

std::optional<unsigned> KernelBody::findRowRank(const Reads &reads) {
  tensor::ExtractOp first = reads.front();
  llvm::SmallBitVector isUsed(shape.size());
  for (Value index : first.getIndices()) {
    if (auto loop = index.getDefiningOp<linalg::IndexOp>())
      isUsed.set(loop.getDim());
    else if (!isZeroInteger(index))
      return std::nullopt;
  }
  unsigned rank = isUsed.find_last() + 1;
  for (unsigned loop = 0; loop < rank; ++loop)
    if (!isUsed[loop] && shape[loop] != 1)
      return std::nullopt;

  LoopDependence dependence(kernel);
  for (tensor::ExtractOp read : reads) {
    if (!haveSameIndices(read, first))
      return std::nullopt;
    // In rows that do not take the branch, the element may not exist.
    for (auto choice = read->getParentOfType<scf::IfOp>();
         choice && kernel->isAncestor(choice);
         choice = choice->getParentOfType<scf::IfOp>())
      for (unsigned loop = 0; loop < rank; ++loop)
        if (dependence.dependsOn(choice.getCondition(), loop))
          return std::nullopt;
  }
  return rank;
}

tensor::ExtractOp KernelBody::hoist(const Reads &reads) {
  tensor::ExtractOp first = reads.front();
  rewriter.setInsertionPointToStart(kernel.getBody());
  IRMapping values;
  for (Value index : first.getIndices())
    rewriter.clone(*index.getDefiningOp(), values);
  auto hoisted = cast<tensor::ExtractOp>(rewriter.clone(*first, values));
  for (tensor::ExtractOp read : reads)
    rewriter.replaceOp(read, hoisted);
  return hoisted;
}

void KernelBody::inlineProducer(const Reads &reads) {
  for (tensor::ExtractOp read : reads) {
    rewriter.setInsertionPoint(read);
    rewriter.replaceOp(read, buildElement(rewriter, kernel,
                                          read.getTensor().getDefiningOp(),
                                          read.getIndices()));
  }
}

void KernelBody::replaceResults() {
  Location loc = kernel.getLoc();
  rewriter.setInsertionPoint(kernel);
  SmallVector<Value> outputs;
  for (Value tensor : results) {
    Type element = getElementTypeOrSelf(tensor);
    outputs.push_back(tensor::EmptyOp::create(rewriter, loc, sizes, element));
    kernel.getBody()->addArgument(element, loc);
  }
  getYield()->eraseOperands(0, shape.size());
  linalg::GenericOp finished = createMap(rewriter, loc, outputs, shape.size());
  finished.getRegion().takeBody(kernel.getRegion());
  Block *block = finished->getBlock();
  for (auto [tensor, result] : llvm::zip_equal(results, finished.getResults()))
    tensor.replaceUsesWithIf(
        rewriter.createOrFold<tensor::CastOp>(loc, tensor.getType(), result),
        [&](OpOperand &use) {
          return kernel->isBeforeInBlock(
              block->findAncestorOpInBlock(*use.getOwner()));
        });
}
