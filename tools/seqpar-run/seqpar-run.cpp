//===- seqpar-run.cpp - Run forwards of a program -------------------------===//

#include "Forwards.h"
#include "Launcher.h"
#include "Rank.h"

#include <csignal>

using namespace seqpar::run;

static Result<bool> runCommand(int argc, char **argv) {
  SEQPAR_LET(options, parseOptions(argc, argv));
  if (!options)
    return true;
  if (!options->preparedArtifact.empty())
    return runAsRank(*options, options->preparedArtifact);

  TemporaryFolder folder;
  SEQPAR_LET(artifact, prepareArtifact(*options, folder));
  if (isStartedByMpi())
    return runAsRank(*options, artifact);
  return launchRanks(artifact, {argv + 1, argv + argc}, folder);
}

int main(int argc, char **argv) {
  // A closed pipe or a file size limit makes a write fail, with a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    Result<bool> succeeded = runCommand(argc, argv);
    if (!succeeded.failed())
      return *succeeded ? 0 : 1;
    printError(succeeded.status().message());
  } catch (const std::exception &error) {
    printError(error.what());
  }
  return 1;
}
