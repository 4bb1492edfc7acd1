//===- BindMesh.cpp - Give each axis of the mesh a size -------------------===//

#include "Degrees.h"
#include "seqpar/Dialect/SeqparDialect.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_BINDMESHPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

static LogicalResult bindMesh(ModuleOp module, ArrayRef<int64_t> given) {
  auto emitError = [&] { return mlir::emitError(module.getLoc()); };
  MeshAttr mesh = MeshAttr::lookup(module);
  SmallVector<int64_t> sizes(mesh.getSizes());
  if (given.size() > sizes.size())
    return emitError() << "got " << given.size() << " sizes for the "
                       << sizes.size() << " axes of " << mesh;
  if (sizes.empty())
    return success();

  for (auto [name, size, wanted] :
       llvm::zip(mesh.getAxes().getNames(), sizes, given)) {
    if (wanted < 1)
      return emitError() << "the axis " << name
                         << " must have a size of at least 1, but was given "
                         << wanted;
    if (size != MeshAttr::unbound && size != wanted)
      return emitError() << "the axis " << name << " has the size " << size
                         << " in the module, but was given " << wanted;
    size = wanted;
  }
  llvm::replace(sizes, MeshAttr::unbound, int64_t{1});
  auto bound = MeshAttr::getChecked(emitError, module.getContext(),
                                    mesh.getAxes(), ArrayRef(sizes));
  if (!bound)
    return failure();
  module->setDiscardableAttr(SeqparDialect::meshAttrName, bound);
  return checkDegrees(module, mesh);
}

namespace {
struct BindMesh : seqpar::impl::BindMeshPassBase<BindMesh> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(bindMesh(getOperation(), sizes)))
      signalPassFailure();
  }
};
} // namespace
