//===- GpuLoops.h - The loops of a linalg op on a GPU -----------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_GPU_GPULOOPS_H
#define SEQPAR_LIB_CONVERSION_GPU_GPULOOPS_H

#include "Kernels/LinalgLoops.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace seqpar {

constexpr int64_t warpThreads = 32;
/// The threads of a block, unless it has a row of its own.
constexpr int64_t flatThreads = 256;

/// How a kernel's work is shared out.
struct GpuGrid {
  /// One thread for each of `count` tasks, as far as there are blocks.
  static GpuGrid forThreads(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::Value count);

  mlir::Value blocks;
  int64_t threads;
  /// What else the host has worked out for the kernel.
  llvm::SmallVector<mlir::Value> arguments = {};
};

/// Builds a loop in which the threads of `GpuGrid::forThreads` share [0,
/// count), and returns its variable. The builder is left inside.
mlir::Value buildThreadLoop(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::Value count);

/// For any op, with an element at a time.
///
/// The loops whose iterations are independent make up the tasks. A task is for
/// a whole block if it reduces a row, and otherwise for one thread.
/// Neighbouring threads then touch neighbouring elements either way.
class GpuLoops : LinalgLoops {
public:
  GpuLoops(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op);

  /// On the host.
  GpuGrid buildGrid();
  /// In the kernel.
  void build();

private:
  /// How the body folds an element into one output.
  struct Combiner {
    mlir::Operation *op;
    mlir::gpu::AllReduceOperation kind;
    mlir::TypedAttr neutral;
  };

  bool findCombiners();
  bool areOutputsFixedInTask();
  void buildThreadTask();
  void buildBlockTasks();
  mlir::Value reduceOverBlock(mlir::Value partial, const Combiner &combiner);

  /// Folds iterations `first`, `first + step` and so on of the serial loops.
  mlir::ValueRange buildFold(mlir::Value first, mlir::Value step,
                             mlir::ValueRange initial);

  llvm::SmallVector<unsigned> parallel;
  llvm::SmallVector<unsigned> serial;
  llvm::SmallVector<Combiner> combiners;
  /// Zero unless a task is for a block.
  int64_t blockThreads = 0;
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_GPU_GPULOOPS_H
