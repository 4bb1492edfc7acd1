//===- ConvertShard.cpp - From upstream's shard dialect to ours -----------===//
//
// Both dialects number ranks with the last axis fastest, and order a group as
// its axes are listed. Ours also wants the length of each rank's piece, which
// is gathered where it is dynamic, for hoisting to move into the plan.
//
//===----------------------------------------------------------------------===//

#include "ConvertShard.h"

#include "Utils/Types.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/TypeUtilities.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace seqpar {
#define GEN_PASS_DEF_CONVERTSHARDPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;
using GridAxes = ArrayRef<shard::GridAxis>;

//===----------------------------------------------------------------------===//
// The grid
//===----------------------------------------------------------------------===//

static MeshAttr convertGrid(shard::GridOp grid,
                            function_ref<InFlightDiagnostic()> emitError) {
  MeshAttr declared = MeshAttr::lookup(grid);
  SmallVector<StringAttr> names(declared.getAxes().getNames());
  SmallVector<int64_t> sizes(grid.getShape());
  llvm::replace(sizes, ShapedType::kDynamic, MeshAttr::unbound);
  bool fits = names.empty() || names.size() == sizes.size();
  for (auto [size, given] : llvm::zip(sizes, declared.getSizes())) {
    size = size == MeshAttr::unbound ? given : size;
    fits &= given == MeshAttr::unbound || given == size;
  }
  if (!fits) {
    emitError() << "has another shape than the module's " << declared;
    return {};
  }
  while (names.size() < sizes.size())
    names.push_back(StringAttr::get(
        grid.getContext(),
        grid.getName() +
            (sizes.size() == 1 ? "" : std::to_string(names.size()))));
  AxesAttr axes =
      AxesAttr::getChecked(emitError, grid.getContext(), ArrayRef(names));
  return axes ? MeshAttr::getChecked(emitError, grid.getContext(), axes,
                                     ArrayRef(sizes))
              : nullptr;
}

MeshAttr seqpar::getMeshOfGrid(ModuleOp module) {
  auto grids = module.getOps<shard::GridOp>();
  if (grids.empty())
    return {};
  module.getContext()->loadDialect<SeqparDialect>();
  // The pass reports these.
  ScopedDiagnosticHandler ignore(module.getContext(), [](Diagnostic &) {});
  return convertGrid(*grids.begin(), [&] { return module.emitError(); });
}

//===----------------------------------------------------------------------===//
// The ops
//===----------------------------------------------------------------------===//

namespace {
class Converter {
public:
  Converter(Operation *op, MeshAttr mesh)
      : op(op), mesh(mesh), builder(op->getLoc(), op) {}

  LogicalResult run(ShardOrigins &origins);

private:
  AxesAttr getGroup(GridAxes axes) const;
  template <typename QueryOp>
  SmallVector<Value> queryEach(GridAxes axes);

  Value getDim(Value tensor, unsigned dim) {
    return builder.createOrFold<tensor::DimOp>(tensor, dim);
  }
  /// The lengths of pieces that are joined, or of a dimension that is cut.
  Value getJoinedLengths(Value piece, unsigned dim);
  Value getCutLengths(Value whole, unsigned dim);

  Value gather(Value piece, unsigned dim);
  Value split(Value whole, unsigned dim);
  Value exchange(Value tensor, unsigned splitDim, unsigned concatDim);
  Value reduce(Value tensor, shard::ReductionKind kind,
               std::optional<unsigned> scattered = std::nullopt);
  /// Returns the `tensor` of the member `source` of the group.
  Value takeFrom(Value tensor, Value source);
  template <typename RootedOp>
  Value getRoot(RootedOp rooted);
  Value shift(shard::ShiftOp it);
  Value convertCollective();
  LogicalResult convert();

  Operation *op;
  MeshAttr mesh;
  ImplicitLocOpBuilder builder;
  AxesAttr group;
  Value root, result;
};
} // namespace

AxesAttr Converter::getGroup(GridAxes axes) const {
  return AxesAttr::get(op->getContext(),
                       llvm::map_to_vector(axes, [&](auto axis) {
                         return mesh.getAxes().getNames()[axis];
                       }));
}

template <typename QueryOp>
SmallVector<Value> Converter::queryEach(GridAxes axes) {
  auto all =
      llvm::to_vector_of<shard::GridAxis>(llvm::seq(mesh.getSizes().size()));
  return llvm::map_to_vector(axes.empty() ? all : axes,
                             [&](shard::GridAxis axis) -> Value {
                               return QueryOp::create(builder, getGroup(axis));
                             });
}

