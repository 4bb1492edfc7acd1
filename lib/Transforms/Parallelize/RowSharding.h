//===- RowSharding.h - Splitting the rows of a sequence ---------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWSHARDING_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWSHARDING_H

#include "Sharding.h"

namespace seqpar {

/// Its seeds are the attentions. `sequences` are arguments, each with the
/// dimension that is marked.
class RowSharding final : public Sharding {
public:
  RowSharding(LengthAnalysis &lengths,
              llvm::ArrayRef<std::pair<mlir::Value, unsigned>> sequences);

  /// Has the rows of causal attentions split in the `balanced` order.
  void balance();

  bool isSeed(mlir::Operation *op) const override {
    return llvm::isa<AttentionOp>(op);
  }
  bool isOverSequence(AttentionOp op) const {
    return overSequence.contains(op);
  }
  /// Whether any dimension of `tensor` follows from the sequence.
  bool hasSequence(mlir::Value tensor) const;

private:
  bool dependsOnSequence(LengthExpr length) const;
  bool isSequence(AttentionOp op, mlir::Value operand);
  std::optional<OpPlacement> placeSeed(mlir::Operation *seed) override;

  mutable llvm::DenseMap<LengthExpr, bool> sequenceLengths;
  llvm::DenseSet<mlir::Operation *> overSequence;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_ROWSHARDING_H
