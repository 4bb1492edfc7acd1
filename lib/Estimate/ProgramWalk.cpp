//===- ProgramWalk.cpp - A forward on sizes alone -------------------------===//
//
// This interprets the program without its data. Integers that follow from sizes
// are computed, by the ops' own folders, and all other scalars are unknown. So
// a loop over blocks really runs its trips, while a loop over elements counts
// as one op. Where data decides a branch, each arm is tried, and the slowest is
// taken. WalkShapes.cpp has the buffers and the lists.
//
//===----------------------------------------------------------------------===//

#include "ProgramWalk.h"

#include "Conversion/Kernels/Captures.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "seqpar/Dialect/DTypes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

static constexpr StringLiteral unknownTrips =
    "the trips of this loop cannot be worked out from the sizes and integers "
    "that were given";

std::optional<int64_t> ProgramWalk::getInteger(OpFoldResult value) const {
  auto number = dyn_cast_or_null<IntegerAttr>(
      isa<Value>(value) ? scalars.lookup(cast<Value>(value))
                        : cast<Attribute>(value));
  return number ? number.getValue().trySExtValue() : std::nullopt;
}

void ProgramWalk::setInteger(Value value, std::optional<int64_t> number) {
  Type type = value.getType();
  scalars[value] =
      number && type.isIntOrIndex()
          ? IntegerAttr::get(
                type,
                APInt(64, *number)
                    .sextOrTrunc(type.isIndex() ? 64
                                                : type.getIntOrFloatBitWidth()))
          : nullptr;
}

void ProgramWalk::bind(ValueRange targets, ValueRange sources) {
  // A loop may swap what it carries.
  auto copy = [&](auto &known, auto isOfKind) {
    auto values = llvm::map_to_vector(
        sources, [&](Value source) { return known.lookup(source); });
    for (auto [target, value] : llvm::zip_equal(targets, values))
      if (isOfKind(target.getType()))
        known[target] = value;
  };
  copy(scalars, [](Type type) { return type.isIntOrIndexOrFloat(); });
  copy(buffers, llvm::IsaPred<MemRefType>);
  copy(lists, llvm::IsaPred<LengthsType>);
}

static bool fits(ArrayRef<int64_t> shape, MemRefType type) {
  return succeeded(verifyCompatibleShape(shape, type.getShape()));
}

LogicalResult ProgramWalk::bindArguments() {
  auto names =
      llvm::map_to_vector(llvm::seq(entry.getNumArguments()), [&](unsigned i) {
        return getArgumentName(entry, i);
      });
  for (const auto &[name, size] : sizes)
    if (size.isRequired && !llvm::is_contained(names, name))
      return emitError(entry.getLoc()) << "there is no argument '" << name
                                       << "', only " << llvm::join(names, ", ");
  SmallVector<std::string> missing;
  for (auto [argument, name] : llvm::zip_equal(entry.getArguments(), names)) {
    auto found = sizes.find(name);
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type) {
      setInteger(argument,
                 found == sizes.end() ? std::nullopt : found->second.value);
      if (argument.getType().isIndex() && !getInteger(argument))
        missing.push_back("'" + name + "'");
      continue;
    }
    if (found == sizes.end() && !type.hasStaticShape())
      missing.push_back("'" + name + "'");
    ArrayRef<int64_t> shape =
        found == sizes.end() ? type.getShape() : ArrayRef(found->second.shape);
    std::optional<int64_t> value;
    if (found != sizes.end() && found->second.value && type.getRank() == 0)
      std::tie(shape, value) =
          std::pair(ArrayRef<int64_t>(), found->second.value);
    if (!fits(shape, type))
      return emitError(entry.getLoc())
             << "'" << name << "' has the shape [" << shape
             << "], which does not fit "
             << RankedTensorType::get(type.getShape(), type.getElementType());
    buffers[argument] = {llvm::to_vector(shape),
                         getByteWidth(type.getElementType()), nextAddress++};
    buffers[argument].value = value;
  }
  if (missing.empty())
    return success();
  return emitError(entry.getLoc())
         << "no size is given for " << llvm::join(missing, ", ")
         << "; use --input or --size";
}

LogicalResult ProgramWalk::run(WalkObserver &given) {
  observer = &given;
  if (failed(bindArguments()))
    return failure();
  observer->visit(entry, *this);
  return walkBlock(entry.front());
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

/// Whether all that `op` does is to load, compute and store elements.
static bool isOnElements(Operation *op) {
  auto isLarger = [](Operation *it) {
    return WalkResult(failure(
        isa<linalg::LinalgOp, memref::CopyOp, memref::DeallocOp, func::CallOp>(
            it) ||
        llvm::any_of(it->getResultTypes(), llvm::IsaPred<MemRefType>) ||
        isa<CollectiveOpInterface>(it) ||
        it->getName().getStringRef().starts_with("seqpar.buffer.")));
  };
  return !op->walk(isLarger).wasInterrupted();
}

LogicalResult ProgramWalk::walkBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    if (failed(step(&op)))
      return failure();
  return success();
}

