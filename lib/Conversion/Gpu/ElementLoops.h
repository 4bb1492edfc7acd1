//===- ElementLoops.h - Loops over elements, as GPU kernels -----*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_GPU_ELEMENTLOOPS_H
#define SEQPAR_LIB_CONVERSION_GPU_ELEMENTLOOPS_H

#include "GpuLoops.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"

namespace seqpar {

/// Whether `loop` only reads, computes and writes single elements, and gives
/// the host no result. On the host, each of its loads would be a wait.
bool isElementLoop(mlir::scf::ForOp loop);

/// Whether the only write of `loop` raises an integer to a maximum. The order
/// of its trips then does not matter. A scatter inverts its indices so.
bool onlyRaisesMaxima(mlir::scf::ForOp loop, mlir::DominanceInfo &dominance);

mlir::Value buildTripCount(mlir::OpBuilder &builder, mlir::scf::ForOp loop);

/// Replaces such a loop in a kernel with one that the threads share.
void shareAmongThreads(mlir::scf::ForOp loop);

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_GPU_ELEMENTLOOPS_H
