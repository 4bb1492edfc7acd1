//===- Exchanges.h - Which exchanges can share a message --------*- C++ -*-===//

#ifndef SEQPAR_ANALYSIS_EXCHANGES_H
#define SEQPAR_ANALYSIS_EXCHANGES_H

#include "seqpar/Dialect/SeqparDialect.h"

namespace seqpar {

/// An all-to-all or an all-gather, on tensors or on buffers.
struct Exchange {
  static std::optional<Exchange> match(mlir::Operation *op);

  /// The most that one packed exchange holds.
  static constexpr size_t maxParts = 8;

  bool canShareMessageWith(const Exchange &other) const;

  mlir::Operation *op;
  AxesAttr group;
  /// An all-gather has none.
  mlir::Value splitLengths;
  uint64_t splitDim;
  mlir::Value concatLengths;
  uint64_t concatDim;
  bool isKeyHeads;
};

} // namespace seqpar

#endif // SEQPAR_ANALYSIS_EXCHANGES_H
