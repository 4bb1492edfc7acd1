//===- MergedAttention.h - Whole queries and split keys ---------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_COLLECTIVES_MERGEDATTENTION_H
#define SEQPAR_RUNTIME_CORE_COLLECTIVES_MERGEDATTENTION_H

#include "core/instance/Forward.h"

namespace seqpar::runtime {

/// All of `group` have the same queries, and each some of the keys. Only their
/// partial results travel, and all get the same bits. No mask of `own` depends
/// on positions.
Status attendAndMerge(Forward &forward, const Group &group, Attention own);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_COLLECTIVES_MERGEDATTENTION_H
