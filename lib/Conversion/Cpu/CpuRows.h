//===- CpuRows.h - Rows of vectors on the CPU -------------------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_CPU_CPUROWS_H
#define SEQPAR_LIB_CONVERSION_CPU_CPUROWS_H

#include "Kernels/RowLoops.h"

namespace seqpar {

/// Threads share the rows, and each walks a row once for each reduction and
/// once for its results. After the first walk, the row is in the cache.
class CpuRows final : public RowLoops {
public:
  CpuRows(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
          unsigned numLanes)
      : RowLoops(builder, op, numLanes, /*areAccessesAligned=*/false) {}

  /// The number of rows, and the work in each.
  mlir::Value buildCount() { return countRows(); }
  mlir::Value buildCost();

  /// Builds rows [begin, end). Fails, maybe half-way, if the lanes do not fit.
  mlir::LogicalResult build(mlir::Value begin, mlir::Value end);

private:
  mlir::Value buildReduction(ReduceRowOp reduction) override {
    return combineLanes(reduction,
                        buildReductionLoop(reduction, getIndex(0), /*step=*/1));
  }
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_CPU_CPUROWS_H
