//===- AssembleKernels.cpp - From NVVM to fat binaries --------------------===//

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "seqpar/Conversion/Passes.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

namespace seqpar {
#define GEN_PASS_DEF_ASSEMBLEKERNELSPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
namespace fs = llvm::sys::fs;

/// Returns the folder of the toolkit that the user has chosen, or else a usual
/// one.
static std::string findToolkit() {
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *folder = std::getenv(variable); folder && *folder)
      return folder;
  SmallString<128> assembler;
  if (llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName("ptxas");
      found && !fs::real_path(*found, assembler))
    return llvm::sys::path::parent_path(llvm::sys::path::parent_path(assembler))
        .str();
  return "/usr/local/cuda";
}

static LogicalResult assembleKernels(ModuleOp module) {
  if (module.getOps<gpu::GPUModuleOp>().empty())
    return success();
  std::string toolkit = findToolkit();
  // Without the last, math functions would be left unresolved.
  for (const char *part :
       {"bin/ptxas", "bin/fatbinary", "nvvm/libdevice/libdevice.10.bc"})
    if (!fs::exists(toolkit + "/" + part))
      return emitError(UnknownLoc::get(module.getContext()))
             << "compiling for 'cuda' needs the CUDA toolkit, but '" << toolkit
             << "' has no " << part
             << "; set CUDA_HOME, or unset it and pip install 'seqpar[cuda]'";

  Builder builder(module.getContext());
  SmallVector<Attribute> targets;
  for (const char *chip : {"sm_80", "sm_90"})
    targets.push_back(
        NVVM::NVVMTargetAttr::get(module.getContext(), /*optLevel=*/3,
                                  "nvptx64-nvidia-cuda", chip, "+ptx80"));
  for (auto kernels : module.getOps<gpu::GPUModuleOp>())
    kernels.setTargetsAttr(builder.getArrayAttr(targets));
  if (failed(gpu::transformGpuModulesToBinaries(
          module, /*handler=*/nullptr,
          gpu::TargetOptions(toolkit, {}, {}, {},
                             gpu::CompilationTarget::Fatbin))))
    return failure();

  // The properties say how long assembling took. Ranks that each compile the
  // module would then seem to have different programs.
  auto dropProperties = [](Attribute attr) -> Attribute {
    auto object = cast<gpu::ObjectAttr>(attr);
    return gpu::ObjectAttr::get(object.getTarget(), object.getFormat(),
                                object.getObject());
  };
  for (auto binary : module.getOps<gpu::BinaryOp>())
    binary.setObjectsAttr(builder.getArrayAttr(
        llvm::map_to_vector(binary.getObjects(), dropProperties)));
  return success();
}

namespace {
struct AssembleKernels
    : seqpar::impl::AssembleKernelsPassBase<AssembleKernels> {
  void runOnOperation() override {
    if (failed(assembleKernels(getOperation())))
      signalPassFailure();
  }
};
} // namespace
