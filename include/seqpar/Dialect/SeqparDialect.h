//===- SeqparDialect.h - The dialect, its attributes and type ---*- C++ -*-===//

#ifndef SEQPAR_DIALECT_SEQPARDIALECT_H
#define SEQPAR_DIALECT_SEQPARDIALECT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "seqpar/Dialect/SeqparDialect.h.inc"
#include "seqpar/Dialect/SeqparEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "seqpar/Dialect/SeqparAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "seqpar/Dialect/SeqparTypes.h.inc"

namespace mlir {
class FunctionOpInterface;
} // namespace mlir

namespace seqpar {

/// Fails unless all axes of `group` are in the mesh around `op`.
llvm::LogicalResult verifyGroup(mlir::Operation *op, AxesAttr group);

/// Returns the alignment of the module around `op`, if that is in even mode.
std::optional<int64_t> getAlignment(mlir::Operation *op);

/// The names under which an entry's arguments and results stand in files.
std::string getArgumentName(mlir::FunctionOpInterface entry, unsigned index);
std::string getResultName(mlir::FunctionOpInterface entry, unsigned index);

/// Returns the group whose ranks pass the same value for an argument, or null.
AxesAttr getReplication(mlir::FunctionOpInterface entry, unsigned index);

/// Describes `location` for run-time errors, as "a.mlir:3:8, called from
/// a.mlir:9:2". Folders are left out, so a program is the same wherever it is.
std::string describeLocation(mlir::Location location);

} // namespace seqpar

#endif // SEQPAR_DIALECT_SEQPARDIALECT_H
