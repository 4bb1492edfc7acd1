//===- Rank.cpp - This process as one rank --------------------------------===//

#include "Rank.h"

#include "Forwards.h"
#include "cpu/CpuDevice.h"
#include "mpi/MpiCommunicator.h"

#include <algorithm>
#include <cstdlib>
#include <sched.h>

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

static int countRanksOnMachine() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                      &machine);
  int count = 1;
  MPI_Comm_size(machine, &count);
  MPI_Comm_free(&machine);
  return count;
}

static Result<Outcome> runOnMpi(const Options &options,
                                const std::string &artifact) {
  Seconds timeout(options.timeout);
  SEQPAR_LET(work, createMpiCommunicator(MPI_COMM_WORLD, timeout));
  SEQPAR_LET(control, createMpiCommunicator(MPI_COMM_WORLD, timeout));
  CpuDevice device(chooseThreads(options, countRanksOnMachine()));
  return runForwards(options, artifact, *work, *control, device);
}

Result<bool> run::runAsRank(const Options &options,
                            const std::string &artifact) {
  if (!isStartedByMpi()) {
    SoloCommunicator solo;
    CpuDevice device(chooseThreads(options, 1));
    return runForwards(options, artifact, solo, solo, device) ==
           Outcome::Success;
  }

  int provided = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) !=
      MPI_SUCCESS)
    return failure("cannot start MPI");
  SEQPAR_LET(outcome, runOnMpi(options, artifact));
  // Leaving without this makes the launcher end all other ranks.
  if (outcome != Outcome::Abandoned)
    MPI_Finalize();
  return outcome == Outcome::Success;
}
