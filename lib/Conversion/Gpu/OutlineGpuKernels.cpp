//===- OutlineGpuKernels.cpp - Turn work on elements into GPU kernels -----===//
//
// All buffers are on the GPU, so each linalg op, and each loop over single
// elements, becomes a kernel. A linalg op gets two where it can: one of vectors
// (GpuRows.cpp), and a scalar one. Building the first shows what it assumes of
// its buffers, and that becomes the host's test for which to launch. A loop
// runs on one thread, unless the order of its trips is seen not to matter.
//
//===----------------------------------------------------------------------===//

#include "ElementLoops.h"
#include "Faults.h"
#include "GpuRows.h"
#include "Kernels/Captures.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "seqpar/Conversion/Passes.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {
#define GEN_PASS_DEF_OUTLINEGPUKERNELSPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

namespace {
/// A kernel under construction. It starts with a copy of an op, to be expanded.
struct Kernel {
  Kernel(Operation *op, StringRef name, const GpuGrid &grid);

  /// Builds the copy, which is a linalg op, as rows with so many lanes.
  FailureOr<Alignments> buildRows(unsigned lanes);

  OwningOpRef<gpu::GPUFuncOp> function;
  Operation *copy;
  GpuGrid grid;
  /// On the host.
  SmallVector<Value> arguments;
};

class GpuOutliner {
public:
  explicit GpuOutliner(ModuleOp module) : module(module) {}

  void outline(linalg::LinalgOp op);
  void outline(scf::ForOp loop);

private:
  void launch(OpBuilder &host, Kernel &&kernel);
  void launchScalar(OpBuilder &host, linalg::LinalgOp op);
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
  kernel->setName((kernel->getName() + Twine(kernelsByText.size())).str());
  builder.insert(kernel.release());
  return known->second;
}

Kernel::Kernel(Operation *op, StringRef name, const GpuGrid &grid)
    : grid(grid) {
  Location loc = op->getLoc();
  auto [captures, constants] = Captures(op);
  arguments = captures;
  arguments.append(grid.arguments);
  OpBuilder builder(op->getContext());
  function = gpu::GPUFuncOp::create(
      builder, loc, name,
      builder.getFunctionType(ValueRange(arguments).getTypes(), {}));
  (*function)->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                       builder.getUnitAttr());
  function->setKnownBlockSize(
      ArrayRef<int32_t>{static_cast<int32_t>(grid.threads), 1, 1});
  builder.setInsertionPointToStart(&function->front());
  IRMapping values;
  values.map(captures, function->getArguments());
  for (Value constant : constants)
    builder.clone(*constant.getDefiningOp(), values);
  copy = builder.clone(*op, values);
  gpu::ReturnOp::create(builder, loc);
}

FailureOr<Alignments> Kernel::buildRows(unsigned lanes) {
  OpBuilder builder(copy);
  FailureOr<Alignments> inKernel =
      GpuRows(builder, cast<linalg::LinalgOp>(copy), lanes)
          .build(function->getArguments().take_back(grid.arguments.size()));
  copy->erase();
  if (failed(inKernel))
    return failure();
  Alignments onHost;
  for (auto [buffer, elements] : *inKernel)
    onHost[arguments[cast<BlockArgument>(buffer).getArgNumber()]] = elements;
  return onHost;
}

void GpuOutliner::launch(OpBuilder &host, Kernel &&kernel) {
  Location loc = kernel.function->getLoc();
  kernel.function->walk([](OverwriteOp it) {
    it.replaceAllUsesWith(it.getValue());
    it.erase();
  });
  kernel.arguments.append(lowerChecksToFaults(*kernel.function, host));
  Value one = arith::ConstantIndexOp::create(host, loc, 1);
  Value threads =
      arith::ConstantIndexOp::create(host, loc, kernel.grid.threads);
  gpu::LaunchFuncOp::create(host, loc, addKernel(std::move(kernel.function)),
                            gpu::KernelDim3{kernel.grid.blocks, one, one},
                            gpu::KernelDim3{threads, one, one},
                            /*dynamicSharedMemorySize=*/nullptr,
                            kernel.arguments);
}

void GpuOutliner::launchScalar(OpBuilder &host, linalg::LinalgOp op) {
  if (!RowLoops::hasReductions(op)) {
    Kernel kernel(op, "scalar", GpuLoops(host, op).buildGrid());
    OpBuilder builder(kernel.copy);
    GpuLoops(builder, cast<linalg::LinalgOp>(kernel.copy)).build();
    kernel.copy->erase();
    return launch(host, std::move(kernel));
  }
  GpuRows rows(host, op, /*numLanes=*/1);
  CheckOp::create(host, op.getLoc(), rows.buildHasFewTasks(),
                  "on a GPU, an op reduces fewer than 2^31 rows", ValueRange());
  Kernel kernel(op, "scalar", rows.buildGrid());
  // One lane always fits.
  std::ignore = kernel.buildRows(/*lanes=*/1);
  launch(host, std::move(kernel));
}

/// Only the run shows whether the buffers are aligned, so the host chooses
/// between a kernel of vectors and a scalar one.
void GpuOutliner::outline(linalg::LinalgOp op) {
  // Only the host knows the rank. The lists that these read are all outside.
  op->walk([&](GroupOpInterface query) { query->moveBefore(op); });
  OpBuilder host(op);
  if (RowLoops::fits(op)) {
    unsigned lanes = GpuRows::chooseLanes(op);
    GpuRows rows(host, op, lanes);
    Kernel kernel(op, "vector", rows.buildGrid());
    if (FailureOr<Alignments> assumed = kernel.buildRows(lanes);
        succeeded(assumed)) {
      Value isAligned = rows.buildIsAligned(*assumed);
      auto choice =
          scf::IfOp::create(host, op.getLoc(),
                            arith::AndIOp::create(host, op.getLoc(), isAligned,
                                                  rows.buildHasFewTasks()),
                            /*withElseRegion=*/true);
      host.setInsertionPointToStart(choice.thenBlock());
      launch(host, std::move(kernel));
      host.setInsertionPointToStart(choice.elseBlock());
    }
  }
  launchScalar(host, op);
  op->erase();
}

void GpuOutliner::outline(scf::ForOp loop) {
  OpBuilder host(loop);
  Location loc = loop.getLoc();
  bool isShared = onlyRaisesMaxima(loop, dominance);
  Kernel kernel(loop, "scalar",
                isShared
                    ? GpuGrid::forThreads(host, loc, buildTripCount(host, loop))
                    : GpuGrid{arith::ConstantIndexOp::create(host, loc, 1), 1});
  if (isShared)
    shareAmongThreads(cast<scf::ForOp>(kernel.copy));
  launch(host, std::move(kernel));
  loop.erase();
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
