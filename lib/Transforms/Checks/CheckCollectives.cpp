//===- CheckCollectives.cpp - Refuse programs whose ranks can part ways ---===//
//
// Each op that communicates must run equally often on all ranks of its group.
// The variance analysis says along which axes the control flow around it can
// differ. Upstream's `shard` is checked as what it converts to. A collective of
// `mpi` counts as one of all ranks, and so does an op that nothing is known of,
// though for that a difference is only a warning.
//
//===----------------------------------------------------------------------===//

#include "Mesh/ConvertShard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/MPI/IR/MPI.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Analysis/ForeignOps.h"
#include "seqpar/Analysis/VarianceAnalysis.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_CHECKCOLLECTIVESPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Says where a difference begins, and what would end it. `canReduce` is false
/// where the program may have no mesh to reduce over.
static void explainSource(InFlightDiagnostic &error, Value source,
                          StringRef axes, bool canReduce) {
  Diagnostic &note = error.attachNote(source.getLoc());
  Operation *op = source.getDefiningOp();
  Operation *owner = source.getParentBlock()->getParentOp();
  auto entry = dyn_cast<func::FuncOp>(owner);
  std::string reduce =
      canReduce ? "reduce the value with seqpar.all_reduce over " + axes.str()
                : "decide by something that all ranks share";
  if (!op && entry && entry.isPublic()) {
    note << "the argument '"
         << getArgumentName(entry, cast<BlockArgument>(source).getArgNumber())
         << "' can differ along " << axes
         << "; mark it 'seqpar.replicated' if it does not, or " << reduce;
  } else if (isa_and_present<RankOp, mpi::CommRankOp>(op)) {
    note << "the rank differs along " << axes
         << "; move the collective out of what depends on it";
  } else if (isa_and_present<SeqparDialect>(op ? op->getDialect() : nullptr)) {
    note << "this gives each rank along " << axes
         << " its own part; use the whole, or " << reduce;
  } else {
    note << "nothing is known of this value, so it can differ along " << axes
         << "; " << reduce;
  }
}

static bool isOfDialect(Operation *op, StringRef dialect) {
  return op->getName().getDialectNamespace() == dialect;
}

static bool isMpiCollective(Operation *op) {
  return isa<mpi::AllReduceOp, mpi::Barrier, mpi::CommSplitOp, mpi::FinalizeOp,
             mpi::InitOp>(op);
}

static bool isCollective(Operation *op) {
  return isa<CollectiveOpInterface>(op) || isMpiCollective(op);
}

/// An op that is not registered cannot say so. One that is all of its region
/// may as well be its work.
static bool seemsTerminator(Operation *op) {
  if (op->isRegistered())
    return op->hasTrait<OpTrait::IsTerminator>();
  return !op->getNextNode() && op->getNumResults() == 0 &&
         (op->getPrevNode() || !op->getParentRegion()->hasOneBlock());
}

/// For an op that is no collective.
static bool mightCommunicate(Operation *op, SymbolTableCollection &symbols) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return symbols
        .lookupNearestSymbolFrom<func::FuncOp>(op, call.getCalleeAttr())
        .isExternal();
  if (isa<func::CallIndirectOp>(op))
    return true;
  if (auto effects = dyn_cast<MemoryEffectOpInterface>(op)) {
    SmallVector<MemoryEffects::EffectInstance> found;
    effects.getEffectsOnResource(CommunicationResource::get(), found);
    return !found.empty();
  }
  return isForeign(op) && !isOfDialect(op, "mpi") &&
         !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
         !seemsTerminator(op);
}

namespace {
class Checker {
public:
  explicit Checker(ShardOrigins origins = ShardOrigins())
      : origins(std::move(origins)) {}

  LogicalResult run(ModuleOp module);

private:
  void checkEntry(func::FuncOp entry);
  void warnOfOutsider(Operation *outsider, Operation *op);
  void refuseReachedFrom(Operation *outsider);
  void warnOfUnknown(const VarianceFrame &frame, Operation *op);
  void checkOp(const VarianceFrame &frame, Operation *op);
  void checkCollective(const VarianceFrame &frame, CollectiveOpInterface op);
  void checkMpiCollective(const VarianceFrame &frame, Operation *op);

