//===- seqpar-run.cpp - Run forwards of a program -------------------------===//

#include "Forwards.h"
#include "Launcher.h"
#include "Rank.h"

#include <csignal>
#include <cstdlib>

using namespace seqpar::run;
using namespace seqpar::runtime;

/// Loaded code needs no file, so this leaves none, however the rank ends.
static Result<Program> prepareProgram(const Options &options) {
  TemporaryFolder folder;
  SEQPAR_LET(artifact, prepareArtifact(options, folder));
  return loadArtifact(artifact);
}

static Result<bool> runCommand(int argc, char **argv) {
  SEQPAR_LET(options, parseOptions(argc, argv));
  if (!options)
    return true;
  if (!options->preparedArtifact.empty()) {
    endWithParent();
    return runAsRank(*options, loadArtifact(options->preparedArtifact));
  }
  if (isStartedByMpi())
    return runAsRank(*options, prepareProgram(*options));
  // Each task would otherwise start all the ranks, and write the same files.
  if (const char *tasks = std::getenv("SLURM_STEP_NUM_TASKS");
      tasks && std::string_view(tasks) != "1")
    return failure("srun started ", tasks,
                   " tasks without MPI; give it --mpi=pmix, or unset "
                   "SLURM_STEP_NUM_TASKS to make each task a run of its own");

  TemporaryFolder folder;
  SEQPAR_LET(artifact, prepareArtifact(*options, folder));
  return launchRanks(artifact, options->terminal, {argv + 1, argv + argc},
                     folder);
}

int main(int argc, char **argv) {
  // A closed pipe or a file size limit makes a write fail, with a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  bool succeeded = false;
  Status status = catchExceptions([&] {
    SEQPAR_LET(outcome, runCommand(argc, argv));
    succeeded = outcome;
    return success();
  });
  if (status.failed())
    printError(status.message());
  return succeeded ? 0 : 1;
}