Value Converter::getJoinedLengths(Value piece, unsigned dim) {
  Value length = getDim(piece, dim);
  if (cast<ShapedType>(piece.getType()).isDynamicDim(dim))
    return GatherLengthsOp::create(builder, length, group);
  Value total =
      arith::MulIOp::create(builder, length, SizeOp::create(builder, group));
  return SplitLengthsOp::create(builder, total, group);
}

Value Converter::getCutLengths(Value whole, unsigned dim) {
  return SplitLengthsOp::create(builder, getDim(whole, dim), group);
}

Value Converter::gather(Value piece, unsigned dim) {
  return AllGatherOp::create(builder, makeDynamic(piece.getType(), dim), piece,
                             group, dim, getJoinedLengths(piece, dim));
}

Value Converter::split(Value whole, unsigned dim) {
  return SplitOp::create(builder, makeDynamic(whole.getType(), dim), whole,
                         group, dim, getCutLengths(whole, dim));
}

/// Returns `tensor` with a new dimension `dim`, of size 1.
static Value addUnitDim(ImplicitLocOpBuilder &builder, Value tensor,
                        unsigned dim) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), tensor);
  sizes.insert(sizes.begin() + dim, builder.getIndexAttr(1));
  auto type = cast<RankedTensorType>(tensor.getType());
  RankedTensorType expanded =
      type.clone(ArrayRef(decomposeMixedValues(sizes).first));
  SmallVector<ReassociationIndices> groups(type.getRank());
  for (int64_t i = 0; i <= type.getRank() && !groups.empty(); ++i)
    groups[i > dim ? i - 1 : i].push_back(i);
  return tensor::ExpandShapeOp::create(builder, expanded, tensor, groups,
                                       sizes);
}

Value Converter::exchange(Value tensor, unsigned splitDim, unsigned concatDim) {
  if (splitDim != concatDim) {
    Value cut = getCutLengths(tensor, splitDim);
    return AllToAllOp::create(
        builder, makeDynamic(tensor.getType(), {splitDim, concatDim}), tensor,
        group, splitDim, cut, concatDim, getJoinedLengths(tensor, concatDim));
  }
  // The pieces arrive along a dimension of their own, and are then joined.
  Value expanded = addUnitDim(builder, tensor, splitDim);
  return tensor::CollapseShapeOp::create(
      builder, exchange(expanded, splitDim + 1, splitDim),
      expanded.getDefiningOp<tensor::ExpandShapeOp>()
          .getReassociationIndices());
}

/// Returns null unless `type` is a wider one of the same kind.
static Value widen(ImplicitLocOpBuilder &builder, Value tensor,
                   RankedTensorType type) {
  Type given = getElementTypeOrSelf(tensor), element = type.getElementType();
  if (arith::ExtFOp::areCastCompatible(given, element))
    return arith::ExtFOp::create(builder, type, tensor);
  if (!given.isSignlessInteger() || !element.isSignlessInteger() ||
      !arith::ExtSIOp::areCastCompatible(given, element))
    return nullptr;
  // A truth counts as 1, not as -1.
  if (given.isInteger(1))
    return arith::ExtUIOp::create(builder, type, tensor);
  return arith::ExtSIOp::create(builder, type, tensor);
}

Value Converter::reduce(Value tensor, shard::ReductionKind kind,
                        std::optional<unsigned> scattered) {
  using Kind = shard::ReductionKind;
  Type element = getElementTypeOrSelf(op->getResult(0)),
       given = getElementTypeOrSelf(tensor);
  if (!llvm::is_contained({Kind::Sum, Kind::Max, Kind::Min}, kind) &&
      (kind != Kind::Average || !isa<FloatType>(element))) {
    op->emitOpError()
        << "has the reduction '" << shard::stringifyReductionKind(kind)
        << "'; seqpar has sum, max, min, and the average of floats";
    return nullptr;
  }
  auto type = cast<RankedTensorType>(tensor.getType()).clone(element);
  // In upstream's sum of one bit, two ones would give a zero.
  if (element.isInteger(1)) {
    op->emitOpError("reduces single bits; give its result a wider type");
    return nullptr;
  }
  tensor = given == element ? tensor : widen(builder, tensor, type);
  if (!tensor) {
    op->emitOpError() << "reduces " << given << " as " << element
                      << ", which is no wider type of the same kind; convert "
                         "its input first";
    return nullptr;
  }

  Reduction reduction = kind == Kind::Max   ? Reduction::Max
                        : kind == Kind::Min ? Reduction::Min
                                            : Reduction::Sum;
  Value result;
  if (scattered && reduction == Reduction::Sum) {
    result = ReduceScatterOp::create(builder, makeDynamic(type, *scattered),
                                     tensor, group, *scattered,
                                     getCutLengths(tensor, *scattered));
  } else {
    result = AllReduceOp::create(builder, reduction, tensor, group);
    result = scattered ? split(result, *scattered) : result;
  }
  if (kind != Kind::Average)
    return result;
  Value ranks = convertScalarToDtype(
      builder, builder.getLoc(),
      arith::IndexCastOp::create(builder, builder.getI64Type(),
                                 SizeOp::create(builder, group)),
      element, /*isUnsignedCast=*/false);
  return arith::DivFOp::create(
      builder, result,
      tensor::SplatOp::create(
          builder, ranks,
          tensor::getMixedSizes(builder, builder.getLoc(), result)));
}

