//===- FlattenViews.cpp - Rows in place of a view of frames and patches ---===//
//
// Video models view their rows as frames times patches, to apply something for
// each frame, and then join them again. A shard need not hold whole frames, so
// such a view would cost a gather. Here the view moves forwards past one user
// at a time, which then runs over the rows, until it meets the reshape that
// undoes it. An operand with an entry for each frame gets one for each row. A
// view that is never undone stays where it is.
//
//===----------------------------------------------------------------------===//

#include "FlattenViews.h"

#include "Utils/CheckBuilder.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace seqpar;

namespace {
/// The dimensions, or loops, that stand for the rows.
struct Run {
  bool contains(int64_t dim) const {
    return dim >= first && dim < first + count;
  }
  /// The number of `dim` once the run is one dimension.
  int64_t flatten(int64_t dim) const {
    return dim <= first ? dim : std::max(first, dim - count + 1);
  }

  int64_t first;
  int64_t count;
};

/// An `expand_shape`, whose result has the rows in `run`.
struct View {
  tensor::ExpandShapeOp op;
  Run run;
};

/// Moves a view past one of its users.
class ViewMover {
public:
  ViewMover(View view, Operation *user, llvm::SetVector<Operation *> &bypassed)
      : view(view), builder(user), bypassed(bypassed) {
    for (OpFoldResult size :
         llvm::to_vector(ArrayRef(view.op.getMixedOutputShape())
                             .slice(view.run.first, view.run.count)))
      sizes.push_back(builder.getValue(size));
    rows = builder.getDim(view.op.getSrc(),
                          view.op.getCorrespondingSourceDim(view.run.first));
  }

  /// These return the views that take the place of the user's results.
  SmallVector<View> movePast(linalg::GenericOp op, Run loops);
  View movePast(tensor::ExpandShapeOp op, Run run);
  void cancel(tensor::CollapseShapeOp op);

private:
  void checkSize(Value tensor, int64_t dim, Value wanted);
  Value flatten(Value tensor, Run run);
  Value spread(Value tensor, AffineMap map, Run loops);
  View replace(Value old, Value flat, Run run);

  View view;
  CheckBuilder builder;
  llvm::SetVector<Operation *> &bypassed;
  SmallVector<Value> sizes;
  Value rows;
};
} // namespace

//===----------------------------------------------------------------------===//
// Where the rows of a view go
//===----------------------------------------------------------------------===//

static bool usesAny(AffineExpr index, Run loops) {
  return llvm::any_of(
      llvm::seq(loops.first, loops.first + loops.count),
      [&](int64_t loop) { return index.isFunctionOfDim(loop); });
}

/// Returns the dimensions that are `loops` in their order, if no other uses
/// them.
static std::optional<Run> findLoops(AffineMap map, Run loops) {
  ArrayRef<AffineExpr> indices = map.getResults();
  auto uses = [&](AffineExpr index) { return usesAny(index, loops); };
  Run run{llvm::find_if(indices, uses) - indices.begin(), loops.count};
  if (llvm::count_if(indices, uses) != loops.count)
    return std::nullopt;
  for (int64_t i = 0; i < run.count; ++i)
    if (indices[run.first + i] !=
        getAffineDimExpr(loops.first + i, map.getContext()))
      return std::nullopt;
  return run;
}

/// Returns the loops of `op` that run over the rows, if they can become one.
static std::optional<Run> getLoops(linalg::GenericOp op, OpOperand &use,
                                   Run run) {
  AffineMap map = op.getMatchingIndexingMap(&use);
  auto first = dyn_cast<AffineDimExpr>(map.getResult(run.first));
  if (!first || op.hasIndexSemantics() || !op.hasPureTensorSemantics())
    return std::nullopt;
  Run loops{first.getPosition(), run.count};
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap other = op.getMatchingIndexingMap(&operand);
    if (!other.isProjectedPermutation(/*allowZeroInResults=*/true) ||
        ((&operand == &use || op.isDpsInit(&operand)) &&
         !findLoops(other, loops)))
      return std::nullopt;
    // What is spread over the rows must get no larger than the view.
    auto usesRows = [&](AffineExpr index) { return usesAny(index, loops); };
    auto isBeyondView = [&](AffineExpr index) {
      return isa<AffineDimExpr>(index) &&
             !llvm::is_contained(map.getResults(), index);
    };
    if (!findLoops(other, loops) &&
        llvm::any_of(other.getResults(), usesRows) &&
        llvm::any_of(other.getResults(), isBeyondView))
      return std::nullopt;
  }
  return loops;
}

