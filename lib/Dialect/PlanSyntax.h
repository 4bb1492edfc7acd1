//===- PlanSyntax.h - The custom directives of seqpar.plan ------*- C++ -*-===//

#ifndef SEQPAR_LIB_DIALECT_PLANSYNTAX_H
#define SEQPAR_LIB_DIALECT_PLANSYNTAX_H

#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {

using UnresolvedOperands =
    llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand>;

mlir::ParseResult parsePlanLengths(mlir::OpAsmParser &parser,
                                   UnresolvedOperands &lengths,
                                   llvm::SmallVectorImpl<mlir::Type> &types);

void printPlanLengths(mlir::OpAsmPrinter &printer, PlanOp plan,
                      mlir::OperandRange, mlir::TypeRange);

mlir::ParseResult parsePlanAgreements(
    mlir::OpAsmParser &parser, UnresolvedOperands &values,
    llvm::SmallVectorImpl<mlir::Type> &types, UnresolvedOperands &conditions,
    mlir::ArrayAttr &groups, mlir::ArrayAttr &labels,
    mlir::DenseBoolArrayAttr &isConditional, mlir::DenseBoolArrayAttr &isEven);

void printPlanAgreements(mlir::OpAsmPrinter &printer, PlanOp plan,
                         mlir::OperandRange, mlir::TypeRange,
                         mlir::OperandRange, mlir::ArrayAttr, mlir::ArrayAttr,
                         mlir::DenseBoolArrayAttr, mlir::DenseBoolArrayAttr);

} // namespace seqpar

#endif // SEQPAR_LIB_DIALECT_PLANSYNTAX_H
