//===- Pipeline.cpp - From a tensor program to the LLVM dialect -----------===//

#include "seqpar/Pipelines/Pipeline.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "seqpar/Conversion/Passes.h"
#include "seqpar/Transforms/Passes.h"

using namespace mlir;
using namespace seqpar;

static void addCleanup(OpPassManager &manager) {
  manager.addPass(createSimplifyPass());
  manager.addPass(createCSEPass());
}

static void addTensorPasses(OpPassManager &manager) {
  // Inlining lets ops fuse, and work in place, across calls.
  manager.addPass(createInlineCallsPass());
  manager.addPass(createSymbolDCEPass());
  manager.addPass(createVerifyCompilablePass());
  manager.addPass(createExpandToLinalgPass());
  manager.addPass(createInsertChecksPass());
  manager.addPass(createSplitParametersPass());
  addCleanup(manager);
  // Before fusion takes a product's rounding away, and again for the products
  // that fusion has made.
  manager.addPass(createMatchMatmulPass());
  manager.addPass(createFuseElementwisePass());
  manager.addPass(createMatchMatmulPass());
  addCleanup(manager);
  manager.addPass(createFuseRowsPass());
  addCleanup(manager);
}

static void addBufferization(OpPassManager &manager, bool packs) {
  if (packs)
    manager.addPass(createGroupExchangesPass());
  manager.addPass(createChooseDestinationsPass());
  manager.addPass(createProtectArgumentsPass());
  manager.addPass(createCutAliasChainsPass());
  bufferization::OneShotBufferizePassOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.allowReturnAllocsFromLoops = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  manager.addPass(bufferization::createOneShotBufferizePass(options));
  addCleanup(manager);
  if (packs)
    manager.addPass(createPackExchangesPass());
  bufferization::buildBufferDeallocationPipeline(manager);
  manager.addPass(createConvertBufferizationToMemRefPass());
  manager.addNestedPass<func::FuncOp>(
      bufferization::createOptimizeAllocationLivenessPass());
}

/// Leaves only arithmetic that `device` has. A CPU computes bf16 in f32.
static void addScalarExpansion(OpPassManager &manager, Device device) {
  manager.addPass(math::createMathExtendToSupportedTypes());
  if (device == Device::CPU)
    manager.addPass(
        arith::createArithEmulateUnsupportedFloats({{"bf16"}, "f32"}));
  manager.addPass(createExpandMathPass({device}));
}

static void addLoweringToBranches(OpPassManager &manager, Device device) {
  manager.addPass(memref::createExpandOpsPass());
  manager.addPass(memref::createExpandStridedMetadataPass());
  manager.addPass(createLowerAffinePass());
  arith::ArithExpandOpsPassOptions expansion;
  expansion.includeBf16 = device == Device::CPU;
  manager.addPass(arith::createArithExpandOpsPass(expansion));
  manager.addPass(createSCFToControlFlowPass());
}

static void addCpuKernels(OpPassManager &manager) {
  manager.addPass(createOutlineKernelsPass());
  addScalarExpansion(manager, Device::CPU);
  manager.addPass(createConvertMathToFuncs());
}

static void addGpuKernels(OpPassManager &manager) {
  manager.addPass(memref::createExpandOpsPass());
  manager.addPass(createForwardStoresPass());
  // Early, so that the functions which this adds move along with their kernels.
  manager.addPass(createConvertMathToFuncs());
  manager.addPass(createOutlineGpuKernelsPass());
  OpPassManager &kernels = manager.nest<gpu::GPUModuleOp>();
  addScalarExpansion(kernels, Device::CUDA);
  addLoweringToBranches(kernels, Device::CUDA);
  kernels.addPass(createConvertGpuOpsToNVVMOps());
  // For what libdevice has no function for.
  kernels.addPass(createConvertMathToLLVMPass());
  kernels.addPass(createReconcileUnrealizedCastsPass());
  manager.addPass(createAssembleKernelsPass());
  addScalarExpansion(manager, Device::CPU);
}

static void addLLVMConversion(OpPassManager &manager) {
  addLoweringToBranches(manager, Device::CPU);
  manager.addPass(createConvertMathToLLVMPass());
  manager.addPass(createConvertMathToLibmPass());
  manager.addPass(createConvertVectorToLLVMPass());
  manager.addPass(createFinalizeMemRefToLLVMConversionPass());
  manager.addPass(createConvertFuncToLLVMPass());
  manager.addPass(createArithToLLVMConversionPass());
  manager.addPass(createConvertIndexToLLVMPass());
  manager.addPass(createConvertControlFlowToLLVMPass());
  manager.addPass(createUBToLLVMConversionPass());
  manager.addPass(createReconcileUnrealizedCastsPass());
}

void steps::buildLoweringToBuffers(OpPassManager &manager,
                                   const PipelineOptions &options) {
  auto sizes = llvm::to_vector(options.sizes);
  auto mesh = llvm::to_vector_of<std::string>(options.mesh);
  manager.addPass(createCheckLimitsPass());
  manager.addPass(createConvertShardPass());
  manager.addPass(createExpandScalarOpsPass());
  manager.addPass(createLiftControlFlowToSCFPass());
  constexpr int64_t maxHeadSizeOnGpu = 256;
  manager.addPass(createRaiseAttentionPass(
      {options.device == Device::CUDA ? maxHeadSizeOnGpu : 0}));
  manager.addPass(createRecognizeMasksPass());
  manager.addPass(createParallelizePass(
      {sizes, mesh, llvm::to_vector_of<std::string>(options.sequence)}));
  manager.addPass(createBindMeshPass({sizes, mesh}));
  // Before the expansion, so that an attention is refused once, by its own
  // name.
  manager.addPass(createCheckCollectivesPass());
  manager.addPass(createExpandAttentionPass());
  if (options.hoist)
    manager.addPass(createHoistLengthsPass());
  addTensorPasses(manager);
  addBufferization(manager, options.hoist && options.pack);
}

void seqpar::buildPipeline(OpPassManager &manager,
                           const PipelineOptions &options) {
  steps::buildLoweringToBuffers(manager, options);
  manager.addPass(createCollapseLoopsPass());
  // Again, for what bufferization has made.
  manager.addPass(createExpandScalarOpsPass());
  // A kernel that works in place must see one view of its buffer, not two.
  manager.addPass(createCSEPass());
  if (options.device == Device::CUDA)
    addGpuKernels(manager);
  else
    addCpuKernels(manager);
  manager.addPass(createLowerToRuntimePass({options.device}));
  addLLVMConversion(manager);
}
