//===- OutlineGpuKernels.cpp - Turn work on elements into GPU kernels -----===//

#include "../Captures.h"
#include "ElementLoops.h"
#include "Faults.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "seqpar/Conversion/Passes.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {
#define GEN_PASS_DEF_OUTLINEGPUKERNELSPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

namespace {
class GpuOutliner {
public:
  explicit GpuOutliner(ModuleOp module) : module(module) {}

  void outline(linalg::LinalgOp op);
  void outline(scf::ForOp loop);

private:
  /// Replaces `op` with a launch. `expand` rewrites its copy in the kernel.
  void outline(Operation *op, GpuGrid grid,
               function_ref<void(Operation *)> expand);
  gpu::GPUFuncOp addKernel(OwningOpRef<gpu::GPUFuncOp> kernel);

  ModuleOp module;
  gpu::GPUModuleOp kernels;
  DominanceInfo dominance;
  llvm::StringMap<gpu::GPUFuncOp> kernelsByText;
};
} // namespace

/// Equal kernels are assembled only once.
gpu::GPUFuncOp GpuOutliner::addKernel(OwningOpRef<gpu::GPUFuncOp> kernel) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  kernel->print(stream, OpPrintingFlags().printGenericOpForm().useLocalScope());
  auto [known, isNew] = kernelsByText.try_emplace(text, *kernel);
  if (!isNew)
    return known->second;

  OpBuilder builder(module.getContext());
  if (!kernels) {
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    builder.getUnitAttr());
    kernels =
        gpu::GPUModuleOp::create(builder, module.getLoc(), "seqpar.kernels");
    SymbolTable(module).insert(kernels);
  }
  builder.setInsertionPointToEnd(kernels.getBody());
  // Upstream expands some math functions to calls of functions without calls.
  kernel->walk([&](func::CallOp call) {
    if (!kernels.lookupSymbol(call.getCallee()))
      builder.clone(*module.lookupSymbol(call.getCallee()));
  });
  kernel->setName("kernel" + std::to_string(kernelsByText.size()));
  builder.insert(kernel.release());
  return known->second;
}

void GpuOutliner::outline(Operation *op, GpuGrid grid,
                          function_ref<void(Operation *)> expand) {
  Location loc = op->getLoc();
  auto [arguments, constants] = Captures(op);
  OpBuilder builder(op->getContext());
  OwningOpRef<gpu::GPUFuncOp> kernel = gpu::GPUFuncOp::create(
      builder, loc, "kernel",
      builder.getFunctionType(ValueRange(arguments).getTypes(), {}));
  (*kernel)->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                     builder.getUnitAttr());
  kernel->setKnownBlockSize(
      ArrayRef<int32_t>{static_cast<int32_t>(grid.threads), 1, 1});
  builder.setInsertionPointToStart(&kernel->front());
  IRMapping values;
  values.map(arguments, kernel->getArguments());
  for (Value constant : constants)
    builder.clone(*constant.getDefiningOp(), values);
  Operation *copy = builder.clone(*op, values);
  gpu::ReturnOp::create(builder, loc);
  expand(copy);
  kernel->walk([](OverwriteOp it) {
    it.replaceAllUsesWith(it.getValue());
    it.erase();
  });

  builder.setInsertionPoint(op);
  arguments.append(lowerChecksToFaults(*kernel, builder));
  Value one = arith::ConstantIndexOp::create(builder, loc, 1);
  Value threads = arith::ConstantIndexOp::create(builder, loc, grid.threads);
  gpu::LaunchFuncOp::create(builder, loc, addKernel(std::move(kernel)),
                            gpu::KernelDim3{grid.blocks, one, one},
                            gpu::KernelDim3{threads, one, one},
                            /*dynamicSharedMemorySize=*/nullptr, arguments);
  op->erase();
}

void GpuOutliner::outline(linalg::LinalgOp op) {
  // Only the host knows the rank. The lists that these read are all outside.
  op->walk([&](GroupOpInterface query) { query->moveBefore(op); });
  OpBuilder host(op);
  outline(op, GpuLoops(host, op).buildGrid(), [](Operation *copy) {
    OpBuilder builder(copy);
    GpuLoops(builder, cast<linalg::LinalgOp>(copy)).build();
    copy->erase();
  });
}

void GpuOutliner::outline(scf::ForOp loop) {
  OpBuilder host(loop);
  if (!onlyRaisesMaxima(loop, dominance))
    return outline(loop,
                   {arith::ConstantIndexOp::create(host, loop.getLoc(), 1), 1},
                   [](Operation *) {});
  outline(loop,
          GpuGrid::forThreads(host, loop.getLoc(), buildTripCount(host, loop)),
          [](Operation *copy) { shareAmongThreads(cast<scf::ForOp>(copy)); });
}

namespace {
struct OutlineGpuKernels
    : seqpar::impl::OutlineGpuKernelsPassBase<OutlineGpuKernels> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto structured = dyn_cast<linalg::LinalgOp>(op);
      auto loop = dyn_cast<scf::ForOp>(op);
      if (!(structured && structured.hasPureBufferSemantics()) &&
          !(loop && isElementLoop(loop)))
        return isDeallocationHelper(op) ? WalkResult::skip()
                                        : WalkResult::advance();
      ops.push_back(op);
      return WalkResult::skip();
    });
    GpuOutliner outliner(getOperation());
    for (Operation *op : ops) {
      if (auto loop = dyn_cast<scf::ForOp>(op))
        outliner.outline(loop);
      else
        outliner.outline(cast<linalg::LinalgOp>(op));
    }
  }
};
} // namespace
