//===- Division.h - When integer division traps -----------------*- C++ -*-===//

#ifndef SEQPAR_ANALYSIS_DIVISION_H
#define SEQPAR_ANALYSIS_DIVISION_H

#include "mlir/IR/Builders.h"

namespace seqpar {

/// Whether `op` is an integer quotient or remainder of `arith` or `index`.
bool isIntegerDivision(mlir::Operation *op);

/// Builds the condition that the scalar `division` is defined on its operands.
mlir::Value buildIsDefined(mlir::OpBuilder &builder, mlir::Operation *division);

} // namespace seqpar

#endif // SEQPAR_ANALYSIS_DIVISION_H
