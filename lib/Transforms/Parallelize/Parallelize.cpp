//===- Parallelize.cpp - From one device to a mesh ------------------------===//
//
// The axes take turns. Each decides where the tensors lie along it, and
// rewrites the entry, whose new collectives the later ones pass through like
// any op:
//
// 1. The samples, over `batch`.
// 2. Heads and channels, over `tp`. Each partial sum gets an `all_reduce`.
// 3. The rows, over `ring` and `ulysses`.
// 4. The rows again, over `tp`, from each of those sums to the next product.
//
//===----------------------------------------------------------------------===//

#include "FlattenViews.h"
#include "Mesh/ConvertShard.h"
#include "PartialSums.h"
#include "ShardRewriter.h"
#include "ShardingRemarks.h"
#include "Utils/MeshSizes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Pass/PassManager.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Analysis/ForeignOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_PARALLELIZEPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

static constexpr std::array<StringRef, 4> splitAxes{"batch", "ring", "ulysses",
                                                    "tp"};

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

/// Whether `entry` may get an axis that its module lacks. One that names no
/// sequence may too, if all ranks would otherwise do the same.
static bool isOneDevice(func::FuncOp entry) {
  auto stop = [](GroupOpInterface) { return WalkResult::interrupt(); };
  auto isReplicated = [&](unsigned i) {
    return entry.getArgAttrOfType<UnitAttr>(i,
                                            SeqparDialect::replicatedAttrName);
  };
  return isMarked(entry) ||
         (!entry->getParentOp()->walk(stop).wasInterrupted() &&
          (MeshAttr::lookup(entry).getSizes().empty() ||
           llvm::all_of(llvm::seq(entry.getNumArguments()), isReplicated)));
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

//===----------------------------------------------------------------------===//
// One entry
//===----------------------------------------------------------------------===//

static constexpr StringLiteral rowsDiffer =
    "the rows here are not as many as those of the sequence";

namespace {
class EntryParallelizer {
public:
  /// `planned` is the mesh as far as its sizes are known, and `declared` the
  /// one that the module had.
  EntryParallelizer(func::FuncOp entry, MeshAttr planned, MeshAttr declared)
      : entry(entry), mesh(planned), declared(declared) {}

  void run();

private:
  LengthAnalysis &analyse();
  RowSharding &decideRows();
  RowSharding &flattenRows();

  /// Returns the axis, if it is there to be used.
  std::optional<SplitGroup> findGroup(StringRef axis, StringRef mismatch);
  void remarkOnOtherAxes();
  bool isNamedByOps(StringRef axis);
  void markReplicated(ArrayRef<StringRef> axes);

  void splitBatch(const SplitGroup &group);
  SmallVector<AllReduceOp> splitChannels(const SplitGroup &group);
  void splitRows(RowSharding &sharding, bool isOnlyAxis);
  void splitSums(SplitGroup group, const DenseMap<Operation *, unsigned> &dims);

  func::FuncOp entry;
  MeshAttr mesh, declared;
  SymbolTableCollection symbols;
  std::optional<LengthAnalysis> lengths;
  std::optional<RowSharding> rows;
};
} // namespace

LengthAnalysis &EntryParallelizer::analyse() {
  unshareInitialTensors(entry);
  return lengths.emplace(entry, symbols);
}

RowSharding &EntryParallelizer::decideRows() {
  return rows.emplace(analyse(), getSequences(entry));
}

RowSharding &EntryParallelizer::flattenRows() {
  // Rows that stay sharded past one view may then reach another.
  for (int roundsLeft = 8;; --roundsLeft)
    if (RowSharding &decided = decideRows();
        roundsLeft == 0 || !flattenViews(entry, decided))
      return decided;
}

bool EntryParallelizer::isNamedByOps(StringRef axis) {
  auto find = [&](GroupOpInterface op) {
    return WalkResult(
        failure(llvm::is_contained(op.getGroup().getNames(), axis)));
  };
  return entry.walk(find).wasInterrupted();
}

std::optional<SplitGroup> EntryParallelizer::findGroup(StringRef axis,
                                                       StringRef mismatch) {
  AxesAttr axes = findAxes(mesh, axis);
  std::optional<int64_t> size = mesh.getGroupSize(axes);
  if (size == 1 || isNamedByOps(axis))
    return std::nullopt;
  // Each rank along an axis of the module's own may have its own arguments.
  if (llvm::is_contained(declared.getAxes().getNames(), axis))
    for (unsigned i = 0; i < entry.getNumArguments(); ++i)
      if (AxesAttr same = getReplication(entry, i);
          !same || !same.includes(axes)) {
        remarkOnUnusedAxis(entry, axis,
                           "'" + getArgumentName(entry, i) +
                               "' may differ along it; mark it "
                               "'seqpar.replicated' if it does not");
        return std::nullopt;
      }
  return SplitGroup{axes, mismatch, size};
}

void EntryParallelizer::remarkOnOtherAxes() {
  for (auto [axis, size] :
       llvm::zip_equal(mesh.getAxes().getNames(), mesh.getSizes())) {
    // An argument that is promised for other axes says that this one is for
    // data parallelism.
    auto excludes = [&, axis = axis](unsigned i) {
      AxesAttr same = getReplication(entry, i);
      return same && !llvm::is_contained(same.getNames(), axis);
    };
    if (size != 1 && !llvm::is_contained(splitAxes, axis.strref()) &&
        !isNamedByOps(axis) &&
        llvm::none_of(llvm::seq(entry.getNumArguments()), excludes))
      remarkOnUnusedAxis(entry, axis,
                         "work is only split over 'batch', 'ring', 'ulysses' "
                         "and 'tp'");
  }
}

void EntryParallelizer::markReplicated(ArrayRef<StringRef> axes) {
  for (unsigned i = 0; i < entry.getNumArguments(); ++i) {
    SmallVector<StringRef> names(axes);
    if (AxesAttr promised = getReplication(entry, i))
      llvm::append_range(names, promised.getNames());
    AxesAttr replicated = findAxes(mesh, names);
    entry.setArgAttr(i, SeqparDialect::replicatedAttrName,
                     replicated == mesh.getAxes()
                         ? UnitAttr::get(entry.getContext())
                         : Attribute(replicated));
  }
}

void EntryParallelizer::splitBatch(const SplitGroup &group) {
  BatchSharding sharding(analyse());
  remarkOnBatch(entry, sharding);
  rewriteSharded(entry, sharding, group);
}

/// Returns the sums of the products.
SmallVector<AllReduceOp>
EntryParallelizer::splitChannels(const SplitGroup &group) {
  RowSharding &later = decideRows();
  ChannelSharding sharding(*lengths, later, group.size);
  remarkOnChannels(entry, sharding, group.size);
  rewriteSharded(entry, sharding, group);
  SmallVector<AllReduceOp> ofProducts;
  for (Operation *sum : sharding.getSums())
    if (AllReduceOp all = completeSum(cast<linalg::LinalgOp>(sum), group.axes);
        isProduct(sum))
      ofProducts.push_back(all);
  return ofProducts;
}

void EntryParallelizer::splitRows(RowSharding &sharding, bool isOnlyAxis) {
  SplitGroup group{nullptr, rowsDiffer, std::nullopt, findAxes(mesh, {"ring"}),
                   findAxes(mesh, {"ulysses"})};
  group.axes =
      AxesAttr::get(entry.getContext(),
                    llvm::to_vector(llvm::concat<const StringAttr>(
                        group.ring.getNames(), group.ulysses.getNames())));
  if (group.axes.getNames().empty() || !isMarked(entry))
    return;
  if (mesh.getGroupSize(group.ring) > 1)
    sharding.balance();
  remarkOnRows(entry, sharding, isOnlyAxis);
  rewriteSharded(entry, sharding, group);
}

void EntryParallelizer::splitSums(SplitGroup group,
                                  const DenseMap<Operation *, unsigned> &dims) {
  VarianceAnalysis variance(analyse(), symbols);
  group.mismatch = rowsDiffer;
  rewriteSharded(
      entry, SumSharding(*lengths, variance.getEntryFrame(), group.axes, dims),
      group);
}

void EntryParallelizer::run() {
  remarkOnOtherAxes();
  std::optional<SplitGroup> batch = findGroup(
      "batch", "the samples here are not as many as those of the batch");
  std::optional<SplitGroup> tp = findGroup(
      "tp", "the channels here are not as many as those of the weights");
  SmallVector<StringRef> replicated{"ring", "ulysses"};
  for (StringRef axis : {"batch", "tp"})
    if (!llvm::is_contained(declared.getAxes().getNames(), axis))
      replicated.push_back(axis);
  markReplicated(replicated);

  // A view cannot move past a collective.
  if (batch || tp)
    flattenRows();
  if (batch)
    splitBatch(*batch);
  SmallVector<AllReduceOp> sums;
  if (tp)
    sums = splitChannels(*tp);
  RowSharding &sharding = flattenRows();
  DenseMap<Operation *, unsigned> rowsOfSums;
  for (AllReduceOp sum : sums)
    if (Placement shard = sharding.get(sum))
      rowsOfSums[sum] = shard->dim;
  splitRows(sharding, !batch && !tp);
  if (!rowsOfSums.empty())
    splitSums(*tp, rowsOfSums);
  for (unsigned i = 0; i < entry.getNumArguments(); ++i)
    entry.removeArgAttr(i, SeqparDialect::sequenceAttrName);
}

//===----------------------------------------------------------------------===//
// The module
//===----------------------------------------------------------------------===//

MeshAttr seqpar::getSequenceMesh(ModuleOp module, ArrayRef<std::string> named) {
  if (MeshAttr ofGrid = getMeshOfGrid(module))
    return ofGrid;
  MeshAttr mesh = MeshAttr::lookup(module);
  SmallVector<func::FuncOp> entries = getEntries(module);
  if (llvm::none_of(entries, isOneDevice))
    return mesh;
  SmallVector<StringAttr> axes(mesh.getAxes().getNames());
  SmallVector<int64_t> sizes(mesh.getSizes());
  auto insert = [&](StringRef axis, size_t position) {
    axes.insert(axes.begin() + position,
                StringAttr::get(module.getContext(), axis));
    sizes.insert(sizes.begin() + position, MeshAttr::unbound);
  };
  auto isMissing = [&](StringRef axis) {
    return axes.size() < MeshAttr::maxAxes && !llvm::is_contained(axes, axis) &&
           llvm::any_of(
               named,
               [&](StringRef item) { return item.rsplit('=').first == axis; });
  };
  if (axes.empty() && llvm::any_of(entries, isMarked))
    for (StringRef axis : {"ring", "ulysses"})
      insert(axis, axes.size());
  // The last axis has the nearest ranks, and these two send least and most.
  if (isMissing("batch"))
    insert("batch", 0);
  if (isMissing("tp"))
    insert("tp", axes.size());
  return MeshAttr::get(module.getContext(),
                       AxesAttr::get(module.getContext(), axes), sizes);
}

/// Returns `mesh` with the sizes that `planned` has for `batch` and `tp`, on
/// which static shapes rest.
static MeshAttr bindStaticAxes(MeshAttr mesh, MeshAttr planned) {
  SmallVector<int64_t> sizes(mesh.getSizes());
  for (StringRef axis : {"batch", "tp"})
    if (size_t position = mesh.getPosition(axis); position < sizes.size())
      sizes[position] = planned.getSizes()[position];
  return MeshAttr::get(mesh.getContext(), mesh.getAxes(), sizes);
}

namespace {
struct Parallelize : seqpar::impl::ParallelizePassBase<Parallelize> {
  using Base::Base;

  LogicalResult parallelizeEntries(ModuleOp module) {
    if (llvm::Error error = markSequences(module, sequence))
      return emitError(module.getLoc())
             << "the option 'sequence' " << llvm::toString(std::move(error));
    MeshAttr declared = MeshAttr::lookup(module);
    MeshAttr open = getSequenceMesh(module, mesh);
    AxesAttr weightsAndBatch = findAxes(open, {"batch", "tp"});
    bool getsAxis = !declared.getAxes().includes(weightsAndBatch);
    auto entries = llvm::filter_to_vector(getEntries(module),
                                          getsAxis ? isOneDevice : isMarked);
    if (entries.empty())
      return success();
    if (auto grids = module.getOps<shard::GridOp>(); !grids.empty())
      return (*grids.begin())
          .emitOpError("must become a mesh first, by --seqpar-convert-shard");
    if (findAxes(open, splitAxes).getNames().empty())
      return emitError(module.getLoc()) << "a sequence is split over the axes "
                                           "'ring' and 'ulysses', but the mesh "
                                        << open << " has neither";
    MeshAttr planned = sizes.empty() && mesh.empty()
                           ? open
                           : bindSizes(module.getLoc(), open, sizes, mesh);
    if (!planned)
      return failure();
    module->setDiscardableAttr(SeqparDialect::meshAttrName,
                               bindStaticAxes(open, planned));

    // A callee may get rows at one call and whole tensors at another.
    OpPassManager inlining(ModuleOp::getOperationName());
    inlining.addPass(createInlineCallsPass());
    if (failed(runPipeline(inlining, module)) ||
        failed(verifyForeignOps(module)))
      return failure();
    for (func::FuncOp entry : entries) {
      if (failed(verifyOneDevice(entry, findAxes(open, {"ring", "ulysses"}))))
        return failure();
      EntryParallelizer(entry, planned, declared).run();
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
