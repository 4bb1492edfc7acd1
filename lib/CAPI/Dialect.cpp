//===- Dialect.cpp - C API of the seqpar dialect --------------------------===//

#include "seqpar-c/Dialect.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/CAPI/Support.h"
#include "seqpar/Dialect/SeqparDialect.h"
#include "seqpar/Pipelines/Pipeline.h"

using namespace mlir;
using namespace seqpar;

/// `MLIR_DEFINE_CAPI_DIALECT_REGISTRATION` would leave out the interfaces.
MlirDialectHandle mlirGetDialectHandle__seqpar__() {
  static const MlirDialectRegistrationHooks hooks{
      [](MlirDialectRegistry registry) { registerDialect(*unwrap(registry)); },
      [](MlirContext context) {
        DialectRegistry registry;
        registerDialect(registry);
        unwrap(context)->appendDialectRegistry(registry);
        return wrap(unwrap(context)->getOrLoadDialect<SeqparDialect>());
      },
      [] { return wrap(StringRef(SeqparDialect::getDialectNamespace())); }};
  return {&hooks};
}

template <typename AttrT, typename... Parameters>
static MlirAttribute getChecked(Location location, Parameters... parameters) {
  location.getContext()->getOrLoadDialect<SeqparDialect>();
  return wrap(AttrT::getChecked([&] { return emitError(location); },
                                location.getContext(), parameters...));
}

bool mlirAttributeIsASeqparAxes(MlirAttribute attribute) {
  return isa<AxesAttr>(unwrap(attribute));
}

MlirAttribute mlirSeqparAxesAttrGetChecked(MlirLocation location,
                                           intptr_t numAxes,
                                           const MlirStringRef *names) {
  SmallVector<StringAttr> axes;
  for (MlirStringRef name : ArrayRef(names, numAxes))
    axes.push_back(
        StringAttr::get(unwrap(location).getContext(), unwrap(name)));
  return getChecked<AxesAttr>(unwrap(location), ArrayRef(axes));
}

intptr_t mlirSeqparAxesAttrGetNumAxes(MlirAttribute axes) {
  return cast<AxesAttr>(unwrap(axes)).getNames().size();
}

MlirStringRef mlirSeqparAxesAttrGetName(MlirAttribute axes, intptr_t position) {
  return wrap(cast<AxesAttr>(unwrap(axes)).getNames()[position].getValue());
}

bool mlirAttributeIsASeqparMesh(MlirAttribute attribute) {
  return isa<MeshAttr>(unwrap(attribute));
}

int64_t mlirSeqparMeshAttrGetUnboundSize() { return MeshAttr::unbound; }

MlirAttribute mlirSeqparMeshAttrGetChecked(MlirLocation location,
                                           MlirAttribute axes,
                                           const int64_t *sizes) {
  auto group = cast<AxesAttr>(unwrap(axes));
  return getChecked<MeshAttr>(unwrap(location), group,
                              ArrayRef(sizes, group.getNames().size()));
}

MlirAttribute mlirSeqparMeshAttrGetAxes(MlirAttribute mesh) {
  return wrap(cast<MeshAttr>(unwrap(mesh)).getAxes());
}

int64_t mlirSeqparMeshAttrGetSize(MlirAttribute mesh, intptr_t position) {
  return cast<MeshAttr>(unwrap(mesh)).getSizes()[position];
}

bool mlirTypeIsASeqparLengths(MlirType type) {
  return isa<LengthsType>(unwrap(type));
}

MlirType mlirSeqparLengthsTypeGet(MlirAttribute axes) {
  return wrap(LengthsType::get(cast<AxesAttr>(unwrap(axes))));
}

MlirAttribute mlirSeqparLengthsTypeGetAxes(MlirType lengths) {
  return wrap(cast<LengthsType>(unwrap(lengths)).getGroup());
}