/// Returns where the rows are in the result, if `op` leaves them as they are.
static std::optional<Run> getRun(tensor::ExpandShapeOp op, Run run) {
  auto groups = op.getReassociationIndices();
  for (const ReassociationIndices &group :
       ArrayRef(groups).slice(run.first, run.count))
    if (group.size() != 1)
      return std::nullopt;
  return Run{groups[run.first].front(), run.count};
}

static bool joins(Operation *op, Run run) {
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  return collapse &&
         llvm::any_of(collapse.getReassociationIndices(),
                      [&](ArrayRef<int64_t> group) {
                        return group.front() <= run.first &&
                               run.first + run.count - 1 <= group.back();
                      });
}

static bool isJoinedAgain(View view) {
  SmallVector<std::pair<Value, Run>> pending{{view.op, view.run}};
  DenseSet<Operation *> seen;
  while (!pending.empty()) {
    auto [value, run] = pending.pop_back_val();
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (joins(user, run))
        return true;
      if (!seen.insert(user).second)
        continue;
      if (auto expand = dyn_cast<tensor::ExpandShapeOp>(user)) {
        if (std::optional<Run> next = getRun(expand, run))
          pending.emplace_back(expand, *next);
      } else if (auto op = dyn_cast<linalg::GenericOp>(user)) {
        if (std::optional<Run> loops = getLoops(op, use, run))
          for (OpResult result : op->getResults())
            pending.emplace_back(
                result,
                *findLoops(op.getIndexingMapMatchingResult(result), *loops));
      }
    }
  }
  return false;
}

//===----------------------------------------------------------------------===//
// Moving a view
//===----------------------------------------------------------------------===//

static SmallVector<ReassociationIndices> joinOnly(Run run, int64_t rank) {
  SmallVector<ReassociationIndices> groups(rank - run.count + 1);
  for (int64_t dim = 0; dim < rank; ++dim)
    groups[run.flatten(dim)].push_back(dim);
  return groups;
}

/// Returns `groups` for a tensor in which `run` is one dimension.
static SmallVector<ReassociationIndices>
flattenGroups(ArrayRef<ReassociationIndices> groups, Run run) {
  SmallVector<ReassociationIndices> flat;
  for (const ReassociationIndices &group : groups) {
    ReassociationIndices dims;
    for (int64_t dim : group)
      if (dim == run.first || !run.contains(dim))
        dims.push_back(run.flatten(dim));
    if (!dims.empty())
      flat.push_back(dims);
  }
  return flat;
}

static RankedTensorType getFlatType(Value tensor, Run run) {
  auto type = cast<RankedTensorType>(tensor.getType());
  return tensor::CollapseShapeOp::inferCollapsedType(
      type, joinOnly(run, type.getRank()));
}

/// Returns `shape` with `rows` in place of `run`, as `type` has it.
static SmallVector<OpFoldResult> flattenShape(SmallVector<OpFoldResult> shape,
                                              Run run, Value rows,
                                              RankedTensorType type) {
  shape.erase(shape.begin() + run.first + 1,
              shape.begin() + run.first + run.count);
  shape[run.first] = type.isDynamicDim(run.first)
                         ? OpFoldResult(rows)
                         : getAsIndexOpFoldResult(type.getContext(),
                                                  type.getDimSize(run.first));
  return shape;
}

void ViewMover::checkSize(Value tensor, int64_t dim, Value wanted) {
  auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>();
  Value size = expand ? builder.getValue(expand.getMixedOutputShape()[dim])
                      : builder.getDim(tensor, dim);
  if (size != wanted)
    builder.checkEqual(size, wanted,
                       "dimension " + Twine(dim) +
                           " is {}, but the view of the rows has {}");
}

Value ViewMover::flatten(Value tensor, Run run) {
  RankedTensorType type = getFlatType(tensor, run);
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    return linalg::FillOp::create(builder, fill.getInputs(),
                                  flatten(fill.getOutputs()[0], run))
        .getResult(0);
  for (auto [dim, size] : llvm::enumerate(sizes))
    checkSize(tensor, run.first + dim, size);
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return tensor::EmptyOp::create(
        builder, flattenShape(empty.getMixedSizes(), run, rows, type),
        type.getElementType());

  auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>();
  auto isRun = [&](ArrayRef<int64_t> group) {
    return group.front() <= run.first &&
           run.first + run.count - 1 <= group.back();
  };
  if (!expand || llvm::none_of(expand.getReassociationIndices(), isRun))
    return tensor::CollapseShapeOp::create(
        builder, tensor, joinOnly(run, type.getRank() + run.count - 1));
  bypassed.insert(expand);
  if (expand.getSrcType().getRank() == type.getRank())
    return builder.createOrFold<tensor::CastOp>(type, expand.getSrc());
  return tensor::ExpandShapeOp::create(
      builder, type, expand.getSrc(),
      flattenGroups(expand.getReassociationIndices(), run),
      flattenShape(expand.getMixedOutputShape(), run, rows, type));
}

