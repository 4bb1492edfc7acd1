//===- GpuRows.h - Rows of vectors on a GPU ---------------------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_GPU_GPUROWS_H
#define SEQPAR_LIB_CONVERSION_GPU_GPUROWS_H

#include "GpuLoops.h"
#include "Kernels/RowLoops.h"

namespace seqpar {

/// Without reductions, each vector of each row is a task for one thread. With
/// them, a row is a task for a team: a part of a warp, a warp or a block.
class GpuRows final : public RowLoops {
public:
  /// The lanes with which the narrowest large operand fills an access.
  static unsigned chooseLanes(mlir::linalg::LinalgOp op);

  GpuRows(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
          unsigned numLanes);

  /// On the host.
  GpuGrid buildGrid();
  /// Whether the kernel can number its tasks.
  mlir::Value buildHasFewTasks();
  /// Whether the lanes divide all widths, and buffers are as the kernel
  /// assumes.
  mlir::Value buildIsAligned(const Alignments &alignments);

  /// In the kernel, with the `arguments` of the grid. Fails, maybe half-way, if
  /// a kernel with one lane would be better.
  mlir::FailureOr<Alignments> build(mlir::ValueRange arguments);

private:
  llvm::SmallVector<mlir::Value> getTaskSizes();
  mlir::Value countTasks();
  llvm::SmallVector<mlir::Value> splitTask(mlir::Value task,
                                           mlir::ValueRange reciprocals);
  void buildTeamTask(mlir::Value isActive);
  mlir::Value buildReduction(ReduceRowOp reduction) override;
  mlir::Value reduceOverTeam(ReduceRowOp reduction, mlir::Value partial);

  /// A vector that this thread takes. If the row has too few, it repeats the
  /// last.
  struct Turn {
    mlir::Value position;
    mlir::Value exists;
  };
  /// Returns nothing if there are too many for the registers.
  llvm::SmallVector<Turn> getTurns(mlir::Value numVectors);

  int64_t teamThreads = 1;
  int64_t blockThreads;
  /// The place of this thread in its team.
  mlir::Value member;
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_GPU_GPUROWS_H
