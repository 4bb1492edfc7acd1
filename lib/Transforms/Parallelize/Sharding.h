//===- Sharding.h - Which values of an entry are sharded --------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDING_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDING_H

#include "RowRules.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

/// Decides, in three steps, and changes no op:
///
/// 1. Forwards, from each attention over the sequence: an op that is given rows
///    keeps them if it can.
/// 2. The tail gives up as much of that as makes the gathers narrowest.
/// 3. Backwards: an op all of whose users want the same rows computes only
/// those.
///
/// Where a use differs from the definition, a split or a gather is due. So
/// every decision is right, and only the cost depends on them.
class Sharding {
public:
  Sharding(LengthAnalysis &lengths,
           llvm::ArrayRef<std::pair<mlir::Value, unsigned>> sequences);

  /// Has the rows of causal attentions split in the `balanced` order.
  void balance();
  bool isBalanced(LengthExpr segment) const {
    return balanced.contains(segment);
  }

  /// How `value` is produced, and how `use` needs it.
  Placement get(mlir::Value value) const { return produced.lookup(value); }
  Placement getWanted(mlir::OpOperand &use) const {
    return wanted.lookup(&use);
  }

  bool isSharded(mlir::Operation *op) const;
  bool isOverSequence(AttentionOp op) const {
    return overSequence.contains(op);
  }

  /// Whether `use` only reads a size, which needs no data.
  static bool readsSize(mlir::OpOperand &use);

  /// Whether the split for `use` must stay with it. It checks the length, so it
  /// may leave a branch, or a loop that may not run, only if that cannot fail.
  bool mustSplitInPlace(mlir::OpOperand &use) const;

  /// For a sharded slice, the segments of the larger tensor that come before
  /// it.
  size_t getSkippedSegments(mlir::Operation *slice) const {
    return skippedSegments.lookup(slice);
  }

  LengthExpr getLength(mlir::Value tensor, unsigned dim) const {
    return frame.getFacts(tensor)[dim];
  }
  LengthExpr sum(const Segments &segments) const;

private:
  /// What is known of a dimension, whether or not it is sharded.
  struct Origin {
    bool isSequence = false;
    /// Empty unless it was joined from several.
    Segments segments;
    /// Whether one of those only fills it up.
    bool isPadded = false;
  };

  struct OpPlacement {
    llvm::SmallVector<Placement> operands;
    llvm::SmallVector<Placement> results;
    size_t skippedSegments = 0;
  };

  bool isAnalysed(mlir::Block *block) const {
    return frame.conditions.contains(block);
  }
  bool dependsOnSequence(LengthExpr length);
  void inherit(mlir::Value from, int64_t fromDim, mlir::Value to, int64_t toDim,
               bool isSameLength);
  void traceFactor(mlir::Operation *op, const Factor &factor);
  void traceJoin(mlir::tensor::ConcatOp concat);
  void traceWindows(mlir::linalg::LinalgOp op);
  void traceOrigins(mlir::Operation *op);
  /// Returns how to shard `dim`, if its length is known on entry.
  Placement getNaturalRows(mlir::Value tensor, unsigned dim) const;

  bool isSequence(AttentionOp op, mlir::Value operand);
  std::optional<OpPlacement> placeAttention(AttentionOp op);
  std::optional<OpPlacement> placeFromOperand(mlir::OpOperand &operand,
                                              const Rows &rows);
  std::optional<OpPlacement> placeFromResult(mlir::OpResult result,
                                             const Rows &rows) const;
  /// `rows` are those of the larger tensor.
  std::optional<OpPlacement> placeSlice(mlir::OffsetSizeAndStrideOpInterface op,
                                        const Rows &rows) const;
  void apply(mlir::Operation *op, const std::optional<OpPlacement> &placement);

  void propagateForwards(mlir::Block &block);
  void propagateThroughLoop(mlir::scf::ForOp loop);
  void propagateThroughBranch(mlir::scf::IfOp branch);
  void propagateBackwards(mlir::Operation *op);

  const Frame &frame;
  LengthExprBuilder &exprs;
  llvm::DenseMap<LengthExpr, bool> sequenceLengths;
  llvm::DenseMap<std::pair<mlir::Value, unsigned>, Origin> origins;
  llvm::DenseMap<mlir::Value, Placement> produced;
  llvm::DenseMap<mlir::OpOperand *, Placement> wanted;
  llvm::DenseMap<mlir::Operation *, size_t> skippedSegments;
  llvm::DenseSet<LengthExpr> balanced;
  llvm::DenseSet<mlir::Operation *> overSequence;
};

/// Returns the sharded ops of `body` that are better run whole, after a gather
/// of narrower data. Among equal choices, the gathers come last.
llvm::SmallVector<mlir::Operation *>
findOpsPastTheGathers(mlir::Block &body, const Sharding &sharding);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_SHARDING_H
