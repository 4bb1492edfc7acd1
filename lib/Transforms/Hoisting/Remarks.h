//===- Remarks.h - What hoisting tells the user -----------------*- C++ -*-===//

#ifndef SEQPAR_LIB_TRANSFORMS_HOISTING_REMARKS_H
#define SEQPAR_LIB_TRANSFORMS_HOISTING_REMARKS_H

#include "mlir/IR/Location.h"

namespace seqpar {

/// Lists the gathers that a plan replaced, if remarks were asked for.
void remarkOnReplaced(mlir::Location plan,
                      llvm::ArrayRef<mlir::Location> gathers);

/// Explains a collective beyond the first plan. It costs time in every forward,
/// so this is shown even if remarks were not asked for.
void remarkOnMissed(mlir::Location loc, const llvm::Twine &message);

} // namespace seqpar

#endif // SEQPAR_LIB_TRANSFORMS_HOISTING_REMARKS_H
