//===- LowerToRuntime.cpp - Functions and entries in the runtime's ABI ----===//
//
// The steps are:
//
// 1. Write the manifest, while the ops and types still say what it needs.
// 2. Give each function the forward as an argument, and a status as a result.
// 3. Wrap each entry in a function of the one type that the runtime calls.
// 4. Replace ops with calls (LowerOps.cpp), and lists with pointers.
// 5. Return after each call that fails (EarlyReturns.cpp).
//
// All state is reached through the forward, so the code has no variables of its
// own that outlive a call.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "seqpar-runtime/ABI.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Conversion/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_LOWERTORUNTIMEPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Such a name could be taken for a function of the runtime.
static LogicalResult verifyNotReserved(func::FuncOp function) {
  StringRef rest = function.getName();
  if (rest.consume_front("seqpar") && !rest.empty() && llvm::isUpper(rest[0]))
    return emitError(function.getLoc()) << "the name '" << function.getName()
                                        << "' is reserved for the runtime";
  return success();
}

/// Drops what only the passes up to here read.
static void dropPortAttributes(func::FuncOp function) {
  auto filter = [](DictionaryAttr attrs) {
    NamedAttrList kept;
    for (NamedAttribute attr :
         attrs ? attrs.getValue() : ArrayRef<NamedAttribute>())
      if (!attr.getName().strref().starts_with("seqpar.") &&
          !attr.getName().strref().starts_with("bufferization."))
        kept.push_back(attr);
    return kept;
  };
  for (unsigned i = 0; i < function.getNumArguments(); ++i)
    function.setArgAttrs(i, filter(function.getArgAttrDict(i)).getAttrs());
  for (unsigned i = 0; i < function.getNumResults(); ++i)
    function.setResultAttrs(i,
                            filter(function.getResultAttrDict(i)).getAttrs());
  function->removeAttr(SeqparDialect::noHoistAttrName);
}

static LogicalResult addForwardAndStatus(RuntimeBuilder &builder,
                                         func::FuncOp function) {
  dropPortAttributes(function);
  if (function.isExternal())
    return success();
  function.walk([&](func::ReturnOp exit) {
    builder.setInsertionPoint(exit);
    builder.setLoc(exit.getLoc());
    exit.getOperandsMutable().append(builder.getStatus(SeqparSuccess));
  });
  return success(succeeded(function.insertArgument(0, builder.getPointerType(),
                                                   {}, function.getLoc())) &&
                 succeeded(function.insertResult(function.getNumResults(),
                                                 builder.getI32Type(), {})));
}

static LogicalResult updateReference(RuntimeBuilder &builder, Operation *op) {
  auto getDefinition = [&](StringRef name) {
    auto function = builder.getSymbols().lookup<func::FuncOp>(name);
    return function && !function.isExternal() ? function : nullptr;
  };
  if (auto reference = dyn_cast<func::ConstantOp>(op);
      reference && getDefinition(reference.getValue()))
    return op->emitOpError(
        "takes the address of a function whose type changes");
  auto call = dyn_cast<func::CallOp>(op);
  if (func::FuncOp callee = call ? getDefinition(call.getCallee()) : nullptr) {
    builder.setInsertionPoint(call);
    builder.setLoc(call.getLoc());
    call.replaceAllUsesWith(builder.callFunction(callee, call.getOperands()));
    call.erase();
  }
  return success();
}

/// A scalar crosses the ABI as a tensor without dimensions.
static MemRefType getPortType(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer ? buffer : MemRefType::get({}, type);
}

static void createWrapper(RuntimeBuilder &builder, func::FuncOp entry,
                          size_t index, Device device) {
  builder.setLoc(entry.getLoc());
  func::FuncOp wrapper =
      builder.beginFunction(getEntrySymbol(index), builder.getPointerType());
  SmallVector<Value> arguments;
  for (Type type : entry.getArgumentTypes().drop_front()) {
    auto loadField = [&](size_t offset) {
      size_t bytes = arguments.size() * sizeof(SeqparTensor) + offset;
      return builder.loadPointer(wrapper.getArgument(1),
                                 static_cast<int64_t>(bytes / sizeof(int64_t)));
    };
    Value data = loadField(offsetof(SeqparTensor, data));
    Value buffer = builder.createBuffer(
        getPortType(type), data, loadField(offsetof(SeqparTensor, sizes)));
    arguments.push_back(isa<MemRefType>(type)
                            ? buffer
                            : memref::LoadOp::create(builder, buffer));
  }

  for (Value result : builder.callFunction(entry, arguments)) {
    Value buffer = result;
    if (!isa<MemRefType>(result.getType())) {
      buffer = memref::AllocOp::create(builder, getPortType(result.getType()));
      if (device == Device::CUDA)
        storeOnGpu(builder, result, buffer, {});
      else
        memref::StoreOp::create(builder, result, buffer);
    }
    builder.call("seqparAddResult", builder.describe(buffer));
  }
}

/// Calls `rewrite` on each op of `module`, which may erase it.
static LogicalResult rewriteEachOp(
    RuntimeBuilder &builder, ModuleOp module,
    function_ref<LogicalResult(RuntimeBuilder &, Operation *)> rewrite) {
  SmallVector<Operation *> ops;
  module.getBody()->walk([&](Operation *op) { ops.push_back(op); });
  return success(llvm::all_of(
      ops, [&](Operation *op) { return succeeded(rewrite(builder, op)); }));
}

/// Lists flow through calls, branches and loops, whose types must follow.
static void replaceListsWithPointers(RuntimeBuilder &builder, ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](LengthsType) -> Type { return builder.getPointerType(); });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  module.walk([](UnrealizedConversionCastOp cast) {
    if (!llvm::equal(cast.getOperandTypes(), cast.getResultTypes()))
      return;
    cast.replaceAllUsesWith(cast.getOperands());
    cast.erase();
  });
}

static LogicalResult lowerToRuntime(ModuleOp module, Device device) {
  WalkResult onTensors = module.walk([](Operation *op) -> WalkResult {
    if (isa_and_present<SeqparDialect>(op->getDialect()) &&
        llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
      return op->emitOpError("must be bufferized first");
    return success();
  });
  if (onTensors.wasInterrupted())
    return failure();
  FailureOr<std::string> manifest = writeManifest(module, device);
  if (failed(manifest))
    return failure();

  RuntimeBuilder builder(module);
  for (auto function : module.getOps<func::FuncOp>())
    if (failed(verifyNotReserved(function)) ||
        failed(addForwardAndStatus(builder, function)))
      return failure();
  if (failed(rewriteEachOp(builder, module, updateReference)) ||
      (device == Device::CUDA && failed(lowerGpuOps(builder, module))))
    return failure();
  SmallVector<func::FuncOp> entries = getEntries(module);
  for (auto [index, entry] : llvm::enumerate(entries))
    createWrapper(builder, entry, index, device);
  if (failed(rewriteEachOp(builder, module, lowerOp)))
    return failure();

  replaceListsWithPointers(builder, module);
  builder.addExportedBytes(manifestSymbol, builder.getStringAttr(*manifest))
      .setSection(SEQPAR_MANIFEST_SECTION);
  module->removeAttr(SeqparDialect::alignmentAttrName);
  module->removeAttr(SeqparDialect::meshAttrName);
  return insertEarlyReturns(builder, module);
}

namespace {
struct LowerToRuntime : seqpar::impl::LowerToRuntimePassBase<LowerToRuntime> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(lowerToRuntime(getOperation(), device)))
      signalPassFailure();
  }
};
} // namespace
