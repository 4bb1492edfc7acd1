//===- ShardRewriter.h - Carrying out a sharding ----------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDREWRITER_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDREWRITER_H

#include "Sharding.h"

namespace seqpar {

/// Gives the values of `entry` the shapes that `sharding` has decided, with
/// splits and gathers between them. Rows are split over `ring`, and then
/// `ulysses`.
void rewriteSharded(mlir::func::FuncOp entry, const Sharding &sharding,
                    AxesAttr ring, AxesAttr ulysses);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDREWRITER_H
