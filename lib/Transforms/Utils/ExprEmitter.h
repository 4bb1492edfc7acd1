//===- ExprEmitter.h - Code that computes a symbolic length -----*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_UTILS_EXPREMITTER_H
#define SEQPAR_LIB_TRANSFORMS_UTILS_EXPREMITTER_H

#include "mlir/IR/Builders.h"
#include "seqpar/Analysis/LengthExpr.h"

namespace seqpar {

/// Emits each expression once. The code never traps, so it may run although the
/// ops that it stands for would not.
class ExprEmitter {
public:
  /// Returns a value for an expression, or null to have it computed from its
  /// operands. Leaves and totals need a value.
  using Resolver = std::function<mlir::Value(mlir::OpBuilder &, LengthExpr)>;

  ExprEmitter(const mlir::OpBuilder &builder, mlir::Location loc,
              Resolver resolve)
      : builder(builder), loc(loc), resolve(std::move(resolve)) {}

  /// For the expressions of an entry's own values, where those are defined.
  ExprEmitter(const mlir::OpBuilder &builder, mlir::Location loc);

  mlir::Value emit(LengthExpr root);
  mlir::OpFoldResult emitOrFold(LengthExpr root);

  /// Its insertion point may only move forward within its block.
  mlir::OpBuilder &getBuilder() { return builder; }

private:
  mlir::Value compute(LengthExpr expr, llvm::ArrayRef<mlir::Value> operands);
  mlir::Value computeSum(LengthExpr sum, llvm::ArrayRef<mlir::Value> terms);
  mlir::Value computeShare(mlir::Value total, mlir::Value rank,
                           mlir::Value size);
  mlir::Value computeApply(LengthExpr apply,
                           llvm::ArrayRef<mlir::Value> operands);
  mlir::Value getIndex(int64_t value);

  mlir::OpBuilder builder;
  mlir::Location loc;
  Resolver resolve;
  llvm::DenseMap<LengthExpr, mlir::Value> values;
};

/// Reads fact number `slot` of `value`.
mlir::Value readFact(mlir::OpBuilder &builder, mlir::Value value,
                     unsigned slot);

/// Converts between a scalar and an `index` that holds its bits.
mlir::Value castBits(mlir::OpBuilder &builder, mlir::Value value,
                     mlir::Type type);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_UTILS_EXPREMITTER_H
