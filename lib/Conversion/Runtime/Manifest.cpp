//===- Manifest.cpp - What the runtime must know of a program -------------===//

#include "Lowering.h"
#include "mlir/IR/TypeUtilities.h"
#include "seqpar-runtime/ABI.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Dialect/DTypes.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/raw_sha1_ostream.h"

using namespace mlir;
using namespace seqpar;
namespace json = llvm::json;

std::string seqpar::getEntrySymbol(size_t index) {
  return "seqparEntry" + std::to_string(index);
}

/// JSON holds Unicode only.
static std::string toText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static LogicalResult
describePorts(func::FuncOp entry, TypeRange types,
              function_ref<std::string(FunctionOpInterface, unsigned)> getName,
              json::Array &ports) {
  for (auto [index, type] : llvm::enumerate(types)) {
    std::string name = getName(entry, index);
    auto buffer = dyn_cast<MemRefType>(type);
    std::optional<std::string> dtype =
        getDTypeName(buffer ? buffer.getElementType() : type);
    if (!dtype)
      return emitError(entry.getLoc())
             << "'" << name << "' of the entry '" << entry.getName()
             << "' has the type " << type
             << ", which a caller can neither pass nor receive";
    json::Array shape;
    if (buffer)
      for (int64_t size : buffer.getShape())
        shape.push_back(ShapedType::isDynamic(size) ? -1 : size);
    ports.push_back(json::Object{{"name", toText(name)},
                                 {"dtype", *dtype},
                                 {"scalar", !buffer},
                                 {"shape", std::move(shape)}});
  }
  return success();
}

static std::string getFingerprint(ModuleOp module) {
  llvm::raw_sha1_ostream hash;
  module.print(hash, OpPrintingFlags().enableDebugInfo(false).assumeVerified());
  return llvm::toHex(ArrayRef(hash.sha1()).take_front(8), /*LowerCase=*/true);
}

static json::Value toJson(Attribute attr) {
  if (auto flag = dyn_cast<BoolAttr>(attr))
    return flag.getValue();
  if (auto text = dyn_cast<StringAttr>(attr))
    return toText(text);
  if (auto list = dyn_cast<ArrayAttr>(attr))
    return json::Array(llvm::map_range(list, toJson));
  return nullptr;
}

FailureOr<std::string> seqpar::writeManifest(ModuleOp module, Device device) {
  // It is no part of the fingerprint, which is the same on all machines.
  auto build = cast_if_present<DictionaryAttr>(
      module->removeAttr(SeqparDialect::buildAttrName));
  MeshAttr mesh = MeshAttr::lookup(module);
  json::Array axes;
  for (auto [name, size] :
       llvm::zip_equal(mesh.getAxes().getNames(), mesh.getSizes())) {
    if (size == MeshAttr::unbound)
      return emitError(module.getLoc())
             << "the axis " << name << " has no size; run --seqpar-bind-mesh";
    axes.push_back(json::Object{{"name", toText(name)}, {"size", size}});
  }

  DenseSet<Operation *> communicating = findCommunicatingFunctions(module);
  json::Array entries;
  size_t firstPlanItems = 0;
  bool isHoisted = true;
  for (func::FuncOp entry : getEntries(module)) {
    json::Array arguments, results;
    if (failed(describePorts(entry, entry.getArgumentTypes(), getArgumentName,
                             arguments)) ||
        failed(describePorts(entry, entry.getResultTypes(), getResultName,
                             results)))
      return failure();
    // The plan itself compares scalars.
    for (auto [index, port] : llvm::enumerate(arguments))
      if (AxesAttr group = getReplication(entry, index);
          group && isa<MemRefType>(entry.getArgumentTypes()[index]))
        (*port.getAsObject())["replicated"] = encodeGroup(mesh, group);
    PlanOp plan = getFirstPlan(entry);
    if (plan)
      firstPlanItems = std::max(firstPlanItems, plan.getLengths().size() +
                                                    plan.getValues().size());
    isHoisted &= plan || !communicating.contains(entry);
    entries.push_back(
        json::Object{{"name", toText(entry.getName())},
                     {"symbol", getEntrySymbol(entries.size())},
                     {"arguments", std::move(arguments)},
                     {"results", std::move(results)},
                     {"communicates", communicating.contains(entry)},
                     {"begins_with_plan", plan != nullptr}});
  }

  FailureOr<SmallVector<StringRef>> architectures = getGpuArchitectures(module);
  if (failed(architectures))
    return failure();
  SetVector<int64_t> groups;
  module.walk([&](CollectiveOpInterface op) {
    groups.insert(encodeGroup(mesh, op.getGroup()));
  });

  json::Object manifest{{"abi_version", SEQPAR_ABI_VERSION},
                        {"fingerprint", getFingerprint(module)},
                        {"device", device == Device::CUDA ? "cuda" : "cpu"},
                        {"gpu_architectures", json::Array(*architectures)},
                        {"groups", json::Array(groups)},
                        {"cpu_features", json::Array()},
                        {"hoisted", isHoisted},
                        {"mesh", std::move(axes)},
                        {"first_plan_items", firstPlanItems},
                        {"entries", std::move(entries)}};
  if (build)
    for (NamedAttribute field : build)
      manifest[field.getName().strref()] = toJson(field.getValue());
  return llvm::to_string(json::Value(std::move(manifest)));
}
