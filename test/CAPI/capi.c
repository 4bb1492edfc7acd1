//===- capi.c - The compiler's C API, from C ------------------------------===//

// RUN: seqpar-capi-test %examples/block-loop.mlir 2>&1 | FileCheck %s

#include "seqpar-c/Dialect.h"
#include "seqpar-c/Passes.h"

#include <stdio.h>

static MlirStringRef text(const char *string) {
  return mlirStringRefCreateFromCString(string);
}

static void print(MlirStringRef piece, void *unused) {
  fwrite(piece.data, 1, piece.length, stderr);
}

static void testAttributes(void) {
  MlirContext context = mlirContextCreate();
  MlirDialectHandle handle = mlirGetDialectHandle__seqpar__();
  // CHECK: dialect seqpar
  fprintf(stderr, "dialect ");
  print(mlirDialectGetNamespace(mlirDialectHandleLoadDialect(handle, context)),
        NULL);

  MlirLocation location = mlirLocationUnknownGet(context);
  MlirStringRef names[] = {text("ring"), text("ulysses"), text("ring")};
  MlirAttribute axes = mlirSeqparAxesAttrGetChecked(location, 2, names);
  int64_t sizes[] = {mlirSeqparMeshAttrGetUnboundSize(), 4, 0};
  MlirAttribute mesh = mlirSeqparMeshAttrGetChecked(location, axes, sizes);
  MlirType lengths = mlirSeqparLengthsTypeGet(mlirSeqparMeshAttrGetAxes(mesh));
  // CHECK: #seqpar.mesh<ring = ?, ulysses = 4>
  mlirAttributeDump(mesh);
  // CHECK: !seqpar.lengths<ring, ulysses>
  mlirTypeDump(lengths);
  // CHECK: ulysses has size 4 and is one of 2
  print(mlirSeqparAxesAttrGetName(mlirSeqparLengthsTypeGetAxes(lengths), 1),
        NULL);
  fprintf(stderr, " has size %d and is one of %d\n",
          (int)mlirSeqparMeshAttrGetSize(mesh, 1),
          (int)mlirSeqparAxesAttrGetNumAxes(axes));
  // CHECK: kinds 1 0 1 0 1
  fprintf(stderr, "kinds %d %d %d %d %d\n", mlirAttributeIsASeqparAxes(axes),
          mlirAttributeIsASeqparAxes(mesh), mlirAttributeIsASeqparMesh(mesh),
          mlirAttributeIsASeqparMesh(axes), mlirTypeIsASeqparLengths(lengths));

  // CHECK: error: {{.*}}"ring"
  axes = mlirSeqparAxesAttrGetChecked(location, 3, names);
  // CHECK: error: the axis "ulysses" must have a size of at least 1
  mesh = mlirSeqparMeshAttrGetChecked(location, mlirSeqparMeshAttrGetAxes(mesh),
                                      sizes + 1);
  // CHECK: null 1 1
  fprintf(stderr, "null %d %d\n", mlirAttributeIsNull(axes),
          mlirAttributeIsNull(mesh));
  mlirContextDestroy(context);
}

static void run(MlirContext context, MlirPassManager manager,
                const char *path) {
  MlirModule module = mlirModuleCreateParseFromFile(context, text(path));
  MlirOperation op = mlirModuleGetOperation(module);
  if (mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, op)))
    mlirOperationDump(op);
  mlirModuleDestroy(module);
  mlirPassManagerDestroy(manager);
}

static void testPasses(const char *path) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirSeqparRegisterAllDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);

  MlirPassManager manager = mlirPassManagerCreate(context);
  mlirPassManagerAddOwnedPass(manager, mlirCreateSeqparParallelizePass());
  mlirPassManagerAddOwnedPass(manager, mlirCreateSeqparBindMeshPass());
  mlirPassManagerAddOwnedPass(manager, mlirCreateSeqparExpandAttentionPass());
  mlirPassManagerAddOwnedPass(manager, mlirCreateSeqparCheckCollectivesPass());
  mlirPassManagerAddOwnedPass(manager, mlirCreateSeqparHoistLengthsPass());
  // CHECK: #seqpar.mesh<ulysses = 1>
  // CHECK: seqpar.plan first
  run(context, manager, path);

  mlirRegisterSeqparPasses();
  mlirRegisterSeqparPasses();
  manager = mlirPassManagerCreate(context);
  MlirOpPassManager passes = mlirPassManagerGetAsOpPassManager(manager);
  mlirOpPassManagerAddPipeline(passes, text("seqpar-bind-mesh{sizes=5}"), print,
                               NULL);
  // CHECK: #seqpar.mesh<ulysses = 5>
  run(context, manager, path);

  manager = mlirPassManagerCreate(context);
  passes = mlirPassManagerGetAsOpPassManager(manager);
  // CHECK: no such option colour
  // CHECK: failed 1
  fprintf(stderr, "failed %d\n",
          mlirLogicalResultIsFailure(mlirSeqparBuildPipeline(
              passes, text("colour=red"), print, NULL)));
  mlirSeqparBuildPipeline(passes, text("device=cpu sizes=3"), print, NULL);
  // CHECK: llvm.call @seqparPlan
  run(context, manager, path);

  manager = mlirPassManagerCreate(context);
  mlirPassManagerAddOwnedPass(manager, mlirCreateSeqparLowerToRuntimePass());
  // CHECK: must be bufferized first
  run(context, manager, path);
  mlirContextDestroy(context);
}

int main(int argc, char **argv) {
  testAttributes();
  testPasses(argv[1]);
  return 0;
}
