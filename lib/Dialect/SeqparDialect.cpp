//===- SeqparDialect.cpp - The dialect and its discardable attributes -----===//

#include "Version.h"
#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace seqpar;

#include "seqpar/Dialect/SeqparDialect.cpp.inc"

namespace {
struct SeqparInlinerInterface final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  /// A first plan must stay first.
  bool isLegalToInline(Operation *op, Region *, bool, IRMapping &) const final {
    if (auto plan = dyn_cast<PlanOp>(op))
      return !plan.getFirst();
    return true;
  }
};

struct SeqparBytecodeInterface final : BytecodeDialectInterface {
  explicit SeqparBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(SeqparVersion::current);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t number = 0;
    if (failed(reader.readVarInt(number)))
      return nullptr;
    if (number <= SeqparVersion::current)
      return std::make_unique<SeqparVersion>(number);
    reader.emitError()
        << "the module has version " << number
        << " of the seqpar dialect, and this release reads up to "
        << SeqparVersion::current << "; upgrade seqpar";
    return nullptr;
  }
};
} // namespace

void SeqparDialect::initialize() {
  registerAttributesAndTypes();
  addOperations<
#define GET_OP_LIST
#include "seqpar/Dialect/SeqparOps.cpp.inc"
      >();
  addInterfaces<SeqparBytecodeInterface, SeqparInlinerInterface>();
  declarePromisedInterfaces<
      bufferization::BufferizableOpInterface, SplitOp, AllGatherOp, AllToAllOp,
      AllReduceOp, AttentionOp, KeyHeadsAllToAllOp, RingAttentionOp,
      MergedAttentionOp, ParameterOp, ParameterPieceOp, ReduceScatterOp>();
}

LogicalResult seqpar::verifyGroup(Operation *op, AxesAttr group) {
  MeshAttr mesh = MeshAttr::lookup(op);
  for (StringAttr name : group.getNames()) {
    if (mesh.getPosition(name) != mesh.getSizes().size())
      continue;
    InFlightDiagnostic error = op->emitOpError() << "names the axis " << name;
    if (mesh.getSizes().empty())
      return error << ", but the module has no '" << SeqparDialect::meshAttrName
                   << "'";
    return error << ", which is not in " << mesh;
  }
  return success();
}

std::optional<int64_t> seqpar::getAlignment(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto alignment = dyn_cast_or_null<IntegerAttr>(
            op->getDiscardableAttr(SeqparDialect::alignmentAttrName)))
      return alignment.getValue().getSExtValue();
  return std::nullopt;
}

LogicalResult SeqparDialect::verifyOperationAttribute(Operation *op,
                                                      NamedAttribute attr) {
  if (attr.getName() == meshAttrName) {
    if (!isa<ModuleOp>(op) || !isa<MeshAttr>(attr.getValue()))
      return op->emitError()
             << "'" << meshAttrName << "' must be a #seqpar.mesh on a module";
    return success();
  }
  if (attr.getName() == alignmentAttrName) {
    auto alignment = dyn_cast<IntegerAttr>(attr.getValue());
    if (!isa<ModuleOp>(op) || !alignment ||
        !alignment.getValue().isStrictlyPositive() ||
        !alignment.getValue().isSignedIntN(64))
      return op->emitError() << "'" << alignmentAttrName
                             << "' must be a positive integer on a module";
    return success();
  }
  if (attr.getName() == buildAttrName && isa<ModuleOp>(op) &&
      isa<DictionaryAttr>(attr.getValue()))
    return success();
  if (attr.getName() == sequenceAttrName) {
    bool isLinalg = op->getName().getDialectNamespace() == "linalg";
    if (!(isa<AttentionOp>(op) || isLinalg) || !isa<UnitAttr>(attr.getValue()))
      return op->emitError() << "on an op, '" << sequenceAttrName
                             << "' must be a unit attribute of an attention, "
                                "or of a product in one";
    return success();
  }
  if (attr.getName() == noHoistAttrName) {
    if (!isa<GatherLengthsOp, CallOpInterface, FunctionOpInterface>(op) ||
        !isa<UnitAttr>(attr.getValue()))
      return op->emitError() << "'" << noHoistAttrName
                             << "' must be a unit attribute on a gather of "
                                "lengths, a call or a function";
    return success();
  }
  return op->emitError() << "unknown attribute " << attr.getName();
}