LogicalResult ProgramWalk::walkRegion(Operation *op, Region &region,
                                      ValueRange arguments) {
  constexpr int64_t maxDepth = 200;
  if (region.empty())
    return success();
  if (!region.hasOneBlock() || depth == maxDepth)
    return emitError(op->getLoc(), "this nests too deeply to be estimated");
  bind(region.getArguments(), arguments);
  ++depth;
  LogicalResult walked = walkBlock(region.front());
  --depth;
  if (succeeded(walked))
    bind(op->getResults(), region.front().back().getOperands());
  return walked;
}

std::optional<int64_t> ProgramWalk::countTrips(scf::ForOp loop) const {
  std::optional<int64_t> first = getInteger(loop.getLowerBound()),
                         end = getInteger(loop.getUpperBound()),
                         stride = getInteger(loop.getStep());
  int64_t distance = 0;
  if (!first || !end || stride <= 0 ||
      llvm::SubOverflow(*end, *first, distance))
    return std::nullopt;
  return distance > 0 ? llvm::divideCeilSigned(distance, *stride) : 0;
}

LogicalResult ProgramWalk::walkFor(scf::ForOp loop) {
  constexpr int64_t fewTrips = 256;
  std::optional<int64_t> trips = countTrips(loop);
  if ((!trips || trips > fewTrips || loop.getNumResults() == 0) &&
      isOnElements(loop)) {
    for (Value result : loop.getResults())
      scalars[result] = nullptr;
    observer->visit(loop, *this);
    return success();
  }
  if (!trips)
    return emitError(loop.getLoc(), unknownTrips);
  bind(loop.getRegionIterArgs(), loop.getInitArgs());
  for (int64_t trip = 0; trip < *trips; ++trip) {
    setInteger(loop.getInductionVar(), *getInteger(loop.getLowerBound()) +
                                           trip * *getInteger(loop.getStep()));
    if (failed(walkBlock(*loop.getBody())))
      return failure();
    bind(loop.getRegionIterArgs(), loop.getYieldedValues());
  }
  bind(loop.getResults(), loop.getRegionIterArgs());
  return success();
}

LogicalResult ProgramWalk::walkWhile(scf::WhileOp loop) {
  scf::ConditionOp test = loop.getConditionOp();
  bind(loop.getBeforeArguments(), loop.getInits());
  while (succeeded(walkBlock(*loop.getBeforeBody()))) {
    std::optional<int64_t> goesOn = getInteger(test.getCondition());
    if (!goesOn)
      return emitError(loop.getLoc(), unknownTrips);
    bind(*goesOn ? ValueRange(loop.getAfterArguments()) : loop.getResults(),
         test.getArgs());
    if (!*goesOn)
      return success();
    // Its own step ends a loop that has no ops and no end.
    if (failed(step(loop.getYieldOp())) ||
        failed(walkBlock(*loop.getAfterBody())))
      break;
    bind(loop.getBeforeArguments(), loop.getYieldOp().getOperands());
  }
  return failure();
}

Region &ProgramWalk::findSlowestArm(Operation *branch) {
  auto isWork = [](Operation *it) {
    return WalkResult(failure(isa<linalg::LinalgOp, CollectiveOpInterface,
                                  BufferMatmulOp, BufferAttentionOp>(it)));
  };
  Region *slowest = &branch->getRegion(0);
  if (!observer || !branch->walk(isWork).wasInterrupted())
    return *slowest;
  emitWarning(branch->getLoc(),
              "data decides this branch, so its slowest arm is counted");
  WalkObserver *real = observer;
  double longest = 0;
  for (Region &arm : branch->getRegions()) {
    std::unique_ptr<WalkObserver> trial = real->clone();
    observer = trial.get();
    // The walk of an arm that fails then fails again, for good.
    double seconds =
        failed(walkRegion(branch, arm)) ? INFINITY : trial->getSeconds();
    if (seconds > longest)
      std::tie(slowest, longest) = std::pair(&arm, seconds);
  }
  observer = real;
  return *slowest;
}

