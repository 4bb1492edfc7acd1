//===- Ranks.cpp - A process for each GPU, without MPI --------------------===//

#include "Ranks.h"

#include <csignal>
#include <iostream>
#include <set>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace seqpar;
using namespace seqpar::runtime;

namespace {
/// Memory that the processes share.
struct Board {
  std::atomic<size_t> numIds = 0;
  std::array<cuda::NcclId, 256> ids{};
};
} // namespace

static Board *board = nullptr;
static int rankNumber = 0;
static bool hasWarned = false;

int runtime::getRankNumber() { return rankNumber; }

int runtime::countRanks() {
  const char *text = std::getenv("SEQPAR_RANKS");
  return text ? std::stoi(text) : 1;
}

void runtime::exitIfFailed(const Status &status) {
  if (!status.failed())
    return;
  std::cerr << concat("error on rank ", rankNumber, ": ", status.message(),
                      "\n");
  _exit(1);
}

int runtime::runOnGpus(const std::function<int()> &body) {
  board = new (mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Board();
  std::set<pid_t> running;
  for (; rankNumber < countRanks(); ++rankNumber) {
    pid_t child = fork();
    if (child < 0)
      exitIfFailed(failure("cannot start a process"));
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      // NCCL lets ranks share a GPU only if it takes them for different hosts.
      if (std::getenv("SEQPAR_SHARE_GPU")) {
        setenv("NCCL_HOSTID", concat("rank", rankNumber).c_str(), 1);
        setenv("NCCL_SOCKET_IFNAME", "lo", 1);
      }
      int status = body();
      std::exit(status != 0 || hasWarned);
    }
    running.insert(child);
  }
  while (!running.empty()) {
    int status = 0;
    running.erase(wait(&status));
    if (WIFSIGNALED(status))
      std::cerr << "a rank was ended by signal " << WTERMSIG(status) << "\n";
    if (status != 0)
      return 1;
  }
  return 0;
}

std::shared_ptr<cuda::Backend> runtime::openGpu(cuda::DeviceOptions options) {
  options.localRank = rankNumber;
  options.warn = [](const std::string &message) {
    std::cerr << concat("warning on rank ", rankNumber, ": ", message, "\n");
    hasWarned = true;
  };
  return orExit(cuda::openBackend(options));
}

cuda::NcclOptions runtime::meet(cuda::Backend &backend) {
  static size_t numMeetings = 0;
  size_t number = numMeetings++;
  if (rankNumber == 0) {
    board->ids.at(number) = orExit(backend.createId());
    ++board->numIds;
  }
  while (board->numIds <= number)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return {.rank = rankNumber,
          .numRanks = countRanks(),
          .id = board->ids[number],
          .timeout = Seconds(120)};
}
