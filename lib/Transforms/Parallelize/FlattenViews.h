//===- FlattenViews.h - Rows in place of a view of frames and patches *- C++
//-*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_FLATTENVIEWS_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_FLATTENVIEWS_H

#include "Sharding.h"

namespace seqpar {

/// Where `sharding` would gather rows only for a view that cuts them into
/// several dimensions, and they are joined again later, has the ops in between
/// work on the rows as they are. Returns whether it changed `entry`.
bool flattenViews(mlir::func::FuncOp entry, const Sharding &sharding);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_FLATTENVIEWS_H
