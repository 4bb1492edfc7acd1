//===- ShardingRemarks.h - Why rows are not sharded -------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDINGREMARKS_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDINGREMARKS_H

#include "Sharding.h"

namespace seqpar {

/// Emits a remark for each attention over the sequence that stays whole, and
/// for each gather before an attention or in a loop.
void remarkOnSharding(mlir::func::FuncOp entry, const Sharding &sharding);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDINGREMARKS_H
