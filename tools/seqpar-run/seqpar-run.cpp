//===- seqpar-run.cpp - Run forwards of a program -------------------------===//

#include "Forwards.h"
#include "Launcher.h"
#include "Rank.h"

#include <csignal>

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
