//===- MatchAttention.h - Products and a softmax as attention ---*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_RAISING_MATCHATTENTION_H
#define SEQPAR_LIB_TRANSFORMS_RAISING_MATCHATTENTION_H

#include "Scores.h"
#include "llvm/ADT/SetVector.h"

namespace seqpar {

/// `result` is `start + gate * (softmax(scores) * value)`, summed over `keys`.
struct AttentionMatch {
  Term result;
  Scores scores;
  Product value = {}, gate = {};
  /// Null for zero.
  Term start = {};

  /// Each axis of the result is in one of these. A key head is shared by the
  /// query heads of its `group`.
  Axes batch = {}, keyHeads = {}, group = {}, queries = {}, valueChannels = {};
  Axes keys = {};

  /// The ops from the first product on, which serve nothing but `result`.
  llvm::SetVector<mlir::Operation *> replaced = {};
};

/// Why something that looks like an attention is none.
struct Refusal {
  mlir::linalg::LinalgOp product;
  std::string reason;
  /// An op to point at, or null.
  mlir::Operation *cause = nullptr;
};

/// `maxHeadSize` is 0 if there is no limit.
std::optional<AttentionMatch>
matchAttention(TermReader &reader, mlir::Value tensor, int64_t maxHeadSize,
               llvm::function_ref<void(Refusal)> refuse);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_RAISING_MATCHATTENTION_H
