//===- Options.h - The command line of seqpar-run ---------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_OPTIONS_H
#define SEQPAR_TOOLS_SEQPAR_RUN_OPTIONS_H

#include "core/program/Context.h"

namespace seqpar::run {

using runtime::Result;
using runtime::Status;

struct Options {
  bool choosesMesh() const {
    return ("," + mesh + ",").find(",auto,") != std::string::npos;
  }

  /// Starting and ending take a while even if all is well, and a rank that is
  /// done must outwait the time-out of one that has more to say.
  double getSetupTimeout() const {
    constexpr double slackSeconds = 30;
    return timeout + slackSeconds;
  }

  std::string program;
  std::string mesh;
  std::string sequence;
  std::string ranks;
  std::string hardware;
  std::string device;
  std::string attention = "auto";
  bool noHoist = false;
  std::string entry;
  std::string weights;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> expected;
  double tolerance = 1e-4;
  bool checkInputs = false;
  bool keepGoing = false;
  int repeat = 1;
  /// Zero shares the cores among the ranks of a machine.
  int threads = 0;
  double timeout = runtime::defaultTimeout.count();
  std::string report;
  std::string trace;
  /// Set in the ranks that seqpar-run starts: the artifact to load.
  std::string preparedArtifact;
  /// Where to show progress. The ranks' own standard error is a pipe.
  std::string terminal;
};

/// The hidden options that set the last two.
constexpr const char *terminalOption = "--terminal";
constexpr const char *preparedArtifactOption = "--prepared-artifact";

/// Returns nothing if the help or the version was asked for, and printed.
Result<std::optional<Options>> parseOptions(int argc, char **argv);

/// Fails if an option that was given differs from what the artifact has.
Status checkAgainstArtifact(const Options &options,
                            const runtime::Manifest &manifest);

/// Replaces each "{rank}" in a file name.
std::string forRank(std::string pattern, int rank);

/// Whether `rank` handles an output of this name: all do if it has "{rank}".
bool isHandledBy(const std::string &pattern, int rank);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_OPTIONS_H
