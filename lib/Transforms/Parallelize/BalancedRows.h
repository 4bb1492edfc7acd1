//===- BalancedRows.h - The order of rows that evens out a causal ring *- C++
//-*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_PARALLELIZE_BALANCEDROWS_H
#define SEQPAR_LIB_TRANSFORMS_PARALLELIZE_BALANCEDROWS_H

#include "mlir/IR/Builders.h"
#include "seqpar/Dialect/SeqparDialect.h"

namespace seqpar {

/// Builds the `balanced` order of `seqpar.parallel_attention`, for rows that
/// `split_lengths` shares out over `<ring, ulysses>`.
class BalancedRows {
public:
  /// `total` is the number of rows, of which this rank has `share` from
  /// `offset` on in that order.
  BalancedRows(mlir::ImplicitLocOpBuilder &builder, AxesAttr ring,
               AxesAttr ulysses, mlir::Value total, mlir::Value offset,
               mlir::Value share);

  /// Where this rank's `row` is in the sequence.
  mlir::Value getPosition(mlir::ImplicitLocOpBuilder &builder,
                          mlir::Value row) const;

  /// Returns this rank's rows of `whole`.
  mlir::Value takeShard(mlir::ImplicitLocOpBuilder &builder, mlir::Value whole,
                        unsigned dim) const;

  /// Returns all ranks' rows in the order of the sequence.
  mlir::Value restoreOrder(mlir::ImplicitLocOpBuilder &builder,
                           mlir::Value gathered, unsigned dim) const;

private:
  /// The rows of the members of the ring before `member`.
  mlir::Value countRowsBefore(mlir::ImplicitLocOpBuilder &builder,
                              mlir::Value member) const;
  /// The position of the first row that `member` has from the back.
  mlir::Value findBack(mlir::ImplicitLocOpBuilder &builder,
                       mlir::Value member) const;

  mlir::Value total, share, members, ranksOfMember;
  /// Every rank has `least` rows, and the first `longer` ranks one more.
  mlir::Value least, longer;
  /// The rows that each member has from the front.
  mlir::Value front;
  /// This rank's rows from the front, and the positions of its two runs.
  mlir::Value ownFront, frontPosition, backPosition;
};

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_PARALLELIZE_BALANCEDROWS_H
