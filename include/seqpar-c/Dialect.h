//===- Dialect.h - C API of the seqpar dialect --------------------*- C -*-===//

#ifndef SEQPAR_C_DIALECT_H
#define SEQPAR_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The handle also attaches the external interfaces that the passes need.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Seqpar, seqpar);

//===----------------------------------------------------------------------===//
// #seqpar.axes
//===----------------------------------------------------------------------===//

MLIR_CAPI_EXPORTED bool mlirAttributeIsASeqparAxes(MlirAttribute attribute);

/// Reports invalid names at `location`, and then returns null.
MLIR_CAPI_EXPORTED MlirAttribute mlirSeqparAxesAttrGetChecked(
    MlirLocation location, intptr_t numAxes, const MlirStringRef *names);

MLIR_CAPI_EXPORTED intptr_t mlirSeqparAxesAttrGetNumAxes(MlirAttribute axes);
MLIR_CAPI_EXPORTED MlirStringRef mlirSeqparAxesAttrGetName(MlirAttribute axes,
                                                           intptr_t position);

//===----------------------------------------------------------------------===//
// #seqpar.mesh
//===----------------------------------------------------------------------===//

MLIR_CAPI_EXPORTED bool mlirAttributeIsASeqparMesh(MlirAttribute attribute);

/// The size of an axis that is written `?`.
MLIR_CAPI_EXPORTED int64_t mlirSeqparMeshAttrGetUnboundSize(void);

/// Takes a size for each of `axes`. Reports invalid ones at `location`, and
/// then returns null.
MLIR_CAPI_EXPORTED MlirAttribute mlirSeqparMeshAttrGetChecked(
    MlirLocation location, MlirAttribute axes, const int64_t *sizes);

MLIR_CAPI_EXPORTED MlirAttribute mlirSeqparMeshAttrGetAxes(MlirAttribute mesh);
MLIR_CAPI_EXPORTED int64_t mlirSeqparMeshAttrGetSize(MlirAttribute mesh,
                                                     intptr_t position);

//===----------------------------------------------------------------------===//
// !seqpar.lengths
//===----------------------------------------------------------------------===//

MLIR_CAPI_EXPORTED bool mlirTypeIsASeqparLengths(MlirType type);
MLIR_CAPI_EXPORTED MlirType mlirSeqparLengthsTypeGet(MlirAttribute axes);
MLIR_CAPI_EXPORTED MlirAttribute mlirSeqparLengthsTypeGetAxes(MlirType lengths);

#ifdef __cplusplus
}
#endif

#endif // SEQPAR_C_DIALECT_H
