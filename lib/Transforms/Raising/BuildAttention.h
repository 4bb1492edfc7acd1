//===- BuildAttention.h - The fused op for a match --------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_BUILDATTENTION_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_BUILDATTENTION_H

#include "MatchAttention.h"

namespace seqpar {

/// Returns a tensor that equals the result of `match`, and stands before it.
mlir::Value buildAttention(TermReader &reader, const AttentionMatch &match);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_BUILDATTENTION_H