LogicalResult ProgramWalk::walkChoice(Operation *op, Value selector,
                                      function_ref<Region &(int64_t)> choose) {
  if (std::optional<int64_t> chosen = getInteger(selector))
    return walkRegion(op, choose(*chosen));
  bool wasExact = std::exchange(isExact, false);
  LogicalResult walked = walkRegion(op, findSlowestArm(op));
  for (Value result : op->getResults())
    if (!result.getType().isInteger(1))
      scalars[result] = nullptr;
  isExact = wasExact && op->getNumResults() == 0;
  return walked;
}

LogicalResult ProgramWalk::step(Operation *op) {
  constexpr int64_t maxSteps = 20'000'000;
  if (++steps > maxSteps)
    return emitError(op->getLoc()) << "the forward has more than " << maxSteps
                                   << " steps, which is too many to estimate";
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](scf::ForOp loop) { return walkFor(loop); })
      .Case([&](scf::WhileOp loop) { return walkWhile(loop); })
      .Case([&](scf::IfOp it) {
        return walkChoice(op, it.getCondition(), [&](int64_t holds) -> auto & {
          return holds ? it.getThenRegion() : it.getElseRegion();
        });
      })
      .Case([&](scf::IndexSwitchOp it) {
        return walkChoice(op, it.getArg(), [&](int64_t key) -> auto & {
          for (auto [value, arm] :
               llvm::zip_equal(it.getCases(), it.getCaseRegions()))
            if (value == key)
              return arm;
          return it.getDefaultRegion();
        });
      })
      .Case([&](scf::ExecuteRegionOp it) {
        return walkRegion(op, it.getRegion());
      })
      .Case([&](func::CallOp call) {
        auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
            call, call.getCalleeAttr());
        if (isDeallocationHelper(callee))
          return success();
        return walkRegion(op, callee.getBody(), call.getOperands());
      })
      .Case([&](CheckOp it) { return check(it); })
      .Case([&](CheckEvenOp it) { return checkShares(it); })
      .Default([&](Operation *) { return compute(op); });
}

//===----------------------------------------------------------------------===//
// Single ops
//===----------------------------------------------------------------------===//

LogicalResult ProgramWalk::check(CheckOp op) {
  if (!isExact || getInteger(op.getCondition()) != 0)
    return success();
  InFlightDiagnostic error = emitError(op.getLoc(), "with these sizes: ");
  StringRef rest = op.getMessage();
  for (Value detail : op.getDetails()) {
    auto [before, after] = rest.split("{}");
    std::optional<int64_t> number = getInteger(detail);
    error << before << (number ? std::to_string(*number) : "?");
    rest = after;
  }
  return error << rest;
}

LogicalResult ProgramWalk::checkShares(CheckEvenOp op) {
  ArrayRef<int64_t> shares = getList(op.getShares());
  if (!isExact || llvm::all_equal(shares))
    return success();
  return emitError(op.getLoc())
         << "even mode needs equal shards, but " << shares.size()
         << " ranks share " << llvm::sum_of(shares) << " of " << op.getLabel();
}

void ProgramWalk::fold(Operation *op) {
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value it) { return scalars.lookup(it); });
  for (Value result : op->getResults())
    scalars[result] = nullptr;
  if (llvm::is_contained(operands, nullptr) || op->getNumRegions() != 0)
    return;
  // A folder may change its op.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy->fold(operands, results)))
    return;
  for (auto [result, folded] : llvm::zip(op->getResults(), results))
    scalars[result] = isa<Attribute>(folded)
                          ? cast<Attribute>(folded)
                          : scalars.lookup(cast<Value>(folded));
}

LogicalResult ProgramWalk::compute(Operation *op) {
  auto involves = [&](auto isOfKind) {
    return llvm::any_of(op->getOperandTypes(), isOfKind) ||
           llvm::any_of(op->getResultTypes(), isOfKind);
  };
  auto select = dyn_cast<arith::SelectOp>(op);
  if (std::optional<int64_t> holds =
          select ? getInteger(select.getCondition()) : std::nullopt;
      holds || (select && !select.getType().isIntOrIndexOrFloat())) {
    isExact &= holds.has_value();
    bind(op->getResults(),
         holds != 0 ? select.getTrueValue() : select.getFalseValue());
    return success();
  }
  if (involves(llvm::IsaPred<MemRefType>) || isa<ParameterSizeOp>(op)) {
    if (failed(computeBuffer(op)))
      return failure();
  } else if (isa<GroupOpInterface>(op)) {
    if (failed(computeLists(op)))
      return failure();
  } else if (auto guard = dyn_cast<GuardOp>(op)) {
    bind(op->getResults(), guard.getValue());
  } else {
    fold(op);
    if (op->getNumRegions() == 0)
      return success();
  }
  if (observer)
    observer->visit(op, *this);
  return success();
}
