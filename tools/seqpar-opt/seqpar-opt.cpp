//===- seqpar-opt.cpp - mlir-opt, with our dialect and passes -------------===//

#include "SetUp.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "seqpar/Pipelines/Pipeline.h"
#include "seqpar/Target/ModuleFile.h"
#include "seqpar/Target/WholeFile.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Process.h"

using namespace mlir;

static llvm::Expected<bool> run(StringRef input, StringRef output,
                                DialectRegistry &registry) {
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  seqpar::ModuleFile module{llvm::MemoryBuffer::getMemBuffer(""), {}};
  if (!config.shouldShowDialects() && !config.shouldListPasses()) {
    if (input == "-" && llvm::sys::Process::StandardInIsUserInput())
      llvm::errs() << "seqpar-opt: reading standard input; Ctrl-D ends it\n";
    if (llvm::Error error = seqpar::readModuleFile(input).moveInto(module))
      return error;
  }
  // A failure must not cost the user an older output, which may be the input.
  std::string text;
  llvm::raw_string_ostream held(text);
  bool succeeded = MlirOptMain(output == "-" ? llvm::outs()
                                             : static_cast<raw_ostream &>(held),
                               std::move(module.source), registry, config)
                       .succeeded();
  if (succeeded && output != "-")
    if (std::string error = seqpar::writeWholeFile(output.str(), text);
        !error.empty())
      return llvm::createStringError(error);
  return succeeded;
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  registerAllPasses();
  seqpar::registerPasses();
  DialectRegistry registry;
  seqpar::registerAllDialects(registry);
  seqpar::setUpTool();
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv,
      "Runs seqpar's and MLIR's passes on a module.\n\nExample:\n"
      "  seqpar-opt forward.mlir --seqpar-expand-attention "
      "--seqpar-hoist-lengths\n",
      registry);
  bool succeeded = false;
  llvm::logAllUnhandledErrors(run(input, output, registry).moveInto(succeeded),
                              llvm::errs(), "seqpar-opt: error: ");
  return succeeded ? 0 : 1;
}