/// Checks the name of argument or result `index`, of `count`.
static LogicalResult
verifyName(Operation *op, NamedAttribute attr, unsigned index, unsigned count,
           function_ref<std::string(FunctionOpInterface, unsigned)> getName) {
  if (attr.getName() != SeqparDialect::nameAttrName)
    return op->emitError() << "unknown attribute " << attr.getName();
  auto name = dyn_cast<StringAttr>(attr.getValue());
  // Safetensors files reserve the second.
  if (!name || name.empty() || name == "__metadata__")
    return op->emitError() << "'" << SeqparDialect::nameAttrName
                           << "' must be a string that can name a tensor";
  for (unsigned other = 0; other < count; ++other)
    if (other != index &&
        getName(cast<FunctionOpInterface>(op), other) == name.getValue())
      return op->emitError() << "the name " << name << " is used twice";
  return success();
}

LogicalResult SeqparDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                      unsigned index,
                                                      NamedAttribute attr) {
  if (attr.getName() == sequenceAttrName) {
    auto dim = dyn_cast<IntegerAttr>(attr.getValue());
    auto type = dyn_cast<RankedTensorType>(
        cast<FunctionOpInterface>(op).getArgumentTypes()[index]);
    if (!dim || !type || dim.getValue().uge(type.getRank()))
      return op->emitError() << "'" << sequenceAttrName
                             << "' must name a dimension of a tensor";
    return success();
  }
  if (attr.getName() != replicatedAttrName)
    return verifyName(op, attr, index,
                      cast<FunctionOpInterface>(op).getNumArguments(),
                      getArgumentName);
  if (auto group = dyn_cast<AxesAttr>(attr.getValue()))
    return verifyGroup(op, group);
  if (!isa<UnitAttr>(attr.getValue()))
    return op->emitError() << "'" << replicatedAttrName
                           << "' must have no value, or a #seqpar.axes";
  return success();
}

LogicalResult SeqparDialect::verifyRegionResultAttribute(Operation *op,
                                                         unsigned,
                                                         unsigned index,
                                                         NamedAttribute attr) {
  return verifyName(op, attr, index,
                    cast<FunctionOpInterface>(op).getNumResults(),
                    getResultName);
}

std::string seqpar::getArgumentName(FunctionOpInterface entry, unsigned index) {
  auto name =
      entry.getArgAttrOfType<StringAttr>(index, SeqparDialect::nameAttrName);
  return name ? name.str() : "arg" + std::to_string(index);
}

std::string seqpar::getResultName(FunctionOpInterface entry, unsigned index) {
  auto name =
      entry.getResultAttrOfType<StringAttr>(index, SeqparDialect::nameAttrName);
  return name ? name.str() : "result" + std::to_string(index);
}

AxesAttr seqpar::getReplication(FunctionOpInterface entry, unsigned index) {
  Attribute attr = entry.getArgAttr(index, SeqparDialect::replicatedAttrName);
  if (isa_and_present<UnitAttr>(attr))
    return MeshAttr::lookup(entry).getAxes();
  return cast_if_present<AxesAttr>(attr);
}

std::string seqpar::describeLocation(Location location) {
  if (auto call = dyn_cast<CallSiteLoc>(location))
    return describeLocation(call.getCallee()) + ", called from " +
           describeLocation(call.getCaller());
  if (auto fused = dyn_cast<FusedLoc>(location);
      fused && !fused.getLocations().empty())
    return describeLocation(fused.getLocations().front());
  if (auto name = dyn_cast<NameLoc>(location)) {
    if (isa<UnknownLoc>(name.getChildLoc()))
      return name.getName().str();
    return describeLocation(name.getChildLoc()) + " (" + name.getName().str() +
           ")";
  }
  if (auto file = location->findInstanceOf<FileLineColRange>())
    return (llvm::sys::path::filename(file.getFilename()) + ":" +
            Twine(file.getStartLine()) + ":" + Twine(file.getStartColumn()))
        .str();
  return "an unknown location";
}
