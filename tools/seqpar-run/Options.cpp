//===- Options.cpp - The command line of seqpar-run -----------------------===//

#include "Options.h"

#include "Progress.h"
#include "model/Engine.h"

#include <CLI/CLI.hpp>

#include <charconv>
#include <filesystem>

using namespace seqpar;
using namespace seqpar::run;
using runtime::failure;
using runtime::success;

static constexpr std::string_view rankHole = "{rank}";

static void describeOptions(CLI::App &app, Options &options) {
  auto addFiles = [&](const char *name, std::vector<std::string> &files,
                      const char *help) {
    return app.add_option(name, files, help)
        ->type_name("FILE")
        ->allow_extra_args(false);
  };
  app.add_option("program", options.program,
                 "An artifact, a module, or - for a module on standard input")
      ->type_name("FILE")
      ->required();
  app.add_option("--mesh", options.mesh, "Sizes of the axes; 1 by default")
      ->type_name("auto|AXIS=SIZE,...");
  app.add_option("--sequence", options.sequence,
                 "Arguments whose rows are sharded, such as arg0=1")
      ->type_name("NAME=DIMENSION,...");
  app.add_option("--ranks", options.ranks,
                 "For --mesh auto; by default those that mpirun has started")
      ->type_name("N");
  app.add_option("--hardware", options.hardware,
                 "For --mesh auto, as in seqpar-estimate")
      ->type_name("NAME|FILE");
  app.add_option("--device", options.device,
                 "Where the program runs: cpu or cuda");
  app.add_option("--attention", options.attention,
                 "The engine of attention on a GPU")
      ->check(CLI::IsMember({"auto", "seqpar", "cudnn", "hopper"}));
  app.add_flag("--no-hoist", options.noHoist,
               "Leave out the plan and its checks, for comparison");
  app.add_option("--entry", options.entry,
                 "The function to call; by default the only one, or 'forward'");
  app.add_option("--weights", options.weights,
                 "A safetensors file, an index of shards, or their folder")
      ->type_name("FILE|DIR");
  addFiles("--input", options.inputs, "The arguments of one forward")
      ->required();
  addFiles("--output", options.outputs, "Where to write the n-th results");
  addFiles("--expect", options.expected, "What the n-th results should be");
  app.add_option("--tolerance", options.tolerance,
                 "The largest absolute difference that --expect accepts")
      ->capture_default_str();
  app.add_flag("--check-inputs", options.checkInputs,
               "Also compare the contents of replicated tensors across ranks");
  app.add_flag("--keep-going", options.keepGoing,
               "Go on after a forward that all ranks recover from");
  app.add_option("--repeat", options.repeat, "Runs of each forward");
  app.add_option("--threads", options.threads,
                 "Threads of each rank; by default its share of the cores");
  app.add_option("--timeout", options.timeout,
                 "The longest wait for another rank")
      ->type_name("SECONDS")
      ->capture_default_str();
  app.add_option("--report", options.report,
                 "Where to write times and counts of collectives, as JSON")
      ->type_name("FILE");
  app.add_option("--trace", options.trace,
                 "Where to write each rank's kernels, exchanges and waits, for "
                 "Perfetto")
      ->type_name("FILE");
  app.add_option(preparedArtifactOption, options.preparedArtifact)->group("");
  app.add_option(terminalOption, options.terminal)->group("");
  app.set_version_flag("--version", "seqpar " SEQPAR_VERSION);
  app.footer("{rank} in a file name stands for the rank.\n\nExample:\n"
             "  seqpar-run forward.mlir --mesh ulysses=2 --weights model \\\n"
             "      --input in.safetensors --output out.safetensors");
}

