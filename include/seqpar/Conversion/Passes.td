//===- Passes.td - Passes from buffers to runtime calls ----*- tablegen -*-===//

#ifndef SEQPAR_CONVERSION_PASSES_TD
#define SEQPAR_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerToRuntimePass : Pass<"seqpar-lower-to-runtime", "::mlir::ModuleOp"> {
  let summary = "Turn bufferized seqpar ops into calls of the runtime";
  let description = [{
    For compilers that lower the rest themselves. The mesh must be bound.
    Allocations, deallocations and copies of buffers go to the runtime too.

    Each function with a body gets the forward as its first argument and a
    status as its last result, and returns at the first call that fails. For
    that, the `scf` ops around such calls become branches. Each entry gets a
    wrapper of the type `SeqparEntry`, and the module gets its manifest.

    The result is in upstream dialects. It has unrealized casts, which cancel
    out once memrefs and indices are converted to LLVM in the default way.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect", "::seqpar::SeqparDialect"
  ];
}

def MatchMatmulPass : Pass<"seqpar-match-matmul", "::mlir::ModuleOp"> {
  let summary = "Internal: hand float contractions to the device's library";
  let dependentDialects = [
    "::mlir::memref::MemRefDialect", "::seqpar::SeqparDialect"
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
    "::seqpar::SeqparDialect"
  ];
}

def ExpandMathPass : Pass<"seqpar-expand-math", "::mlir::ModuleOp"> {
  let summary = "Internal: write math functions so that loops vectorise";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect"
  ];
}

#endif // SEQPAR_CONVERSION_PASSES_TD
