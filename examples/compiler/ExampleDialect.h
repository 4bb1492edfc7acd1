//===- ExampleDialect.h - A dialect that knows no seqpar --------*- C++ -*-===//

#ifndef EXAMPLE_EXAMPLEDIALECT_H
#define EXAMPLE_EXAMPLEDIALECT_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/Pass.h"

namespace example {

class ExampleDialect : public mlir::Dialect {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExampleDialect)

  explicit ExampleDialect(mlir::MLIRContext *context);
  static llvm::StringRef getDialectNamespace() { return "example"; }
};

/// Scales each vector along the last dimension to a length of 1.
class NormalizeOp
    : public mlir::Op<
          NormalizeOp, mlir::OpTrait::OneOperand, mlir::OpTrait::OneResult,
          mlir::OpTrait::OneTypedResult<mlir::RankedTensorType>::Impl,
          mlir::OpTrait::SameOperandsAndResultType,
          mlir::MemoryEffectOpInterface::Trait> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NormalizeOp)

  using Op::Op;
  static llvm::StringRef getOperationName() { return "example.normalize"; }
  static llvm::ArrayRef<llvm::StringRef> getAttributeNames() { return {}; }
  void
  getEffects(llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &) {}
  llvm::LogicalResult verify();
};

/// Replaces the dialect's ops with linalg.
std::unique_ptr<mlir::Pass> createLowerToLinalgPass();

} // namespace example

#endif // EXAMPLE_EXAMPLEDIALECT_H
