//===- Passes.td - Passes from buffers to runtime calls ----*- tablegen -*-===//

#ifndef SEQPAR_CONVERSION_PASSES_TD
#define SEQPAR_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerToRuntimePass : Pass<"seqpar-lower-to-runtime", "::mlir::ModuleOp"> {
  let summary = "Turn bufferized seqpar ops into calls of the runtime";
  let description = [{
    For compilers that lower the rest of a program themselves. The mesh must be
    bound, and the module *bufferized*: on memrefs, not on tensors.

    - Our ops become calls of the runtime's C functions. So do allocations,
      deallocations and copies of buffers.
    - Each function with a body gets a pointer to the running forward as its first
      argument, and a status as its last result.
    - A function returns at the first call that fails. For that, the `scf` ops
      around such calls become branches.
    - Each entry gets a wrapper of the type `SeqparEntry`, which the runtime calls.
    - The module gets its *manifest*, a description in JSON of its mesh and entries.

    The result is in MLIR's own dialects. It has unrealized casts, which cancel
    out once memrefs and indices are converted to LLVM in the default way.

    For `cuda`, all buffers are in the GPU's memory. Loads and stores of their
    elements go to the runtime too, and so does `gpu.launch_func`, whose kernels
    must be in one `gpu.binary` of fat binaries.
  }];
  let options = [
    Option<"device", "device", "::seqpar::Device", "::seqpar::Device::CPU",
           "Where the program runs", "::seqpar::getDeviceNames()">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect", "::seqpar::SeqparDialect"
  ];
}

def PackExchangesPass : Pass<"seqpar-pack-exchanges", "::mlir::ModuleOp"> {
  let summary = "Internal: give neighbouring exchanges one message";
  let description = [{
    That joins the all-to-alls of query, key and value, and gathers of the same
    rows. Buffers that only an attention uses become views of the message, and
    kernels write into it if the heads split evenly. Run it between bufferization
    and deallocation.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::seqpar::SeqparDialect"
  ];
}

def CollapseLoopsPass : Pass<"seqpar-collapse-loops", "::mlir::ModuleOp"> {
  let summary = "Internal: merge linalg loops that walk contiguous memory";
  let dependentDialects = ["::mlir::memref::MemRefDialect"];
}

def OutlineKernelsPass : Pass<"seqpar-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Internal: turn linalg ops into threaded CPU kernels";
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect", "::seqpar::SeqparDialect"
  ];
}

def OutlineGpuKernelsPass
    : Pass<"seqpar-outline-gpu-kernels", "::mlir::ModuleOp"> {
  let summary = "Internal: turn linalg ops and loops over elements into GPU kernels";
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
    "::seqpar::SeqparDialect"
  ];
}

def ForwardStoresPass : Pass<"seqpar-forward-stores", "::mlir::ModuleOp"> {
  let summary = "Internal: keep scalars from passing through a buffer";
  let description = [{
    The sizes of a reshape do, and on a GPU each load would be a wait.
  }];
}

def AssembleKernelsPass : Pass<"seqpar-assemble-kernels", "::mlir::ModuleOp"> {
  let summary = "Internal: compile NVVM kernels with the CUDA toolkit";
  let dependentDialects = [
    "::mlir::gpu::GPUDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect"
  ];
}

def ExpandMathPass : Pass<"seqpar-expand-math"> {
  let summary = "Internal: write math functions so that loops vectorise";
  let options = [
    Option<"device", "device", "::seqpar::Device", "::seqpar::Device::CPU",
           "Where the code runs", "::seqpar::getDeviceNames()">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif // SEQPAR_CONVERSION_PASSES_TD
