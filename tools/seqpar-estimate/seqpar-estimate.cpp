//===- seqpar-estimate.cpp - The time and memory of each mesh -------------===//

#include "EstimateOptions.h"
#include "Measure.h"
#include "SetUp.h"
#include "seqpar/Target/ModuleFile.h"
#include "seqpar/Target/WholeFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace seqpar;

namespace {
struct Options {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> module{cl::Positional, cl::desc("MODULE|ARTIFACT"),
                              cl::cat(category)};
  EstimateOptions common{category};
  cl::list<std::string> mesh{
      "mesh", cl::CommaSeparated, cl::value_desc("AXIS=SIZE,..."),
      cl::desc("Only the meshes that have these sizes"), cl::cat(category)};
  SequenceOption sequence{category};
  cl::opt<bool> json{"json", cl::desc("Write JSON in place of a table"),
                     cl::cat(category)};
  cl::opt<bool> measure{"measure",
                        cl::desc("Write a description of this machine instead"),
                        cl::cat(category)};
  cl::opt<std::string> output{"o", cl::init("-"), cl::value_desc("FILE"),
                              cl::desc("Where to write"), cl::cat(category)};
};
} // namespace

static void printTable(raw_ostream &stream, ArrayRef<MeshEstimate> meshes,
                       const Hardware &hardware) {
  size_t width = StringRef("Mesh").size();
  double largest = 0;
  for (const MeshEstimate &it : meshes) {
    width = std::max(width, join(it.getItems(), ",").size());
    largest = std::max(largest, it.cost.memory);
  }
  // An estimate has three digits at best.
  bool isSlow = meshes.front().cost.getSeconds() >= 1, isLarge = largest >= 1e9;
  stream << "Estimates for " << hardware.name << ", in "
         << (isSlow ? "s" : "ms") << " for a forward and "
         << (isLarge ? "GB" : "MB") << " for a rank\n"
         << left_justify("Mesh", width);
  for (StringRef title : {"Time", "Attention", "Products", "Kernels",
                          "Exchanges", "Memory", "Weights"})
    stream << right_justify(title, 11);
  stream << "  Fits\n";
  auto print = [&](double number) {
    stream << format(" %10.*f",
                     number >= 100  ? 0
                     : number >= 10 ? 1
                     : number >= 1  ? 2
                                    : 3,
                     number);
  };
  for (const MeshEstimate &it : meshes) {
    const Cost &cost = it.cost;
    stream << left_justify(join(it.getItems(), ","), width);
    if (!it.error.empty()) {
      stream << "  refused: " << it.error << '\n';
      continue;
    }
    for (double seconds : {cost.getSeconds(), cost.attention, cost.products,
                           cost.kernels, cost.exchanges})
      print(seconds * (isSlow ? 1 : 1e3));
    for (double bytes : {cost.memory, cost.weights})
      print(bytes / (isLarge ? 1e9 : 1e6));
    stream << (cost.fits ? "  yes\n" : "  no\n");
  }
}

static void printJson(raw_ostream &stream, ArrayRef<MeshEstimate> meshes,
                      const Hardware &hardware) {
  json::OStream json(stream, /*IndentSize=*/2);
  auto toText = [](StringRef it) {
    return json::isUTF8(it) ? it.str() : json::fixUTF8(it);
  };
  auto print = [&](const MeshEstimate &it) {
    json.attributeObject("mesh", [&] {
      for (const auto &[axis, size] : it.axes)
        json.attribute(toText(axis), size);
    });
    if (!it.error.empty())
      return json.attribute("error", toText(it.error));
    const Cost &cost = it.cost;
    json.attribute("seconds", cost.getSeconds());
    json.attribute("attention", cost.attention);
    json.attribute("products", cost.products);
    json.attribute("kernels", cost.kernels);
    json.attribute("exchanges", cost.exchanges);
    json.attribute("memory_bytes", std::round(cost.memory));
    json.attribute("weight_bytes", std::round(cost.weights));
    json.attribute("fits", cost.fits);
  };
  json.object([&] {
    json.attribute("hardware", hardware.name);
    for (bool isRefused : {false, true})
      json.attributeArray(isRefused ? "refused" : "meshes", [&] {
        for (const MeshEstimate &it : meshes)
          if (it.error.empty() != isRefused)
            json.object([&] { print(it); });
      });
  });
  stream << '\n';
}

static Error measure(const Options &options, const Hardware &known,
                     const char *command, raw_ostream &stream) {
  const EstimateOptions &common = options.common;
  if (!options.module.empty() || !common.input.empty() ||
      !common.sizes.empty() || !options.mesh.empty())
    return createStringError("--measure takes no module, sizes or mesh");
  int64_t ranks = known.isGpu() ? 1 : 2;
  if (common.ranks.getNumOccurrences() != 0)
    ranks = common.ranks;
  if (ranks < 1)
    return createStringError("--ranks must be at least 1");
  if (StringRef folder = sys::path::parent_path(options.output);
      !folder.empty() && !sys::fs::is_directory(folder))
    return createStringError("there is no folder '" + folder + "' for -o");
  std::string self = sys::fs::getMainExecutable(command, nullptr);
  Expected<Hardware> measured =
      measureHardware(known, ranks, sys::path::parent_path(self));
  if (measured)
    measured->print(stream);
  return measured.takeError();
}

static Error estimate(const Options &options, const Hardware &hardware,
                      raw_ostream &stream) {
  if (options.module.empty() || options.common.hardware.empty())
    return createStringError("give a module and --hardware, or --measure");
  Expected<ModuleFile> file = readModuleFile(options.module);
  if (!file)
    return file.takeError();
  std::vector<std::string> sequence(options.sequence.begin(),
                                    options.sequence.end());
  auto meshes = options.common.estimate(
      "seqpar-estimate", *file->source, hardware, options.mesh,
      sequence.empty() ? file->getSequence() : sequence);
  if (meshes)
    (options.json ? printJson : printTable)(stream, *meshes, hardware);
  return meshes.takeError();
}

static Error run(const Options &options, const char *command) {
  for (const std::string &read :
       {options.module.getValue(), options.common.input.getValue(),
        options.common.hardware.getValue()})
    if (!options.measure && sys::fs::equivalent(read, options.output))
      return createStringError("-o would overwrite '" + read + "'");
  Expected<Hardware> hardware = options.common.loadHardware("cpu");
  if (!hardware)
    return hardware.takeError();
  std::string text;
  raw_string_ostream stream(text);
  if (Error error = options.measure
                        ? measure(options, *hardware, command, stream)
                        : estimate(options, *hardware, stream))
    return error;
  std::string error = writeWholeFile(options.output, text);
  return error.empty() ? Error::success() : createStringError(error);
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  Options options;
  setUpTool();
  cl::HideUnrelatedOptions(options.category);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Estimates the time and memory of a forward on each mesh, best first.\n\n"
      "Examples:\n"
      "  seqpar-estimate h3.mlir --ranks 8 --hardware h100 --input "
      "call.safetensors\n"
      "  seqpar-estimate --measure -o here.json\n");
  if (Error error = run(options, argv[0])) {
    errs() << "seqpar-estimate: error: " << toString(std::move(error)) << '\n';
    return 1;
  }
  return 0;
}
