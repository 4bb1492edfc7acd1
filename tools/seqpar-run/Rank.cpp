//===- Rank.cpp - This process as one rank --------------------------------===//

#include "Rank.h"

#include "Forwards.h"
#include "mpi/MpiCommunicator.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <future>
#include <sched.h>
#include <thread>
#include <unistd.h>

using namespace seqpar;
using namespace seqpar::run;
using namespace seqpar::runtime;

bool run::isStartedByMpi() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("PMIX_RANK") ||
         std::getenv("PMI_RANK");
}

static int chooseThreads(const Options &options, int ranksOnMachine) {
  if (options.threads != 0)
    return options.threads;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0)
    return 1;
  return std::max(1, CPU_COUNT(&cores) / ranksOnMachine);
}

static Placement findPlacement(const Options &options) {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                      &machine);
  int count = 1;
  MPI_Comm_size(machine, &count);
  int localRank = 0;
  MPI_Comm_rank(machine, &localRank);
  MPI_Comm_free(&machine);
  return {localRank, chooseThreads(options, count)};
}

namespace {
/// Ends the process unless it is destroyed in time. This is the deadline of the
/// MPI calls that cannot be polled.
class Watchdog {
public:
  Watchdog(double seconds, const char *awaited)
      : thread([seconds, awaited, done = isDone.get_future()] {
          // A longer time would overflow the clock.
          constexpr double forever = 1e9;
          if (done.wait_for(Seconds(std::min(seconds, forever))) ==
              std::future_status::ready)
            return;
          printError(
              concat("timed out after ", seconds, " s waiting for ", awaited));
          _exit(1);
        }) {}
  Watchdog(const Watchdog &) = delete;
  Watchdog &operator=(const Watchdog &) = delete;
  ~Watchdog() { isDone.set_value(); }

private:
  std::promise<void> isDone;
  std::jthread thread;
};
} // namespace

/// When a rank dies, the launcher sends the others SIGTERM. They use their last
/// moment to say which op they were in.
static const std::atomic<bool> *watchForTermination() {
  static std::atomic<bool> isStopping = false;
  std::signal(SIGTERM, [](int) {
    isStopping = true;
    constexpr unsigned graceSeconds = 2;
    alarm(graceSeconds);
  });
  return &isStopping;
}

static Result<Outcome> runOnMpi(const Options &options,
                                Result<Program> program) {
  std::optional<Watchdog> watchdog;
  watchdog.emplace(options.getSetupTimeout(), "all ranks to start");
  int provided = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) !=
      MPI_SUCCESS)
    return failure("cannot start MPI");
  Placement placement = findPlacement(options);
  watchdog.reset();

  Seconds timeout(options.getSetupTimeout());
  placement.isStopping = watchForTermination();
  MpiOptions mpi{.isStopping = placement.isStopping};
  SEQPAR_LET(work, createMpiCommunicator(MPI_COMM_WORLD, timeout, mpi));
  SEQPAR_LET(control, createMpiCommunicator(MPI_COMM_WORLD, timeout, mpi));
  try {
    return runForwards(options, std::move(program), *work, *control, placement);
  } catch (const std::exception &error) {
    return failure(error.what());
  }
}

bool run::runAsRank(const Options &options, Result<Program> program) {
  if (!isStartedByMpi()) {
    SoloCommunicator solo;
    return runForwards(options, std::move(program), solo, solo,
                       {0, chooseThreads(options, 1)}) == Outcome::Success;
  }

  Result<Outcome> outcome = runOnMpi(options, std::move(program));
  if (outcome.failed())
    printError(outcome.status().message());
  if (outcome.failed() || *outcome == Outcome::Alone) {
    MPI_Abort(MPI_COMM_WORLD, 1);
    return false;
  }
  if (*outcome != Outcome::Abandoned) {
    Watchdog watchdog(options.getSetupTimeout(), "all ranks to end");
    MPI_Finalize();
  }
  return *outcome == Outcome::Success;
}
