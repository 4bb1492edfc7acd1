//===- seqpar-test-opt.cpp - mlir-opt, with an embedder's dialect ---------===//
//
// The ops of `guest` know nothing of seqpar. External models give them our
// interfaces, and read their answers from attributes, so that a test can give
// any answer, and also a wrong one.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Pipelines/Pipeline.h"

using namespace mlir;
using namespace seqpar;

//===----------------------------------------------------------------------===//
// The dialect
//===----------------------------------------------------------------------===//

/// An op that takes and gives anything. If it declares its effects, it has
/// none.
#define GUEST_OP(CLASS, NAME, ...)                                             \
  struct CLASS : Op<CLASS, OpTrait::VariadicOperands,                          \
                    OpTrait::VariadicResults, __VA_ARGS__> {                   \
    MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CLASS)                        \
    using Op::Op;                                                              \
    static StringRef getOperationName() { return "guest." NAME; }              \
    static ArrayRef<StringRef> getAttributeNames() { return {}; }              \
    void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &) {}       \
  }

namespace {
GUEST_OP(OpaqueOp, "opaque", MemoryEffectOpInterface::Trait);
GUEST_OP(ElementwiseOp, "elementwise", MemoryEffectOpInterface::Trait,
         OpTrait::Elementwise);
GUEST_OP(RowwiseOp, "rowwise", MemoryEffectOpInterface::Trait);
GUEST_OP(ResizeOp, "resize", MemoryEffectOpInterface::Trait);
GUEST_OP(ReifiedOp, "reified", MemoryEffectOpInterface::Trait);
GUEST_OP(ReifiedDimsOp, "reified_dims", MemoryEffectOpInterface::Trait);
// These two say nothing of their effects.
GUEST_OP(CollectiveOp, "collective", OpTrait::ZeroRegions);
GUEST_OP(UngroupedOp, "ungrouped", OpTrait::ZeroRegions);

struct GuestDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GuestDialect)

  explicit GuestDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<GuestDialect>()) {
    context->loadDialect<affine::AffineDialect, tensor::TensorDialect>();
    addOperations<OpaqueOp, ElementwiseOp, RowwiseOp, ResizeOp, ReifiedOp,
                  ReifiedDimsOp, CollectiveOp, UngroupedOp>();
  }
  static StringRef getDialectNamespace() { return "guest"; }
};
} // namespace

//===----------------------------------------------------------------------===//
// The models
//===----------------------------------------------------------------------===//

template <typename Number>
static SmallVector<Number> readNumbers(Attribute list) {
  return llvm::map_to_vector(cast<ArrayAttr>(list), [](Attribute it) {
    return static_cast<Number>(cast<IntegerAttr>(it).getInt());
  });
}

/// `sizes = MAP` is for all results.
static AffineMap getSizes(Operation *op) {
  auto sizes = op->getAttrOfType<AffineMapAttr>("sizes");
  return sizes ? sizes.getValue() : AffineMap();
}

/// The map's inputs are the dimensions of all operands.
static SmallVector<OpFoldResult> applySizes(OpBuilder &builder, Operation *op) {
  SmallVector<OpFoldResult> inputs;
  for (Value operand : op->getOperands())
    inputs.append(tensor::getMixedSizes(builder, op->getLoc(), operand));
  return affine::makeComposedFoldedMultiResultAffineApply(builder, op->getLoc(),
                                                          getSizes(op), inputs);
}

namespace {
/// `rows = [[OPERANDS, RESULTS], ...]`
struct RowwiseModel
    : RowwiseOpInterface::ExternalModel<RowwiseModel, RowwiseOp> {
  SmallVector<RowwiseDim> getRowwiseDims(Operation *op) const {
    SmallVector<RowwiseDim> dims;
    for (auto it : op->getAttrOfType<ArrayAttr>("rows").getAsRange<ArrayAttr>())
      dims.push_back({readNumbers<int>(it[0]), readNumbers<int>(it[1])});
    return dims;
  }
};

struct LengthsModel
    : LengthsOpInterface::ExternalModel<LengthsModel, ResizeOp> {
  AffineMap getResultSizes(Operation *op, unsigned) const {
    return getSizes(op);
  }
};

struct ShapesModel
    : ReifyRankedShapedTypeOpInterface::ExternalModel<ShapesModel, ReifiedOp> {
  LogicalResult reifyResultShapes(Operation *op, OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) const {
    if (!getSizes(op))
      return failure();
    shapes.assign(op->getNumResults(), applySizes(builder, op));
    return success();
  }
};

struct DimsModel
    : ReifyRankedShapedTypeOpInterface::ExternalModel<DimsModel,
                                                      ReifiedDimsOp> {
  FailureOr<OpFoldResult> reifyDimOfResult(Operation *op, OpBuilder &builder,
                                           int, int dim) const {
    return applySizes(builder, op)[dim];
  }
};

/// `group = #seqpar.axes<...>`
struct GroupModel : GroupOpInterface::ExternalModel<GroupModel, CollectiveOp> {
  AxesAttr getGroup(Operation *op) const {
    return op->getAttrOfType<AxesAttr>("group");
  }
};

/// `uneven = [DIMENSIONS, ...]` for each operand, and `replicated`.
template <typename GuestOp>
struct CollectiveModel
    : CollectiveOpInterface::ExternalModel<CollectiveModel<GuestOp>, GuestOp> {
  SmallVector<uint64_t> getUnevenDims(Operation *op, unsigned operand) const {
    auto uneven = op->getAttrOfType<ArrayAttr>("uneven");
    return uneven ? readNumbers<uint64_t>(uneven[operand])
                  : SmallVector<uint64_t>();
  }
  bool hasReplicatedResults(Operation *op) const {
    return op->hasAttr("replicated");
  }
};
} // namespace

static void attachModels(MLIRContext *context, GuestDialect *) {
  RowwiseOp::attachInterface<RowwiseModel>(*context);
  ResizeOp::attachInterface<LengthsModel>(*context);
  ReifiedOp::attachInterface<ShapesModel>(*context);
  ReifiedDimsOp::attachInterface<DimsModel>(*context);
  CollectiveOp::attachInterface<GroupModel, CollectiveModel<CollectiveOp>>(
      *context);
  UngroupedOp::attachInterface<CollectiveModel<UngroupedOp>>(*context);
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  seqpar::registerAllDialects(registry);
  seqpar::registerPasses();
  registry.insert<GuestDialect>();
  registry.addExtension(attachModels);
  return asMainReturnCode(
      MlirOptMain(argc, argv, "Runs seqpar's passes in tests.\n", registry));
}