Value Converter::takeFrom(Value tensor, Value source) {
  Value all = gather(addUnitDim(builder, tensor, 0), 0);
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), tensor);
  sizes.insert(sizes.begin(), builder.getIndexAttr(1));
  SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
  offsets.front() = source;
  return tensor::ExtractSliceOp::create(
      builder, cast<RankedTensorType>(tensor.getType()), all, offsets, sizes,
      strides);
}

template <typename RootedOp>
Value Converter::getRoot(RootedOp rooted) {
  Value place = arith::ConstantIndexOp::create(builder, 0);
  for (auto [axis, coordinate] :
       llvm::zip_equal(rooted.getGridAxes(),
                       getMixedValues(rooted.getRoot(), rooted.getRootDynamic(),
                                      builder))) {
    Value size = SizeOp::create(builder, getGroup(axis));
    Value index =
        getValueOrCreateConstantIndexOp(builder, builder.getLoc(), coordinate);
    cf::AssertOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, index, size),
        "the root is outside its group");
    place = builder.createOrFold<arith::AddIOp>(
        builder.createOrFold<arith::MulIOp>(place, size), index);
  }
  return place;
}

/// Without `rotate`, upstream leaves open what a rank gets that has no source.
Value Converter::shift(shard::ShiftOp it) {
  group =
      getGroup(static_cast<shard::GridAxis>(it.getShiftAxis().getSExtValue()));
  Value size = SizeOp::create(builder, group);
  Value offset =
      arith::RemSIOp::create(builder,
                             arith::ConstantIndexOp::create(
                                 builder, static_cast<int64_t>(it.getOffset())),
                             size);
  Value ahead =
      arith::AddIOp::create(builder, RankOp::create(builder, group), size);
  return takeFrom(
      it.getInput(),
      arith::RemUIOp::create(
          builder, arith::SubIOp::create(builder, ahead, offset), size));
}

Value Converter::convertCollective() {
  auto dim = [](const APInt &axis) {
    return static_cast<unsigned>(axis.getZExtValue());
  };
  Value input = op->getOperand(0);
  root = TypeSwitch<Operation *, Value>(op)
             .Case<shard::BroadcastOp, shard::GatherOp, shard::ReduceOp,
                   shard::ScatterOp>([&](auto it) { return getRoot(it); })
             .Default(Value());
  return TypeSwitch<Operation *, Value>(op)
      .Case<shard::AllGatherOp, shard::GatherOp>(
          [&](auto it) { return gather(input, dim(it.getGatherAxis())); })
      .Case([&](shard::AllSliceOp it) {
        return split(input, dim(it.getSliceAxis()));
      })
      .Case([&](shard::AllToAllOp it) {
        return exchange(input, dim(it.getSplitAxis()), dim(it.getConcatAxis()));
      })
      .Case<shard::AllReduceOp, shard::ReduceOp>(
          [&](auto it) { return reduce(input, it.getReduction()); })
      .Case([&](shard::ReduceScatterOp it) {
        return reduce(input, it.getReduction(), dim(it.getScatterAxis()));
      })
      .Case([&](shard::BroadcastOp) { return takeFrom(input, root); })
      .Case([&](shard::ScatterOp it) {
        return split(takeFrom(input, root), dim(it.getScatterAxis()));
      })
      .Case([&](shard::ShiftOp it) { return shift(it); });
}