  /// The one that the user wrote.
  OperationName getName(Operation *op) const {
    auto origin = origins.find(op);
    return origin == origins.end() ? op->getName() : origin->second.name;
  }

  /// Reports `problem`, once for each op, unless `variance` has no axes.
  void requireSame(const VarianceFrame &frame, Operation *op,
                   const Variance &variance, const Twine &problem,
                   bool isError = true);

  ShardOrigins origins;
  SymbolTableCollection symbols;
  DenseSet<Operation *> reported;
  /// Each is, or holds, an op that has been warned of.
  DenseSet<Operation *> warned;
  bool hasFailed = false;

  /// These two are for the entry at hand.
  std::optional<LengthAnalysis> lengths;
  /// The first call that leads to each frame, and the frame that holds it.
  DenseMap<const VarianceFrame *, std::pair<Operation *, const VarianceFrame *>>
      callers;
};
} // namespace

void Checker::requireSame(const VarianceFrame &frame, Operation *op,
                          const Variance &variance, const Twine &problem,
                          bool isError) {
  if (variance.getAxes() == 0 || !reported.insert(op).second)
    return;
  hasFailed |= isError;
  const Variance::Cause &cause = variance.getCauses().front();
  InFlightDiagnostic error =
      isError ? emitError(op->getLoc()) : emitWarning(op->getLoc());
  error << "'" << getName(op) << "' " << problem;
  for (auto [call, caller] = callers.lookup(&frame); call;
       std::tie(call, caller) = callers.lookup(caller))
    error.attachNote(call->getLoc()) << "called from here";

  std::string axes =
      describeGroup(lengths->getExprBuilder().getAxes(cause.axes));
  if (!cause.source) {
    error.attachNote(cause.decider->getLoc())
        << "nothing is known of when '" << cause.decider->getName()
        << "' runs what follows it; use the control flow of scf";
    return;
  }
  if (cause.decider)
    error.attachNote(cause.decider->getLoc())
        << "ranks along " << axes << " can take different ways here";
  if (auto origin = origins.find(cause.source.getDefiningOp());
      origin != origins.end() && isa<RankOp>(origin->first)) {
    error.attachNote(cause.source.getLoc())
        << "only the root has the result of '" << origin->second.name
        << "'; use the collective that gives it to all ranks";
    return;
  }
  explainSource(error, cause.source, axes, isa<CollectiveOpInterface>(op));
}

void Checker::checkCollective(const VarianceFrame &frame,
                              CollectiveOpInterface op) {
  // One op of `shard` becomes both, and gets one error.
  auto isPartner = [&](Operation *user) {
    auto partner = dyn_cast<CollectiveOpInterface>(user);
    return partner && partner.getGroup() == op.getGroup() &&
           user->getLoc() == op.getLoc() && user->getBlock() == op->getBlock();
  };
  if (isa<GatherLengthsOp>(*op) && llvm::any_of(op->getUsers(), isPartner))
    return;
  AxisMask group = lengths->getExprBuilder().getMask(op.getGroup());
  std::string over = "over " + describeGroup(op.getGroup());
  requireSame(frame, op, frame.control.lookup(op->getBlock()).within(group),
              over + " may run on some ranks of its group and not on others");
  for (Value operand : op->getOperands())
    if (isa<LengthsType>(operand.getType()))
      requireSame(frame, op,
                  frame.values.lookup(operand).contents.within(group),
                  over + " takes lengths that may differ within its group");
  // What we make of it would not hang, but what upstream makes would.
  if (auto origin = origins.find(op);
      origin != origins.end() && origin->second.root)
    requireSame(frame, op,
                frame.values.lookup(origin->second.root).contents.within(group),
                over + " takes a root that may differ within its group");
}

