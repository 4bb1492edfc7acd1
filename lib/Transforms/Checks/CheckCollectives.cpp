//===- CheckCollectives.cpp - Refuse programs whose ranks can part ways ---===//

#include "seqpar/Analysis/Communication.h"
#include "seqpar/Analysis/VarianceAnalysis.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_CHECKCOLLECTIVESPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Says where a difference begins, and what would end it.
static void explainSource(InFlightDiagnostic &error, Value source,
                          StringRef axes) {
  Diagnostic &note = error.attachNote(source.getLoc());
  Operation *op = source.getDefiningOp();
  Operation *owner = source.getParentBlock()->getParentOp();
  auto entry = dyn_cast<func::FuncOp>(owner);
  StringRef reduce = "reduce the value with seqpar.all_reduce over ";
  if (!op && entry && entry.isPublic()) {
    note << "the argument '"
         << getArgumentName(entry, cast<BlockArgument>(source).getArgNumber())
         << "' can differ along " << axes
         << "; mark it 'seqpar.replicated' if it does not, or " << reduce
         << axes;
  } else if (isa_and_present<RankOp>(op)) {
    note << "the rank differs along " << axes
         << "; move the collective out of what depends on it";
  } else if (isa_and_present<SeqparDialect>(op ? op->getDialect() : nullptr)) {
    note << "this gives each rank along " << axes
         << " its own part; use the whole, or " << reduce << axes;
  } else {
    note << "nothing is known of this value, so it can differ along " << axes
         << "; " << reduce << axes;
  }
}

namespace {
class Checker {
public:
  explicit Checker(LengthAnalysis &lengths) : exprs(lengths.getExprBuilder()) {}

  /// `refused` holds the collectives that have had their error.
  void check(const VarianceFrame &entry, DenseSet<Operation *> &refused);

private:
  LogicalResult checkCollective(const VarianceFrame &frame,
                                CollectiveOpInterface op);
  LogicalResult checkSame(const VarianceFrame &frame, CollectiveOpInterface op,
                          const Variance &variance, StringRef problem);

  const LengthExprBuilder &exprs;
  /// The first call that leads to each frame, and the frame that holds it.
  DenseMap<const VarianceFrame *, std::pair<Operation *, const VarianceFrame *>>
      callers;
};
} // namespace

LogicalResult Checker::checkSame(const VarianceFrame &frame,
                                 CollectiveOpInterface op,
                                 const Variance &variance, StringRef problem) {
  Variance inGroup = variance.within(exprs.getMask(op.getGroup()));
  if (inGroup.getAxes() == 0)
    return success();
  const Variance::Cause &cause = inGroup.getCauses().front();
  InFlightDiagnostic error = emitError(op.getLoc())
                             << "'" << op->getName() << "' over "
                             << describeGroup(op.getGroup()) << " " << problem;
  for (auto [call, caller] = callers.lookup(&frame); call;
       std::tie(call, caller) = callers.lookup(caller))
    error.attachNote(call->getLoc()) << "called from here";

  std::string axes = describeGroup(exprs.getAxes(cause.axes));
  if (!cause.source) {
    error.attachNote(cause.decider->getLoc())
        << "nothing is known of when '" << cause.decider->getName()
        << "' runs what follows it; use the control flow of scf";
    return error;
  }
  if (cause.decider)
    error.attachNote(cause.decider->getLoc())
        << "ranks along " << axes << " can take different ways here";
  explainSource(error, cause.source, axes);
  return error;
}

LogicalResult Checker::checkCollective(const VarianceFrame &frame,
                                       CollectiveOpInterface op) {
  if (failed(checkSame(frame, op, frame.control.lookup(op->getBlock()),
                       "may run on some ranks of its group and not on others")))
    return failure();
  for (Value operand : op->getOperands())
    if (isa<LengthsType>(operand.getType()) &&
        failed(checkSame(frame, op, frame.values.lookup(operand).contents,
                         "takes lengths that may differ within its group")))
      return failure();
  return success();
}

void Checker::check(const VarianceFrame &entry,
                    DenseSet<Operation *> &refused) {
  SmallVector<const VarianceFrame *> frames{&entry};
  callers.try_emplace(&entry);
  for (size_t next = 0; next < frames.size(); ++next) {
    const VarianceFrame &frame = *frames[next];
    func::FuncOp(frame.function).walk([&](Operation *op) {
      const VarianceFrame *callee = frame.callees.lookup(op);
      if (callee && callers.try_emplace(callee, op, &frame).second)
        frames.push_back(callee);
      auto collective = dyn_cast<CollectiveOpInterface>(op);
      if (collective && !refused.contains(op) &&
          failed(checkCollective(frame, collective)))
        refused.insert(op);
    });
  }
}

namespace {
struct CheckCollectives
    : seqpar::impl::CheckCollectivesPassBase<CheckCollectives> {
  void runOnOperation() override {
    DenseSet<Operation *> communicating =
        findCommunicatingFunctions(getOperation());
    SymbolTableCollection symbols;
    DenseSet<Operation *> refused;
    for (func::FuncOp entry : getEntries(getOperation())) {
      if (!communicating.contains(entry))
        continue;
      LengthAnalysis lengths(entry, symbols);
      VarianceAnalysis variance(lengths, symbols);
      Checker(lengths).check(variance.getEntryFrame(), refused);
    }
    if (!refused.empty())
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
