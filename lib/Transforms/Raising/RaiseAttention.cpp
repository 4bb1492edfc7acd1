//===- RaiseAttention.cpp - Fused attention for products and a softmax ----===//
//
// Each dense op is tried as the last of an attention, by reading backwards
// what one of its elements is. Nothing is rewritten until all are tried, so one
// analysis of the lengths serves them all.
//
//===----------------------------------------------------------------------===//

#include "BuildAttention.h"
#include "DeadOps.h"
#include "PlainViews.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_RAISEATTENTIONPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

//===----------------------------------------------------------------------===//
// What looks like an attention
//===----------------------------------------------------------------------===//

template <typename... Op>
static bool holds(Operation *op) {
  return op
      ->walk([](Operation *it) { return WalkResult(failure(isa<Op...>(it))); })
      .wasInterrupted();
}

static bool isReduction(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && structured.getNumReductionLoops() != 0;
}

static bool isProduct(Operation *op) {
  return isReduction(op) && holds<arith::MulFOp>(op) &&
         holds<arith::AddFOp>(op);
}

/// Returns the nearest op before or after `start` that `isSought`, along
/// tensors, and through ops that `isPassed`.
static Operation *findNear(Operation *start, bool isAfter,
                           function_ref<bool(Operation *)> isSought,
                           function_ref<bool(Operation *)> isPassed) {
  constexpr size_t maxVisited = 64;
  llvm::SetVector<Operation *> visited;
  visited.insert(start);
  for (size_t i = 0; i < std::min(visited.size(), maxVisited); ++i) {
    Operation *op = visited[i];
    if (isSought(op))
      return op;
    if (op != start && !isPassed(op))
      continue;
    auto visit = [&](OpOperand &use) {
      Operation *next = isAfter ? use.getOwner() : use.get().getDefiningOp();
      if (next && isa<TensorType>(use.get().getType()) && !readsOnlySize(use))
        visited.insert(isa<scf::IfOp>(next->getParentOp()) &&
                               isa<scf::YieldOp>(next)
                           ? next->getParentOp()
                           : next);
    };
    if (isAfter)
      llvm::for_each(op->getUses(), visit);
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      llvm::for_each(branch.thenYield()->getOpOperands(), visit);
    else
      llvm::for_each(op->getOpOperands(), visit);
  }
  return nullptr;
}

/// In an activation such as SiLU, a number is added to the exponential.
static bool givesExponential(Operation *op) {
  auto isActivation = [&](Operation *user) {
    return isa<arith::AddFOp, arith::SubFOp>(user) && !isReduction(op);
  };
  auto find = [&](Operation *it) {
    return WalkResult(failure(isa<math::ExpOp, math::Exp2Op>(it) &&
                              llvm::none_of(it->getUsers(), isActivation)));
  };
  // A loop of blocks may hold one, far from its results.
  return (isa<linalg::LinalgOp>(op) || op->getNumRegions() == 0) &&
         op->walk(find).wasInterrupted();
}

/// Whether `op` is a softmax, or could be the sum of one. No `Barrier` may lie
/// between that sum and its exponential.
template <typename... Barrier>
static bool isSoftmax(Operation *op) {
  auto onlyMasks = [](Operation *it) {
    return !isReduction(it) &&
           !holds<arith::AddFOp, arith::DivFOp, arith::SubFOp, Barrier...>(it);
  };
  return isa<linalg::SoftmaxOp>(op) ||
         (isReduction(op) && holds<arith::AddFOp>(op) &&
          findNear(op, /*isAfter=*/false, givesExponential, onlyMasks));
}

/// Returns the product that `softmax` is taken of, if another one follows.
static Operation *findFirstProduct(Operation *softmax) {
  auto isOther = [&](Operation *it) { return it != softmax && isProduct(it); };
  auto isAny = [](Operation *it) { return !isa<AttentionOpInterface>(it); };
  return findNear(softmax, /*isAfter=*/true, isOther, isAny)
             ? findNear(softmax, /*isAfter=*/false, isOther, isAny)
             : nullptr;
}

