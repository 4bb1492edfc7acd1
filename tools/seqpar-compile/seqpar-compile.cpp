//===- seqpar-compile.cpp - Compile a module into an artifact -------------===//

#include "EstimateOptions.h"
#include "Progress.h"
#include "SetUp.h"
#include "mlir/Parser/Parser.h"
#include "seqpar/Dialect/SeqparDialect.h"
#include "seqpar/Pipelines/Pipeline.h"
#include "seqpar/Target/Artifact.h"
#include "seqpar/Target/ModuleFile.h"
#include "seqpar/Target/WholeFile.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace seqpar;
namespace cl = llvm::cl;

namespace {
struct Options {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> module{cl::Positional, cl::Required,
                              cl::desc("MODULE|ARTIFACT"), cl::cat(category)};
  cl::opt<std::string> artifact{"o", cl::Required, cl::value_desc("ARTIFACT"),
                                cl::desc("The shared object to write"),
                                cl::cat(category)};
  cl::list<std::string> mesh{
      "mesh", cl::CommaSeparated, cl::value_desc("auto|AXIS=SIZE,..."),
      cl::desc("Sizes of the mesh's axes; 1 by default"), cl::cat(category)};
  SequenceOption sequence{category};
  cl::opt<std::string> device{"device", cl::init("cpu"),
                              cl::desc("Where the program runs: cpu or cuda"),
                              cl::cat(category)};
  cl::opt<bool> noHoist{
      "no-hoist", cl::desc("Leave out the plan and its checks, for comparison"),
      cl::cat(category)};
  cl::opt<bool> noPack{
      "no-pack", cl::desc("Give each exchange its own message, for comparison"),
      cl::cat(category)};
  cl::OptionCategory ofAuto{"For --mesh auto, as in seqpar-estimate"};
  EstimateOptions estimate{ofAuto};
};
} // namespace

static LogicalResult reportError(const Twine &message) {
  llvm::errs() << "seqpar-compile: error: " << message << '\n';
  return failure();
}

/// Takes the options that were not given from an artifact's manifest. These
/// fields must mean the same in every version.
static void inheritOptions(const ModuleFile &file, Options &options) {
  const llvm::json::Object &manifest = *file.manifest;
  const llvm::json::Array *mesh = manifest.getArray("mesh");
  if (mesh && options.mesh.empty())
    for (const llvm::json::Value &value : *mesh)
      if (const llvm::json::Object *axis = value.getAsObject())
        options.mesh.push_back((axis->getString("name").value_or("") + "=" +
                                Twine(axis->getInteger("size").value_or(0)))
                                   .str());
  if (options.sequence.empty())
    for (const std::string &item : file.getSequence())
      options.sequence.push_back(item);
  if (options.device.getNumOccurrences() == 0)
    options.device = manifest.getString("device").value_or("cpu").str();
  if (options.noHoist.getNumOccurrences() == 0)
    options.noHoist = manifest.getBoolean("hoisted") == false;
  if (options.noPack.getNumOccurrences() == 0)
    options.noPack = manifest.getBoolean("packed") == false;
}

/// Replaces "auto" in `--mesh`. The other items there keep their sizes.
static llvm::Error chooseMesh(llvm::MemoryBufferRef source, Options &options) {
  auto pinned = llvm::to_vector_of<std::string>(options.mesh);
  llvm::erase(pinned, "auto");
  if (pinned.size() == options.mesh.size())
    return options.estimate.isAnyGiven()
               ? llvm::createStringError("--ranks, --hardware, --input, --size "
                                         "and --entry are for --mesh auto")
               : llvm::Error::success();
  llvm::Expected<Hardware> hardware =
      options.estimate.loadHardware(options.device);
  if (!hardware)
    return hardware.takeError();
  if (hardware->device != options.device)
    llvm::errs() << "seqpar-compile: warning: the hardware is of the device "
                 << hardware->device << ", and the program is for "
                 << options.device << '\n';
  auto meshes = options.estimate.estimate("seqpar-compile", source, *hardware,
                                          pinned, options.sequence);
  if (!meshes)
    return meshes.takeError();
  if (!meshes->front().cost.fits)
    return llvm::createStringError("no mesh fits the memory of " +
                                   hardware->name + "; see seqpar-estimate");
  options.mesh.clear();
  for (const std::string &item : meshes->front().getItems())
    options.mesh.push_back(item);
  llvm::errs() << "seqpar-compile: note: chose --mesh "
               << llvm::join(options.mesh, ",") << " for " << hardware->name
               << '\n';
  return llvm::Error::success();
}

