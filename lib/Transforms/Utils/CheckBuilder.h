//===- CheckBuilder.h - The run-time checks of one op -----------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_UTILS_CHECKBUILDER_H
#define SEQPAR_LIB_TRANSFORMS_UTILS_CHECKBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace seqpar {

/// Builds conditions, and the checks of them, before an op.
class CheckBuilder : public mlir::ImplicitLocOpBuilder {
public:
  explicit CheckBuilder(mlir::Operation *op);

  mlir::Value getIndex(int64_t value);
  mlir::Value getValue(mlir::OpFoldResult value);
  mlir::Value getDim(mlir::Value tensor, int64_t dim);
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, mlir::Value a,
                      mlir::Value b);

  /// Widens an index, so that sums and products of two cannot overflow.
  mlir::Value widen(mlir::Value index);

  /// `details` replace the `{}`s of `message`.
  void check(mlir::Value condition, const llvm::Twine &message,
             mlir::ValueRange details = {});

  /// `message` has a `{}` for each of the two values.
  void checkEqual(mlir::Value a, mlir::Value b, const llvm::Twine &message);

  /// As `check`, for a condition on `operand`. In the body of a linalg op, this
  /// guards the operand instead.
  void checkOperand(mlir::OpOperand &operand, mlir::Value condition,
                    const llvm::Twine &message, mlir::ValueRange details);
};

/// Names the arguments of the entry whose shapes or integer elements `values`
/// come from, as " (from 'x', 'y')". Empty if none is found nearby.
std::string describeOrigins(mlir::ValueRange values);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_UTILS_CHECKBUILDER_H
