//===- CpuAndMpi.cpp - The suite on the CPU and MPI -----------------------===//

#include "../EmulatedDotProducts.h"
#include "Conformance.h"
#include "cpu/CpuDevice.h"
#include "mpi/MpiCommunicator.h"

#include <hwy/targets.h>

using namespace seqpar;
using namespace seqpar::runtime;

/// Variants beside the instruction sets, all of which widen bf16.
constexpr const char *dotProducts = "DotProducts";
constexpr const char *emulatedDotProducts = "EmulatedDotProducts";

static const std::vector<int64_t> &getTargets() {
  static const std::vector<int64_t> targets =
      hwy::SupportedAndGeneratedTargets();
  return targets;
}

std::vector<std::string> runtime::getVariants() {
  std::vector<std::string> names;
  for (int64_t target : getTargets())
    names.emplace_back(hwy::TargetName(target));
  names.emplace_back(emulatedDotProducts);
  hwy::SetSupportedTargetsForTest(getTargets().front());
  if (getDotProductKernel())
    names.emplace_back(dotProducts);
  return names;
}

std::shared_ptr<Device> runtime::openDevice(const std::string &variant) {
  int64_t chosen = getTargets().front();
  for (int64_t target : getTargets())
    if (variant == hwy::TargetName(target))
      chosen = target;
  hwy::SetSupportedTargetsForTest(chosen);
  AttentionKernel kernel = getWideningKernel();
  if (variant == dotProducts)
    kernel = *getDotProductKernel();
  else if (variant == emulatedDotProducts)
    kernel = getEmulatedDotProductKernel();
  return std::make_shared<CpuDevice>(2, kernel);
}

Rank runtime::openRank() {
  return {openDevice(),
          std::move(*createMpiCommunicator(MPI_COMM_WORLD, Seconds(600)))};
}

/// The variant alone decides how the CPU computes.
void runtime::expectEngine(Device &, const Attention &, GpuEngine) {}

int main(int argc, char **argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int status = runConformanceSuite(argc, argv, rank);
  MPI_Finalize();
  return status;
}
