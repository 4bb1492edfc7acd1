//===- Launcher.cpp - Compiling a module and starting ranks ---------------===//

#include "Launcher.h"

#include "core/io/Artifact.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <unistd.h>

using namespace seqpar;
using namespace seqpar::run;
using runtime::failure;

/// The sizes are those of the first forward. Ranks that compile on their own
/// must all read the same.
static std::vector<std::string> describeChoice(const Options &options) {
  std::string ranks = options.ranks;
  for (const char *name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS"})
    if (const char *started = std::getenv(name); started && ranks.empty())
      ranks = started;
  std::vector<std::string> words{"--input=" + options.inputs.front()};
  for (const auto &[option, value] : {std::pair("--ranks=", ranks),
                                      {"--hardware=", options.hardware},
                                      {"--entry=", options.entry}})
    if (!value.empty())
      words.push_back(option + value);
  return words;
}

Result<std::string> run::prepareArtifact(const Options &options,
                                         TemporaryFolder &folder) {
  // A pipe can be read only once, which is left to the compiler.
  std::error_code ignored;
  bool isStream = options.program == "-" ||
                  std::filesystem::is_other(options.program, ignored);
  SEQPAR_LET(isCompiled,
             isStream ? Result(false) : runtime::isArtifact(options.program));
  if (isCompiled) {
    SEQPAR_LET(manifest, runtime::readManifest(options.program));
    SEQPAR_TRY(checkAgainstArtifact(options, manifest));
    return options.program;
  }

  SEQPAR_LET(self, getOwnPath());
  SEQPAR_LET(scratch, folder.getPath());
  std::string artifact = scratch / "program.so";
  std::vector<std::string> command{self.parent_path() / "seqpar-compile", "-o",
                                   artifact};
  if (!options.mesh.empty())
    command.push_back("--mesh=" + options.mesh);
  if (!options.sequence.empty())
    command.push_back("--sequence=" + options.sequence);
  if (options.choosesMesh())
    std::ranges::copy(describeChoice(options), std::back_inserter(command));
  if (!options.device.empty())
    command.push_back("--device=" + options.device);
  if (options.noHoist)
    command.emplace_back("--no-hoist");
  command.insert(command.end(), {"--", options.program});
  SEQPAR_LET(status, runProcess(command));
  if (status != 0)
    return failure("cannot compile '", options.program, "'");
  return artifact;
}

/// Sets Open MPI up for one machine, unless the user has chosen otherwise.
static void configureOpenMpi(const std::string &scratch,
                             const std::string &sharedMemory) {
  auto setDefault = [](const std::string &parameter, const char *value) {
    setenv(("OMPI_MCA_" + parameter).c_str(), value, /*overwrite=*/0);
  };
  // Our ranks say what went wrong. Version 5 has no option for this.
  setDefault("orte_execute_quiet", "1");
  // Shared memory, and no network, ssh or search for adapters.
  setDefault("pml", "ob1");
  setDefault("btl", "self,vader");
  setDefault("plm", "isolated");
  setDefault("oob_tcp_if_include", "lo");
  setDefault("btl_tcp_if_include", "lo");
  // Containers forbid reading another process's memory.
  setDefault("btl_vader_single_copy_mechanism", "none");
  // Runs that start together race to make the default session folder.
  setDefault("orte_tmpdir_base", scratch.c_str());
  // Ranks that are killed leave their segments behind.
  setDefault("btl_vader_backing_directory", sharedMemory.c_str());
  // Version 5 would share the job's data at a fixed address, and picks one that
  // cannot be mapped if the vDSO lies next to the stack. A recent kernel puts
  // the vDSO there when the loader is RHEL 8's.
  setenv("PMIX_MCA_gds", "hash", /*overwrite=*/0);
}

/// A launcher starts only ranks of its own MPI, and the one that is loaded need
/// not be that of the build.
static std::string findLauncher() {
  Dl_info library{};
  dladdr(dlsym(RTLD_NEXT, "MPI_Init"), &library);
  std::filesystem::path path = library.dli_fname ? library.dli_fname : "";
  for (std::string launcher :
       {(path.parent_path() / "../bin/mpiexec").string(), {SEQPAR_MPIEXEC}})
    if (access(launcher.c_str(), X_OK) == 0)
      return launcher;
  return "mpiexec";
}

Result<bool> run::launchRanks(const std::string &artifact,
                              const std::string &terminal,
                              std::span<char *const> arguments,
                              TemporaryFolder &folder) {
  SEQPAR_LET(manifest, runtime::readManifest(artifact));
  int numRanks = manifest.mesh.getNumRanks();
  constexpr int maxLocalRanks = 256;
  if (numRanks > maxLocalRanks)
    return failure("the mesh '", manifest.mesh.str(), "' has ", numRanks,
                   " ranks, and seqpar-run starts at most ", maxLocalRanks,
                   " itself; use mpirun or srun");

  std::vector<std::string> command;
  TemporaryFolder inMemory("/dev/shm");
  if (numRanks > 1) {
    SEQPAR_LET(scratch, folder.getPath());
    Result<std::filesystem::path> segments = inMemory.getPath();
    configureOpenMpi(scratch, segments.failed() ? scratch : *segments);
    command = {findLauncher(),
               "--allow-run-as-root",
               "--oversubscribe",
               "--bind-to",
               "none",
               "--stdin",
               "none",
               "-n",
               std::to_string(numRanks)};
  }
  // Even one rank gets a process of its own, so that its death is an error.
  SEQPAR_LET(self, getOwnPath());
  command.insert(command.end(), {self, preparedArtifactOption, artifact});
  if (!terminal.empty())
    command.insert(command.end(), {terminalOption, terminal});
  command.insert(command.end(), arguments.begin(), arguments.end());
  SEQPAR_LET(status, runProcess(command));

  constexpr int signalBase = 128;
  if (status > signalBase && status < signalBase + NSIG)
    return failure("a rank was ended by a signal: ",
                   strsignal(status - signalBase));
  if (status > 1)
    return failure("the ranks could not be run: status ", status);
  return status == 0;
}
