//===- Parallelize.cpp - From one device to a sequence-parallel mesh ------===//

#include "FlattenViews.h"
#include "ShardRewriter.h"
#include "ShardingRemarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_PARALLELIZEPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

static SmallVector<std::pair<Value, unsigned>>
getSequences(func::FuncOp entry) {
  SmallVector<std::pair<Value, unsigned>> sequences;
  for (BlockArgument argument : entry.getArguments())
    if (auto dim = entry.getArgAttrOfType<IntegerAttr>(
            argument.getArgNumber(), SeqparDialect::sequenceAttrName))
      sequences.emplace_back(argument, dim.getValue().getZExtValue());
  return sequences;
}

/// A marked attention may stand in a callee, and so counts for all entries.
static bool isMarked(func::FuncOp entry) {
  auto findMarked = [](AttentionOp op) {
    return WalkResult(failure(op->hasAttr(SeqparDialect::sequenceAttrName)));
  };
  return !getSequences(entry).empty() ||
         entry->getParentOp()->walk(findMarked).wasInterrupted();
}

static AxesAttr findAxes(MeshAttr mesh, ArrayRef<StringRef> names) {
  return AxesAttr::get(
      mesh.getContext(),
      llvm::filter_to_vector(mesh.getAxes().getNames(), [&](StringAttr axis) {
        return llvm::is_contained(names, axis.strref());
      }));
}

static LogicalResult verifyOneDevice(func::FuncOp entry, AxesAttr axes) {
  auto check = [&](GroupOpInterface op) -> WalkResult {
    for (StringAttr axis : op.getGroup().getNames())
      if (llvm::is_contained(axes.getNames(), axis))
        return op.emitOpError()
               << "is over the axis " << axis << ", but its entry has a '"
               << SeqparDialect::sequenceAttrName
               << "', and so is written for one rank along that";
    return success();
  };
  return failure(entry.walk(check).wasInterrupted());
}

/// A tensor that only gives a shape may be wanted whole by one user, and in
/// rows by another.
static void unshareInitialTensors(func::FuncOp entry) {
  SmallVector<Operation *> ops;
  entry.walk([&](Operation *op) {
    if (isa<tensor::EmptyOp, tensor::SplatOp, linalg::FillOp>(op) &&
        op->getNumResults() == 1)
      ops.push_back(op);
  });
  for (Operation *op : llvm::reverse(ops))
    for (OpOperand *use : llvm::to_vector(llvm::make_pointer_range(
             llvm::drop_begin(op->getUses(), !op->use_empty()))))
      use->set(OpBuilder(op).clone(*op)->getResult(0));
}

/// `sizes` are those that the first axes will get.
static bool hasSeveralInRing(MeshAttr mesh, ArrayRef<int64_t> sizes) {
  size_t ring = mesh.getPosition(StringAttr::get(mesh.getContext(), "ring"));
  return ring < mesh.getSizes().size() &&
         (ring < sizes.size() ? sizes : mesh.getSizes())[ring] > 1;
}

static void parallelize(func::FuncOp entry, MeshAttr mesh, AxesAttr axes,
                        bool balances) {
  SymbolTableCollection symbols;
  std::optional<LengthAnalysis> lengths;
  std::unique_ptr<Sharding> decided;
  // Rows that stay sharded past one view may then reach another.
  int roundsLeft = 8;
  do {
    unshareInitialTensors(entry);
    decided = std::make_unique<Sharding>(lengths.emplace(entry, symbols),
                                         getSequences(entry));
  } while (roundsLeft-- > 0 && flattenViews(entry, *decided));
  Sharding &sharding = *decided;
  if (balances)
    sharding.balance();
  remarkOnSharding(entry, sharding);
  rewriteSharded(entry, sharding, findAxes(mesh, {"ring"}),
                 findAxes(mesh, {"ulysses"}));

  for (unsigned i = 0; i < entry.getNumArguments(); ++i) {
    entry.removeArgAttr(i, SeqparDialect::sequenceAttrName);
    SmallVector<StringRef> names(axes.getNames());
    if (AxesAttr promised = getReplication(entry, i))
      llvm::append_range(names, promised.getNames());
    AxesAttr replicated = findAxes(mesh, names);
    entry.setArgAttr(i, SeqparDialect::replicatedAttrName,
                     replicated == mesh.getAxes()
                         ? UnitAttr::get(entry.getContext())
                         : Attribute(replicated));
  }
}

MeshAttr seqpar::getSequenceMesh(ModuleOp module) {
  MeshAttr mesh = MeshAttr::lookup(module);
  if (!mesh.getSizes().empty() || llvm::none_of(getEntries(module), isMarked))
    return mesh;
  Builder builder(module.getContext());
  auto axes =
      AxesAttr::get(module.getContext(), {builder.getStringAttr("ring"),
                                          builder.getStringAttr("ulysses")});
  return MeshAttr::get(module.getContext(), axes,
                       {MeshAttr::unbound, MeshAttr::unbound});
}

namespace {
struct Parallelize : seqpar::impl::ParallelizePassBase<Parallelize> {
  using Base::Base;

  LogicalResult parallelizeEntries(ModuleOp module) {
    auto entries = llvm::filter_to_vector(getEntries(module), isMarked);
    if (entries.empty())
      return success();
    MeshAttr mesh = getSequenceMesh(module);
    AxesAttr axes = findAxes(mesh, {"ring", "ulysses"});
    if (axes.getNames().empty())
      return emitError(module.getLoc()) << "a sequence is split over the axes "
                                           "'ring' and 'ulysses', but the mesh "
                                        << mesh << " has neither";
    module->setDiscardableAttr(SeqparDialect::meshAttrName, mesh);

    // A callee may get rows at one call and whole tensors at another.
    OpPassManager inlining(ModuleOp::getOperationName());
    inlining.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    if (failed(runPipeline(inlining, module)))
      return failure();
    for (func::FuncOp entry : entries) {
      if (failed(verifyOneDevice(entry, axes)))
        return failure();
      parallelize(entry, mesh, axes, hasSeveralInRing(mesh, sizes));
    }
    module.walk([](AttentionOp op) {
      op->removeDiscardableAttr(SeqparDialect::sequenceAttrName);
    });
    return success();
  }

  void runOnOperation() override {
    if (failed(parallelizeEntries(getOperation())))
      signalPassFailure();
  }
};
} // namespace