/// For an operand that has only some of `loops`, such as one entry for each
/// frame. Returns it with an entry for each row, and then its other dimensions.
Value ViewMover::spread(Value tensor, AffineMap map, Run loops) {
  auto getPlace = [&](AffineExpr index) {
    return cast<AffineDimExpr>(index).getPosition() - loops.first;
  };
  SmallVector<OpFoldResult> shape{rows};
  for (auto [dim, index] : llvm::enumerate(map.getResults()))
    if (usesAny(index, loops))
      checkSize(tensor, dim, sizes[getPlace(index)]);
    else
      shape.push_back(
          tensor::getMixedSize(builder, builder.getLoc(), tensor, dim));
  Value empty =
      tensor::EmptyOp::create(builder, shape, getElementTypeOrSelf(tensor));
  auto lookUp = [&](OpBuilder &, Location, ValueRange) {
    SmallVector<Value> places(sizes.size(),
                              linalg::IndexOp::create(builder, 0));
    for (size_t dim = sizes.size() - 1; dim > 0; --dim) {
      places[dim - 1] =
          arith::DivUIOp::create(builder, places[dim], sizes[dim]);
      places[dim] = arith::RemUIOp::create(builder, places[dim], sizes[dim]);
    }
    SmallVector<Value> indices;
    uint64_t next = 0;
    for (AffineExpr index : map.getResults())
      indices.push_back(usesAny(index, loops)
                            ? places[getPlace(index)]
                            : linalg::IndexOp::create(builder, ++next));
    linalg::YieldOp::create(
        builder,
        tensor::ExtractOp::create(builder, tensor, indices).getResult());
  };
  return linalg::GenericOp::create(
             builder, empty.getType(), ValueRange(), empty,
             builder.getMultiDimIdentityMap(shape.size()),
             SmallVector<utils::IteratorType>(shape.size(),
                                              utils::IteratorType::parallel),
             lookUp)
      .getResult(0);
}

View ViewMover::replace(Value old, Value flat, Run run) {
  auto type = cast<RankedTensorType>(old.getType());
  SmallVector<OpFoldResult> shape;
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    shape.push_back(
        ShapedType::isStatic(size) ? OpFoldResult(builder.getIndexAttr(size))
        : run.contains(dim)        ? sizes[dim - run.first]
                                   : builder.getDim(flat, run.flatten(dim)));
  auto again = tensor::ExpandShapeOp::create(
      builder, type, flat, joinOnly(run, type.getRank()), shape);
  old.replaceAllUsesWith(again);
  return {again, run};
}

SmallVector<View> ViewMover::movePast(linalg::GenericOp op, Run loops) {
  auto renumbered =
      llvm::map_to_vector(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
        return builder.getAffineDimExpr(loops.flatten(loop));
      });
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  kinds.erase(kinds.begin() + loops.first + 1,
              kinds.begin() + loops.first + loops.count);
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    SmallVector<AffineExpr> indices;
    for (AffineExpr index : map.getResults())
      if (!usesAny(index, loops))
        indices.push_back(index.replaceDims(renumbered));
    if (indices.size() == map.getNumResults()) {
      operands.push_back(operand.get());
    } else {
      std::optional<Run> run = findLoops(map, loops);
      operands.push_back(run ? flatten(operand.get(), *run)
                             : spread(operand.get(), map, loops));
      indices.insert(indices.begin() + (run ? run->first : 0),
                     renumbered[loops.first]);
    }
    maps.push_back(AffineMap::get(kinds.size(), 0, indices, op.getContext()));
  }
  ValueRange inits = ValueRange(operands).take_back(op.getNumResults());
  auto flat = linalg::GenericOp::create(
      builder, inits.getTypes(), ValueRange(operands).drop_back(inits.size()),
      inits, maps, kinds);
  flat.getRegion().takeBody(op.getRegion());
  return llvm::map_to_vector(op->getResults(), [&](OpResult result) {
    return replace(result, flat.getResult(result.getResultNumber()),
                   *findLoops(op.getIndexingMapMatchingResult(result), loops));
  });
}

