//===- Conformance.h - What a back end gives to the suite -------*- C++ -*-===//
//
// One suite tests the Device and Communicator of every back end, on any number
// of processes. A back end defines the first four functions.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_TEST_RUNTIME_CONFORMANCE_CONFORMANCE_H
#define SEQPAR_TEST_RUNTIME_CONFORMANCE_CONFORMANCE_H

#include "../Support.h"

namespace seqpar::runtime {

/// The ways in which the back end can compute, such as instruction sets.
std::vector<std::string> getVariants();

/// Opens this process's device, for the first variant unless one is given.
std::shared_ptr<Device> openDevice(const std::string &variant = {});

struct Rank {
  std::shared_ptr<Device> device;
  std::shared_ptr<Communicator> communicator;
};

/// All processes call this together, and get a new communicator.
Rank openRank();

/// What computes an attention on a GPU, the fastest first.
enum class GpuEngine : uint8_t {
  Cudnn,
  /// Our kernels compute some of its rows again.
  CorrectedCudnn,
  TensorCores,
  Fma
};

/// Expects that `best` took all parts of `attention` since the last call, or
/// the engine that the variant of `device` has in its place.
void expectEngine(Device &device, const Attention &attention, GpuEngine best);

/// Copies of host tensors on a device.
class Mirrors {
public:
  explicit Mirrors(Device &device) : device(device) {}

  /// Returns `host` on the device, with the same strides. A view that is given
  /// again gets the same copy.
  Tensor add(const Tensor &host);
  Attention add(const Attention &host);

  /// Waits for the device, and brings `host` up to date.
  Status fetch(const Tensor &host);

private:
  Device &device;
  std::map<std::pair<std::byte *, size_t>, Memory> copies;
};

/// Returns a device that takes views of the host, and has `device` do the work.
/// All its memory starts as NaN.
std::unique_ptr<Device> viewFromHost(std::shared_ptr<Device> device);

/// Runs the tests. Those of the device alone run on the first rank only.
int runConformanceSuite(int argc, char **argv, int rank);

} // namespace seqpar::runtime

#endif // SEQPAR_TEST_RUNTIME_CONFORMANCE_CONFORMANCE_H
