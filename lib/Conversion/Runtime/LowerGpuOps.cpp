//===- LowerGpuOps.cpp - Launches, and the host on GPU buffers ------------===//
//
// On a GPU, every buffer is in its memory but for constants and those on the
// stack. So where the host's code loads or stores an element, it calls the
// runtime to copy it. A constant is uploaded for the ops that need it there. A
// launch names its kernel, and the fat binaries become exported symbols, so the
// artifact itself links nothing of CUDA.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Captures.h"
#include "Lowering.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "seqpar-runtime/ABI.h"
#include "seqpar/Dialect/DTypes.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

static StringRef getArchitecture(Attribute object) {
  return cast<NVVM::NVVMTargetAttr>(cast<gpu::ObjectAttr>(object).getTarget())
      .getChip();
}

FailureOr<SmallVector<StringRef>> seqpar::getGpuArchitectures(ModuleOp module) {
  SmallVector<StringRef> names;
  for (Operation &op : module) {
    if (!isa<gpu::BinaryOp, gpu::GPUModuleOp>(op))
      continue;
    auto binary = dyn_cast<gpu::BinaryOp>(op);
    auto isFatBinary = [](gpu::ObjectAttr object) {
      return isa<NVVM::NVVMTargetAttr>(object.getTarget()) &&
             object.getFormat() == gpu::CompilationTarget::Fatbin;
    };
    if (!binary || !names.empty() ||
        !llvm::all_of(binary.getObjects().getAsRange<gpu::ObjectAttr>(),
                      isFatBinary))
      return emitError(
          op.getLoc(),
          "the kernels must be in one gpu.binary of NVVM fat binaries");
    names = llvm::map_to_vector(binary.getObjects(), getArchitecture);
  }
  llvm::sort(names,
             [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
  return names;
}

static void embedKernels(RuntimeBuilder &builder, gpu::BinaryOp binary) {
  for (Attribute object : binary.getObjects()) {
    StringAttr bytes = cast<gpu::ObjectAttr>(object).getObject();
    builder
        .addExportedBytes(SEQPAR_KERNELS_PREFIX + getArchitecture(object),
                          bytes)
        .setAlignment(16);
  }
  builder.getSymbols().erase(binary);
}

static LogicalResult lowerLaunch(RuntimeBuilder &builder,
                                 gpu::LaunchFuncOp launch) {
  if (!llvm::all_of(ValueRange{launch.getGridSizeY(), launch.getGridSizeZ(),
                               launch.getBlockSizeY(), launch.getBlockSizeZ()},
                    isOneInteger) ||
      launch.getDynamicSharedMemorySize() || launch.getAsyncToken() ||
      launch.hasClusterSize())
    return launch.emitOpError("must be a plain launch in one dimension");
  // A kernel takes each field of a buffer's descriptor as a parameter.
  SmallVector<Value> parameters;
  for (Value operand : launch.getKernelOperands()) {
    if (auto type = dyn_cast<MemRefType>(operand.getType()))
      MemRefDescriptor::unpack(builder, launch.getLoc(),
                               builder.toLLVM(operand), type, parameters);
    else
      parameters.push_back(operand);
  }
  builder.call("seqparLaunch",
               {builder.getSite(), builder.getString(launch.getKernelName()),
                launch.getGridSizeX(), launch.getBlockSizeX(),
                builder.spillAddresses(parameters)});
  launch.erase();
  return success();
}

void seqpar::storeOnGpu(RuntimeBuilder &builder, Value value, Value buffer,
                        ValueRange indices) {
  builder.call("seqparStore",
               {builder.getSite(), builder.getElementAddress(buffer, indices),
                builder.getWord(getByteWidth(value.getType())),
                builder.spill(value)});
}

static Value loadFromGpu(RuntimeBuilder &builder, memref::LoadOp load) {
  Value copy = builder.reserveWords(1);
  builder.call("seqparLoad",
               {builder.getSite(),
                builder.getElementAddress(load.getMemRef(), load.getIndices()),
                builder.getWord(getByteWidth(load.getType())), copy});
  return builder.reload(copy, load.getType()).front();
}

/// The host goes on reading its own copy.
static void uploadConstant(RuntimeBuilder &builder,
                           memref::GetGlobalOp global) {
  auto onGpu = llvm::to_vector(llvm::make_pointer_range(global->getUses()));
  llvm::erase_if(onGpu, [](OpOperand *use) {
    return isa<memref::LoadOp>(use->getOwner());
  });
  if (onGpu.empty())
    return;
  builder.setInsertionPointAfter(global);
  Value data = builder.callForPointer(
      "seqparConstant", {builder.getSite(), builder.describe(global)});
  Value copy = builder.createBuffer(global.getType(), data, /*sizes=*/{});
  for (OpOperand *use : onGpu)
    use->set(copy);
}

/// Moves the buffers of a call of the deallocation helper to the stack.
static void keepOnHost(func::CallOp call) {
  for (Value operand : call.getOperands()) {
    auto alloc = getViewedBuffer(operand).getDefiningOp<memref::AllocOp>();
    if (!alloc)
      continue;
    for (Operation *user : llvm::make_early_inc_range(alloc->getUsers()))
      if (isa<memref::DeallocOp>(user))
        user->erase();
    IRRewriter rewriter(call.getContext());
    rewriter.setInsertionPointToStart(
        &call->getParentOfType<func::FuncOp>().front());
    rewriter.replaceOpWithNewOp<memref::AllocaOp>(alloc, alloc.getType());
  }
}

static bool isOnHost(Value buffer) {
  return isa_and_present<memref::AllocaOp, memref::GetGlobalOp>(
      getViewedBuffer(buffer).getDefiningOp());
}

static LogicalResult lowerGpuOp(RuntimeBuilder &builder, Operation *op) {
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  auto replaceWith = [&](ValueRange values) {
    op->replaceAllUsesWith(values);
    op->erase();
  };
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
    return lowerLaunch(builder, launch);
  TypeSwitch<Operation *>(op)
      .Case(
          [&](memref::GetGlobalOp global) { uploadConstant(builder, global); })
      .Case([&](memref::LoadOp load) {
        if (!isOnHost(load.getMemRef()))
          replaceWith(loadFromGpu(builder, load));
      })
      .Case([&](memref::StoreOp store) {
        if (isOnHost(store.getMemRef()))
          return;
        storeOnGpu(builder, store.getValue(), store.getMemRef(),
                   store.getIndices());
        store.erase();
      })
      .Case([&](FaultOp fault) {
        replaceWith(builder.createBuffer(
            fault.getType(), builder.callForPointer("seqparGetFault", {}),
            /*sizes=*/{}));
      })
      .Case([&](TextOp text) {
        replaceWith(LLVM::PtrToIntOp::create(builder, text.getType(),
                                             builder.getString(text.getText()))
                        .getResult());
      });
  return success();
}

LogicalResult seqpar::lowerGpuOps(RuntimeBuilder &builder, ModuleOp module) {
  SmallVector<func::CallOp> helperCalls;
  module.walk([&](func::CallOp call) {
    if (isDeallocationHelper(builder.getSymbols().lookup(call.getCallee())))
      helperCalls.push_back(call);
  });
  llvm::for_each(helperCalls, keepOnHost);

  // In this order, a constant has moved before anything reads a view of it.
  SmallVector<Operation *> ops;
  for (auto function : module.getOps<func::FuncOp>())
    if (!isDeallocationHelper(function))
      function.walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops)
    if (failed(lowerGpuOp(builder, op)))
      return failure();
  for (auto binary : llvm::make_early_inc_range(module.getOps<gpu::BinaryOp>()))
    embedKernels(builder, binary);
  module->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());
  return success();
}