void Checker::checkMpiCollective(const VarianceFrame &frame, Operation *op) {
  requireSame(frame, op, frame.control.lookup(op->getBlock()),
              "may run on some ranks and not on others");
  for (Value operand : op->getOperands())
    if (isa<mpi::CommType>(operand.getType()))
      requireSame(frame, op, frame.values.lookup(operand).contents,
                  "may take another communicator on each rank");
}

/// An op that nothing is known of may be a branch, so what it holds is suspect
/// too. It gets one warning for all of that.
void Checker::warnOfUnknown(const VarianceFrame &frame, Operation *op) {
  Variance control = frame.control.lookup(op->getBlock());
  Operation *outermost = op;
  for (Operation *it = op; it != frame.function; it = it->getParentOp())
    if (!isCollective(it) && mightCommunicate(it, symbols))
      outermost = it;
  if (control.getAxes() != 0 && warned.insert(outermost).second)
    requireSame(frame, op, control,
                "might communicate, since its effects are unknown, and it may "
                "run on some ranks and not on others",
                /*isError=*/false);
}

void Checker::checkOp(const VarianceFrame &frame, Operation *op) {
  if (auto collective = dyn_cast<CollectiveOpInterface>(op))
    return checkCollective(frame, collective);
  if (isMpiCollective(op))
    return checkMpiCollective(frame, op);
  if (mightCommunicate(op, symbols))
    warnOfUnknown(frame, op);
}

void Checker::checkEntry(func::FuncOp entry) {
  VarianceAnalysis variance(lengths.emplace(entry, symbols), symbols);
  SmallVector<const VarianceFrame *> frames{&variance.getEntryFrame()};
  callers.clear();
  callers.try_emplace(frames.front());
  for (size_t next = 0; next < frames.size(); ++next) {
    const VarianceFrame &frame = *frames[next];
    func::FuncOp(frame.function).walk<WalkOrder::PreOrder>([&](Operation *op) {
      const VarianceFrame *callee = frame.callees.lookup(op);
      if (callee && callers.try_emplace(callee, op, &frame).second)
        frames.push_back(callee);
      checkOp(frame, op);
    });
  }
}

static void explainOutsider(InFlightDiagnostic &diagnostic,
                            Operation *outsider) {
  diagnostic.attachNote(outsider->getLoc())
      << "nothing is known of the control flow of '" << outsider->getName()
      << "'";
}

/// All ranks are taken to enter a function, but not to stay together in it.
void Checker::warnOfOutsider(Operation *outsider, Operation *op) {
  if (isa<SymbolOpInterface>(op) || op == outsider ||
      (op->getParentOp() == outsider && op->getBlock()->isEntryBlock()) ||
      !mightCommunicate(op, symbols) || !warned.insert(outsider).second)
    return;
  InFlightDiagnostic warning = emitWarning(op->getLoc());
  warning
      << "'" << op->getName()
      << "' might communicate, since its effects are unknown, and it cannot "
         "be checked";
  explainOutsider(warning, outsider);
}

/// Refuses collectives that `outsider`, which is no `func.func`, can lead to.
void Checker::refuseReachedFrom(Operation *outsider) {
  SetVector<Operation *> reached;
  reached.insert(outsider);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *function = reached[next];
    function->walk([&](Operation *op) {
      op->getAttrDictionary().walk([&](FlatSymbolRefAttr name) {
        if (Operation *callee = symbols.lookupNearestSymbolFrom(op, name);
            isa_and_present<func::FuncOp>(callee))
          reached.insert(callee);
      });
      if (!isCollective(op))
        return warnOfOutsider(outsider, op);
      if (!reported.insert(op).second)
        return;
      hasFailed = true;
      InFlightDiagnostic error = emitError(op->getLoc());
      error << "'" << getName(op)
            << "' cannot be checked, since it can be reached from outside the "
               "module's own func.func ops";
      if (op != outsider)
        explainOutsider(error, outsider);
    });
  }
}