static bool hasSoftmax(Operation *root) {
  return root
      ->walk([](Operation *op) { return WalkResult(failure(isSoftmax(op))); })
      .wasInterrupted();
}

//===----------------------------------------------------------------------===//
// Raising
//===----------------------------------------------------------------------===//

namespace {
class Raiser {
public:
  Raiser(func::FuncOp function, int64_t maxHeadSize)
      : function(function), maxHeadSize(maxHeadSize),
        lengths(function, symbols), reader(lengths) {}

  /// Returns whether it has raised any attention.
  bool run();

private:
  void tryAsLast(Operation *op);
  void explain();

  func::FuncOp function;
  int64_t maxHeadSize;
  SymbolTableCollection symbols;
  LengthAnalysis lengths;
  TermReader reader;
  SmallVector<AttentionMatch, 0> matches;
  DenseSet<Operation *> replaced;
  llvm::MapVector<Operation *, Refusal> refusals;
};
} // namespace

void Raiser::tryAsLast(Operation *op) {
  if (!lengths.getEntryFrame().conditions.contains(op->getBlock()) ||
      !(isReduction(op) ||
        holds<arith::DivFOp, arith::MulFOp, arith::SelectOp>(op)))
    return;
  auto refuse = [&](const Refusal &it) {
    refusals.try_emplace(it.product, it);
  };
  for (Value result : op->getResults()) {
    if (!isa<RankedTensorType>(result.getType()) || result.use_empty())
      continue;
    if (auto match = matchAttention(reader, result, maxHeadSize, refuse)) {
      reader.hide(result);
      replaced.insert_range(match->replaced);
      matches.push_back(std::move(*match));
    }
  }
}

void Raiser::explain() {
  function.walk([&](Operation *op) {
    // The frequencies of a sinusoidal embedding are exponentials too.
    if (!isSoftmax<math::CosOp, math::SinOp>(op) || replaced.contains(op))
      return;
    if (Operation *product = findFirstProduct(op))
      refusals.try_emplace(
          product, Refusal{{},
                           "what lies between its products is more than a "
                           "scale, masks, biases and a softmax over the keys"});
  });
  for (auto &[product, refusal] : refusals) {
    if (replaced.contains(product))
      continue;
    InFlightDiagnostic remark = emitRemark(product->getLoc())
                                << "this attention is not raised, since "
                                << refusal.reason;
    if (refusal.cause)
      remark.attachNote(refusal.cause->getLoc()) << "they are used here";
  }
}

bool Raiser::run() {
  function.walk([&](Operation *op) {
    if (isa<linalg::LinalgOp>(op) || OpTrait::hasElementwiseMappableTraits(op))
      tryAsLast(op);
  });
  explain();
  auto replacements =
      llvm::map_to_vector(matches, [&](const AttentionMatch &it) {
        return std::pair(it.result.value, buildAttention(reader, it));
      });
  replaceAndErase(function, replacements, replaced);
  return !matches.empty();
}

namespace {
struct RaiseAttention : seqpar::impl::RaiseAttentionPassBase<RaiseAttention> {
  using Base::Base;

  LogicalResult runOnModule(std::unique_ptr<Pass> pass) {
    OpPassManager manager(ModuleOp::getOperationName());
    manager.addPass(std::move(pass));
    return runPipeline(manager, getOperation());
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!hasSoftmax(module))
      return markAllAnalysesPreserved();
    // JAX puts masks and reductions in functions of their own.
    if (failed(runOnModule(createInlineCallsPass())))
      return signalPassFailure();
    bool hasRaised = false;
    for (auto function : module.getOps<func::FuncOp>()) {
      if (!hasSoftmax(function))
        continue;
      recoverWholeTensorOps(function);
      makeViewsPlain(function);
      if (!Raiser(function, maxHeadSize).run())
        continue;
      separateJoinedDims(function);
      hasRaised = true;
    }
    if (hasRaised && failed(runOnModule(createRecognizeMasksPass())))
      signalPassFailure();
  }
};
} // namespace