View ViewMover::movePast(tensor::ExpandShapeOp op, Run run) {
  RankedTensorType type = getFlatType(op, run);
  Value source = flatten(op.getSrc(), view.run);
  return replace(op,
                 tensor::ExpandShapeOp::create(
                     builder, type, source,
                     flattenGroups(op.getReassociationIndices(), run),
                     flattenShape(op.getMixedOutputShape(), run, rows, type)),
                 run);
}

void ViewMover::cancel(tensor::CollapseShapeOp op) {
  Value flat = flatten(op.getSrc(), view.run);
  if (getNumFacts(flat.getType()) != op.getType().getRank())
    flat = tensor::CollapseShapeOp::create(
        builder, flat, flattenGroups(op.getReassociationIndices(), view.run));
  op.replaceAllUsesWith(flat);
}

/// Keeps its check that the sizes fit.
static void eraseView(tensor::ExpandShapeOp op) {
  CheckBuilder builder(op);
  SmallVector<OpFoldResult> shape = op.getMixedOutputShape();
  for (auto [dim, group] : llvm::enumerate(op.getReassociationIndices())) {
    Value product = builder.getIndex(1);
    for (int64_t part : group)
      product = builder.createOrFold<arith::MulIOp>(
          product, builder.getValue(shape[part]));
    if (Value size = builder.getDim(op.getSrc(), dim); size != product)
      builder.checkEqual(size, product,
                         "dimension " + Twine(dim) +
                             " is {}, but its view has {} elements");
  }
  op.erase();
}

/// Returns whether `use` has gone.
static bool moveView(View view, OpOperand &use, SmallVector<View> &pending,
                     llvm::SetVector<Operation *> &bypassed) {
  Operation *user = use.getOwner();
  auto mover = [&] { return ViewMover(view, user, bypassed); };
  auto op = dyn_cast<linalg::GenericOp>(user);
  auto expand = dyn_cast<tensor::ExpandShapeOp>(user);
  if (std::optional<Run> loops =
          op ? getLoops(op, use, view.run) : std::nullopt) {
    pending.append(mover().movePast(op, *loops));
  } else if (std::optional<Run> run =
                 expand ? getRun(expand, view.run) : std::nullopt) {
    pending.push_back(mover().movePast(expand, *run));
  } else if (joins(user, view.run)) {
    mover().cancel(cast<tensor::CollapseShapeOp>(user));
  } else if (Sharding::readsSize(use)) {
    auto size = cast<tensor::DimOp>(user);
    size.replaceAllUsesWith(CheckBuilder(user).getValue(
        view.op.getMixedOutputShape()[*size.getConstantIndex()]));
  } else {
    return false;
  }
  return true;
}

bool seqpar::flattenViews(func::FuncOp entry, const Sharding &sharding) {
  SmallVector<View> pending;
  entry.walk([&](tensor::ExpandShapeOp op) {
    Placement rows = sharding.get(op.getSrc());
    if (!rows || sharding.getWanted(op.getSrcMutable()))
      return;
    // Ones around the run stay dimensions of their own.
    ReassociationIndices group = op.getReassociationIndices()[rows->dim];
    auto isWide = [&](int64_t dim) {
      return op.getType().getDimSize(dim) != 1;
    };
    auto wide = llvm::filter_to_vector(group, isWide);
    if (wide.size() < 2)
      return;
    if (View view{op, {wide.front(), wide.back() - wide.front() + 1}};
        isJoinedAgain(view))
      pending.push_back(view);
  });
  if (pending.empty())
    return false;

  llvm::SetVector<Operation *> bypassed;
  while (!pending.empty()) {
    View view = pending.pop_back_val();
    bypassed.insert(view.op);
    // A user may read the view twice, and then goes with its first use.
    llvm::SmallPtrSet<Operation *, 4> gone;
    for (OpOperand *use :
         llvm::to_vector(llvm::make_pointer_range(view.op->getUses())))
      if (!gone.contains(use->getOwner()) &&
          moveView(view, *use, pending, bypassed))
        gone.insert(use->getOwner());
    for (Operation *user : gone) {
      bypassed.remove(user);
      llvm::erase_if(pending, [&](View other) { return other.op == user; });
      user->erase();
    }
  }
  for (Operation *op : bypassed)
    if (op->use_empty())
      eraseView(cast<tensor::ExpandShapeOp>(op));
  return true;
}