/// Upstream's verifiers leave some of this out.
static LogicalResult verifyCollective(Operation *op) {
  auto type = dyn_cast<RankedTensorType>(op->getOperand(0).getType());
  auto result = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type || !result || !type.getElementType().isIntOrIndexOrFloat())
    return op->emitOpError(
        "must be on tensors of numbers; convert it before bufferization");
  for (StringRef name : {"concat_axis", "gather_axis", "scatter_axis",
                         "slice_axis", "split_axis"})
    if (auto axis = op->getAttrOfType<IntegerAttr>(name);
        axis && axis.getValue().uge(type.getRank()))
      return op->emitOpError()
             << "has no dimension " << axis.getInt() << " for its " << name;
  return success();
}

static bool isAnnotation(Operation *op) {
  return isa<shard::ShardOp, shard::ShardingOp, shard::GetShardingOp,
             shard::ShardShapeOp>(op);
}

LogicalResult Converter::convert() {
  if (isAnnotation(op))
    return op->emitOpError(
        "describes a sharding, and seqpar takes the program of one rank; run "
        "--shard-partition and --canonicalize first");
  auto replace = [&](ValueRange values) {
    op->replaceAllUsesWith(values);
    return success();
  };
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](shard::ProcessLinearIndexOp) {
        return replace(RankOp::create(builder, mesh.getAxes()).getResult());
      })
      .Case([&](shard::ProcessMultiIndexOp it) {
        return replace(queryEach<RankOp>(it.getAxes()));
      })
      .Case([&](shard::GridShapeOp it) {
        return replace(queryEach<SizeOp>(it.getAxes()));
      })
      .Case<shard::AllGatherOp, shard::AllReduceOp, shard::AllSliceOp,
            shard::AllToAllOp, shard::BroadcastOp, shard::GatherOp,
            shard::ReduceOp, shard::ReduceScatterOp, shard::ScatterOp,
            shard::ShiftOp>([&](auto it) -> LogicalResult {
        group = getGroup(it.getGridAxes());
        result =
            succeeded(verifyCollective(op)) ? convertCollective() : nullptr;
        if (!result)
          return failure();
        Type type = op->getResult(0).getType();
        if (!tensor::CastOp::areCastCompatible(result.getType(), type))
          return op->emitOpError()
                 << "gives " << result.getType() << ", not " << type;
        return replace(builder.createOrFold<tensor::CastOp>(type, result));
      })
      .Default([&](Operation *) {
        return op->emitOpError("has no counterpart in seqpar, which has only "
                               "collectives of whole groups");
      });
}

LogicalResult Converter::run(ShardOrigins &origins) {
  Operation *before = op->getPrevNode();
  if (failed(convert()))
    return failure();
  Value resultOfRoot =
      isa<shard::GatherOp, shard::ReduceOp>(op) ? result : nullptr;
  for (Operation *it = op->getPrevNode(); it != before; it = it->getPrevNode())
    if (isa<CollectiveOpInterface>(it))
      origins.try_emplace(it, ShardOrigin{op->getName(), root, resultOfRoot});
  op->erase();
  return success();
}

FailureOr<ShardOrigins> seqpar::convertShard(ModuleOp module) {
  SmallVector<Operation *> ops, queries;
  SmallVector<shard::GridOp> grids;
  // Users first, so that a chain of annotations is seen to be dead.
  module.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (auto grid = dyn_cast<shard::GridOp>(op))
      grids.push_back(grid);
    else if (isAnnotation(op) && op->use_empty())
      op->erase();
    else if (isa<shard::GridShapeOp, shard::ProcessLinearIndexOp,
                 shard::ProcessMultiIndexOp>(op))
      queries.push_back(op);
    else if (isa_and_present<shard::ShardDialect>(op->getDialect()))
      ops.push_back(op);
  });
  // Queries are converted first, since an origin may keep one as its root.
  ops.append(queries);
  ShardOrigins origins;
  if (grids.empty() && ops.empty())
    return origins;
  if (grids.empty())
    return ops.back()->emitOpError("has no grid");
  shard::GridOp grid = grids.front();
  if (grids.size() > 1 || grid->getParentOp() != module)
    return grid.emitOpError("must be the only grid, and stand directly in the "
                            "module, which has one mesh");
  MeshAttr mesh = convertGrid(grid, [&] { return grid.emitOpError(); });
  if (!mesh)
    return failure();
  module->setDiscardableAttr(SeqparDialect::meshAttrName, mesh);
  for (Operation *op : llvm::reverse(ops))
    if (failed(Converter(op, mesh).run(origins)))
      return failure();
  grid.erase();
  return origins;
}

namespace {
struct ConvertShard : seqpar::impl::ConvertShardPassBase<ConvertShard> {
  void runOnOperation() override {
    if (failed(convertShard(getOperation())))
      signalPassFailure();
  }
};
} // namespace
