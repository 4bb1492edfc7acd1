//===- Process.h - Child processes and their scratch files ------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_PROCESS_H
#define SEQPAR_TOOLS_SEQPAR_RUN_PROCESS_H

#include "Options.h"

#include <csignal>
#include <filesystem>

namespace seqpar::run {

/// Runs `command` without a shell, and returns its exit status. A signal that
/// asks us to stop is passed on, and the child ends if we do.
Result<int> runProcess(const std::vector<std::string> &command);

/// Has this process killed when its parent ends.
void endWithParent();

/// The file of this program.
Result<std::filesystem::path> getOwnPath();

/// A folder that is made on demand, and removed with this object. Until then,
/// only `runProcess` heeds a signal that asks us to stop.
class TemporaryFolder {
public:
  /// By default it lies in TMPDIR.
  explicit TemporaryFolder(std::filesystem::path parent = {});
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  Result<std::filesystem::path> getPath();

private:
  std::filesystem::path parent;
  std::filesystem::path path;
  sigset_t previousMask{};
};

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_PROCESS_H
