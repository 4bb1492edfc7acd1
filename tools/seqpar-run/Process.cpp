//===- Process.cpp - Child processes and their scratch files --------------===//

#include "Process.h"

#include "core/io/Files.h"

#include <csignal>
#include <cstring>
#include <iostream>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace seqpar;
using namespace seqpar::run;
using runtime::describeErrno;
using runtime::failure;
namespace fs = std::filesystem;

/// Leaves out those that our parent has us ignore, as nohup does.
static sigset_t getStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN)
      sigaddset(&signals, number);
  }
  return signals;
}

[[noreturn]] static void becomeChild(const std::vector<std::string> &command) {
  std::vector<char *> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string &argument : command)
    arguments.push_back(const_cast<char *>(argument.c_str()));
  arguments.push_back(nullptr);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  // Ctrl-C reaches the child as our one SIGTERM. At a second signal, mpiexec
  // would not wait for its ranks.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  execvp(arguments.front(), arguments.data());
  std::cerr << "seqpar-run: error: cannot run '" << command.front()
            << "': " << describeErrno() << '\n';
  _exit(1);
}

Result<int> run::runProcess(const std::vector<std::string> &command) {
  // A parent that ignores this signal would have us lose the child's status.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t awaited = getStopSignals();
  sigaddset(&awaited, SIGCHLD);
  sigset_t previous;
  sigprocmask(SIG_BLOCK, &awaited, &previous);
  pid_t child = fork();
  if (child == 0)
    becomeChild(command);

  int status = 0;
  bool isInterrupted = false;
  while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
    int number = sigwaitinfo(&awaited, nullptr);
    if (number > 0 && number != SIGCHLD && !std::exchange(isInterrupted, true))
      kill(child, SIGTERM);
  }
  sigprocmask(SIG_SETMASK, &previous, nullptr);

  std::string name = fs::path(command.front()).filename();
  if (child < 0)
    return failure("cannot start ", name, ": ", describeErrno());
  if (isInterrupted)
    return failure("interrupted");
  if (WIFSIGNALED(status))
    return failure(name,
                   " was ended by a signal: ", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status);
}

void run::endWithParent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

Result<fs::path> run::getOwnPath() {
  std::error_code error;
  fs::path path = fs::read_symlink("/proc/self/exe", error);
  if (error)
    return failure("cannot find this program's file: ", error.message());
  return path;
}

TemporaryFolder::TemporaryFolder(fs::path parent) : parent(std::move(parent)) {
  sigset_t signals = getStopSignals();
  sigprocmask(SIG_BLOCK, &signals, &previousMask);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path.empty())
    fs::remove_all(path, ignored);
  // Whatever a late signal was meant to stop has ended.
  sigset_t signals = getStopSignals();
  timespec noWait{};
  while (sigtimedwait(&signals, nullptr, &noWait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &previousMask, nullptr);
}

Result<fs::path> TemporaryFolder::getPath() {
  if (!path.empty())
    return path;
  std::error_code error;
  std::string pattern =
      (parent.empty() ? fs::temp_directory_path(error) : parent) /
      "seqpar-XXXXXX";
  if (error || !mkdtemp(pattern.data()))
    return failure("cannot make a temporary folder: ",
                   error ? error.message() : describeErrno());
  return path = fs::absolute(pattern, error);
}
