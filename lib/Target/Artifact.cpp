//===- Artifact.cpp - Writing what the runtime loads ----------------------===//

#include "seqpar/Target/Artifact.h"

#include "NativeCode.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "seqpar/Dialect/SeqparDialect.h"
#include "seqpar/Target/WholeFile.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace seqpar;

/// The host's code of a GPU's artifact runs on any machine.
static StringRef chooseCpuLevel(const PipelineOptions &options) {
  return options.device == Device::CPU ? getCpuLevel() : "";
}

static DictionaryAttr describeBuild(Builder builder,
                                    const PipelineOptions &options,
                                    llvm::MemoryBufferRef source) {
  NamedAttrList fields;
  fields.set("hoisted", builder.getBoolAttr(options.hoist));
  fields.set("packed", builder.getBoolAttr(options.pack));
  if (!options.sequence.empty())
    fields.set("sequence",
               builder.getStrArrayAttr(
                   llvm::to_vector_of<StringRef>(options.sequence)));
  if (StringRef name = llvm::sys::path::filename(source.getBufferIdentifier());
      llvm::json::isUTF8(name))
    fields.set("source_name", builder.getStringAttr(name));
  if (StringRef level = chooseCpuLevel(options); !level.empty())
    fields.set("cpu_features", builder.getStrArrayAttr(level));
  return fields.getDictionary(builder.getContext());
}

LogicalResult steps::lowerForArtifact(ModuleOp module,
                                      const PipelineOptions &options,
                                      llvm::MemoryBufferRef source) {
  MLIRContext *context = module.getContext();
  context->loadDialect<SeqparDialect>();
  module->setAttr(SeqparDialect::buildAttrName,
                  describeBuild(Builder(context), options, source));
  PassManager manager(context);
  buildPipeline(manager, options);
  return manager.run(module);
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
steps::linkArtifact(ModuleOp lowered, const PipelineOptions &options,
                    llvm::MemoryBufferRef source) {
  registerBuiltinDialectTranslation(*lowered.getContext());
  registerLLVMDialectTranslation(*lowered.getContext());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(
      lowered, context, "seqpar", /*disableVerification=*/false);
  if (!translated)
    return llvm::createStringError("the module has no form in LLVM IR");
  return buildSharedObject(*translated, chooseCpuLevel(options),
                           source.getBuffer());
}

LogicalResult seqpar::writeArtifact(ModuleOp module,
                                    const PipelineOptions &options,
                                    StringRef path) {
  if (module.lookupSymbol(manifestSymbol))
    return emitError(module.getLoc(),
                     "the module is already lowered; an artifact is written "
                     "from one that the pipeline has not run on");
  DialectRegistry registry;
  seqpar::registerAllDialects(registry);
  module.getContext()->appendDialectRegistry(registry);
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (failed(verify(module)) || failed(writeBytecodeToFile(module, stream)))
    return failure();

  llvm::MemoryBufferRef source(bytecode, "module.mlirbc");
  OwningOpRef<ModuleOp> copy = module.clone();
  if (failed(steps::lowerForArtifact(*copy, options, source)))
    return failure();
  auto artifact = steps::linkArtifact(*copy, options, source);
  std::string error = artifact
                          ? writeWholeFile(path.str(), (*artifact)->getBuffer())
                          : llvm::toString(artifact.takeError());
  if (error.empty())
    return success();
  return emitError(module.getLoc(), error);
}
