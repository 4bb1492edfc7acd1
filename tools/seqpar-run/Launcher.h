//===- Launcher.h - Compiling a module and starting ranks -------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_LAUNCHER_H
#define SEQPAR_TOOLS_SEQPAR_RUN_LAUNCHER_H

#include "Process.h"

namespace seqpar::run {

/// Returns the path of the artifact to run, compiling it into `folder` if the
/// program is a module.
Result<std::string> prepareArtifact(const Options &options,
                                    TemporaryFolder &folder);

/// Runs this program again as each rank of the artifact's mesh, with the same
/// `arguments`. Returns whether all succeeded; they print their own errors.
Result<bool> launchRanks(const std::string &artifact,
                         const std::string &terminal,
                         std::span<char *const> arguments,
                         TemporaryFolder &folder);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_LAUNCHER_H