static Status refuseOverwriting(const Options &options) {
  std::vector<std::string> written = options.outputs, kept{options.program};
  written.insert(written.end(), {options.report, options.trace});
  std::error_code ignored;
  std::erase_if(written, [&](const std::string &it) {
    return !std::filesystem::is_regular_file(it, ignored);
  });
  // The ranks report a checkpoint that cannot be read.
  if (!written.empty() && !options.weights.empty())
    if (auto weights = runtime::Checkpoint::open(options.weights);
        !weights.failed())
      std::ranges::copy(weights->getPaths(), std::back_inserter(kept));
  for (const std::string &output : written)
    for (const std::string &path : kept)
      if (std::filesystem::equivalent(output, path, ignored))
        return failure("writing '", output, "' would overwrite ",
                       path == options.program ? "the program" : "the weights");
  return success();
}

static Status validate(const Options &options, bool hasThreads) {
  using runtime::maxThreads;
  if (options.outputs.size() > options.inputs.size())
    return failure("there are more --output than --input files");
  if (options.expected.size() > options.inputs.size())
    return failure("there are more --expect than --input files");
  if (options.weights.find(rankHole) != std::string::npos)
    return failure("--weights does not take ", rankHole,
                   ": all ranks read the same checkpoint");
  if (options.tolerance < 0 || std::isnan(options.tolerance))
    return failure("--tolerance must be 0 or more");
  if (options.timeout <= 0 || std::isnan(options.timeout))
    return failure("--timeout must be more than 0");
  if (!options.choosesMesh() && !(options.ranks + options.hardware).empty())
    return failure("--ranks and --hardware are for --mesh auto");
  if (options.repeat < 1)
    return failure("--repeat must be at least 1");
  if (hasThreads && (options.threads < 1 || options.threads > maxThreads))
    return failure("--threads must be from 1 to ", maxThreads);
  return refuseOverwriting(options);
}

Result<std::optional<Options>> run::parseOptions(int argc, char **argv) {
  CLI::App app("Runs forwards of a program on the ranks of its mesh.",
               "seqpar-run");
  Options options;
  options.terminal = findTerminal();
  describeOptions(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    app.exit(request);
    return std::optional<Options>();
  } catch (const CLI::ParseError &error) {
    return failure(error.what(), "; see --help");
  }
  SEQPAR_TRY(validate(options, app.count("--threads") != 0));
  return std::optional(options);
}

static Status checkAxis(const std::string &item, const runtime::Mesh &mesh) {
  size_t equals = item.rfind('=');
  const char *end = item.data() + item.size();
  int size = 0;
  if (equals == std::string::npos ||
      std::from_chars(&item[equals + 1], end, size).ptr != end)
    return failure("--mesh takes AXIS=SIZE,..., not '", item, "'");
  for (const runtime::Mesh::Axis &axis : mesh.axes)
    if (axis.name == item.substr(0, equals) && axis.size == size)
      return success();
  return failure("--mesh says ", item, ", but the artifact has the mesh '",
                 mesh.str(), "'");
}

Status run::checkAgainstArtifact(const Options &options,
                                 const runtime::Manifest &manifest) {
  if (options.choosesMesh())
    return failure(
        "--mesh auto needs a module, and the artifact has the mesh '",
        manifest.mesh.str(), "'; seqpar-compile can rebuild it");
  std::istringstream items(options.mesh);
  for (std::string item; std::getline(items, item, ',');)
    SEQPAR_TRY(checkAxis(item, manifest.mesh));
  std::istringstream marks(options.sequence);
  for (std::string item; std::getline(marks, item, ',');)
    if (std::ranges::count(manifest.sequence, item) == 0)
      return failure("--sequence says ", item,
                     ", but the artifact was compiled without that");
  if (!options.device.empty() && options.device != manifest.device)
    return failure("--device says ", options.device,
                   ", but the artifact is for ", manifest.device);
  if (options.noHoist && manifest.isHoisted)
    return failure("--no-hoist was given, but the artifact was compiled "
                   "without that option");
  return success();
}

std::string run::forRank(std::string pattern, int rank) {
  for (size_t hole = pattern.find(rankHole); hole != std::string::npos;
       hole = pattern.find(rankHole))
    pattern.replace(hole, rankHole.size(), std::to_string(rank));
  return pattern;
}

bool run::isHandledBy(const std::string &pattern, int rank) {
  return rank == 0 || pattern.find(rankHole) != std::string::npos;
}