/// Refuses what communicates in a way that the analysis cannot follow.
static LogicalResult verifyCheckable(Operation *op) {
  if (isa<mpi::SendOp, mpi::ISendOp, mpi::RecvOp, mpi::IRecvOp, mpi::Wait>(op))
    return op->emitOpError("cannot be checked: nothing shows that another rank "
                           "takes its other end; use a collective");
  return success();
}

LogicalResult Checker::run(ModuleOp module) {
  bool hasForeignCommunication = false;
  module.getBody()->walk([&](Operation *op) {
    hasFailed |= failed(verifyCheckable(op));
    hasForeignCommunication |=
        isMpiCollective(op) ||
        (!isa<CollectiveOpInterface>(op) && mightCommunicate(op, symbols));
  });
  for (Operation &op : *module.getBody())
    if (!isa<func::FuncOp>(op))
      refuseReachedFrom(&op);
  if (hasFailed)
    return failure();
  DenseSet<Operation *> communicating = findCommunicatingFunctions(module);
  for (func::FuncOp entry : getEntries(module))
    if (hasForeignCommunication || communicating.contains(entry))
      checkEntry(entry);
  return failure(hasFailed);
}

/// Gives ranks that the mesh does not count an axis to differ along.
static void addWorldAxis(ModuleOp module, bool usesMpi) {
  MeshAttr mesh = MeshAttr::lookup(module);
  SmallVector<StringAttr> axes(mesh.getAxes().getNames());
  SmallVector<int64_t> sizes(mesh.getSizes());
  if (!axes.empty() && !(usesMpi && mesh.getGroupSize(mesh.getAxes()) == 1))
    return;
  size_t position =
      std::min<size_t>(mesh.getPosition("world"), MeshAttr::maxAxes - 1);
  if (position < sizes.size()) {
    sizes[position] = MeshAttr::unbound;
  } else {
    axes.push_back(StringAttr::get(module.getContext(), "world"));
    sizes.push_back(MeshAttr::unbound);
  }
  module->setDiscardableAttr(
      SeqparDialect::meshAttrName,
      MeshAttr::get(module.getContext(),
                    AxesAttr::get(module.getContext(), axes), sizes));
}

/// We give the result of a root to all ranks, but upstream's lowering need not.
static void makeResultsOfRootsDiffer(ShardOrigins &origins) {
  DenseSet<Value> done;
  for (auto [op, origin] : llvm::to_vector(origins)) {
    Value result = origin.resultOfRoot;
    if (!result || !done.insert(result).second)
      continue;
    ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
    builder.setInsertionPointAfterValue(result);
    auto rank =
        RankOp::create(builder, cast<CollectiveOpInterface>(op).getGroup());
    origins.try_emplace(rank, origin);
    Value isRoot = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                         rank, origin.root);
    auto chosen = arith::SelectOp::create(builder, isRoot, result, result);
    result.replaceAllUsesExcept(chosen, chosen);
  }
}

static LogicalResult checkCollectives(ModuleOp module) {
  bool hasForeignOps = false, usesMpi = false;
  module.walk([&](Operation *op) {
    auto function = dyn_cast<func::FuncOp>(op);
    hasForeignOps |= isForeign(op) || isa<func::CallIndirectOp>(op) ||
                     (function && function.isExternal());
    usesMpi |= isOfDialect(op, "mpi");
  });
  if (!hasForeignOps)
    return Checker().run(module);
  OwningOpRef<ModuleOp> copy = module.clone();
  (*copy)->setDiscardableAttr(SeqparDialect::meshAttrName,
                              MeshAttr::lookup(module));
  FailureOr<ShardOrigins> origins = convertShard(*copy);
  if (failed(origins) || failed(verifyForeignOps(*copy)))
    return failure();
  makeResultsOfRootsDiffer(*origins);
  addWorldAxis(*copy, usesMpi);
  return Checker(std::move(*origins)).run(*copy);
}

namespace {
struct CheckCollectives
    : seqpar::impl::CheckCollectivesPassBase<CheckCollectives> {
  void runOnOperation() override {
    if (failed(checkCollectives(getOperation())))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