static LogicalResult compile(std::unique_ptr<llvm::MemoryBuffer> source,
                             Options &options) {
  Progress progress(findTerminal());
  DialectRegistry registry;
  seqpar::registerAllDialects(registry);
  // Only on the main thread is a full stack an error and not a crash.
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  llvm::MemoryBufferRef bytes = *source;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(source), SMLoc());
  SourceMgrDiagnosticHandler printer(sources, &context);
  ScopedDiagnosticHandler makeRoom(&context, [&](Diagnostic &diagnostic) {
    progress.hide();
    // MLIR's parser gives advice that would not help here.
    std::string text = diagnostic.str();
    if (StringRef(text).contains("-allow-unregistered-dialect") ||
        StringRef(text).contains("not found for custom op"))
      diagnostic.attachNote()
          << "seqpar-compile takes no unregistered dialect; lower it to linalg "
             "first, with the tools that it comes with";
    return failure();
  });

  progress.show("seqpar-compile: reading");
  auto module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return failure();
  progress.hide();
  if (module->lookupSymbol(manifestSymbol))
    return reportError(
        "the module is the output of --seqpar-pipeline, which seqpar-compile "
        "runs itself; give it the module before that, and the pipeline's "
        "options as --mesh, --sequence and --device");
  if (llvm::Error error = markSequences(*module, options.sequence))
    return reportError("--sequence " + llvm::toString(std::move(error)));
  if (llvm::Error error = chooseMesh(bytes, options))
    return reportError(llvm::toString(std::move(error)));
  MeshAttr mesh = getSequenceMesh(*module, options.mesh);
  if (auto sizes = readMeshSizes(mesh, options.mesh); !sizes)
    return reportError("--mesh " + llvm::toString(sizes.takeError()) +
                       (mesh.getSizes().empty()
                            ? "; for a module of one device, name its "
                              "sequence, as in --sequence arg0=1"
                            : ""));
  PipelineOptions pipeline;
  pipeline.device = options.device == "cuda" ? Device::CUDA : Device::CPU;
  pipeline.mesh = options.mesh;
  pipeline.sequence = options.sequence;
  pipeline.hoist = !options.noHoist;
  pipeline.pack = !options.noPack;
  progress.show("seqpar-compile: lowering");
  if (failed(steps::lowerForArtifact(*module, pipeline, bytes)))
    return failure();
  progress.show("seqpar-compile: generating code");
  auto artifact = steps::linkArtifact(*module, pipeline, bytes);
  progress.hide();
  std::string error =
      artifact ? writeWholeFile(options.artifact, (*artifact)->getBuffer())
               : llvm::toString(artifact.takeError());
  return error.empty() ? success() : reportError(error);
}

static LogicalResult run(Options &options) {
  llvm::Expected<ModuleFile> file = readModuleFile(options.module);
  if (!file)
    return reportError(llvm::toString(file.takeError()));
  if (file->manifest)
    inheritOptions(*file, options);
  else if (llvm::sys::fs::equivalent(options.module, options.artifact))
    return reportError("the artifact would overwrite the module '" +
                       options.module + "'");
  if (options.device != "cpu" && options.device != "cuda")
    return reportError("the device '" + options.device +
                       "' is not supported; the devices are 'cpu' and 'cuda'");
  return compile(std::move(file->source), options);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Options options;
  setUpTool();
  cl::HideUnrelatedOptions({&options.category, &options.ofAuto});
  cl::ParseCommandLineOptions(
      argc, argv,
      "Compiles a module into an artifact that seqpar-run loads.\n\n"
      "The module is text or bytecode, and - is standard input. An artifact "
      "is\n"
      "rebuilt from the module in it, with its own options unless others are "
      "given.\n\n"
      "Example:\n"
      "  seqpar-compile forward.mlir -o forward.so --mesh ulysses=2\n");
  return failed(run(options)) ? 1 : 0;
}
