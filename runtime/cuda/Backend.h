//===- Backend.h - The CUDA back end, as its users see it -------*- C++ -*-===//
//
// This header and its source file need nothing of CUDA. The rest of the folder
// is a library of its own, which is loaded when it is asked for.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CUDA_BACKEND_H
#define SEQPAR_RUNTIME_CUDA_BACKEND_H

#include "core/hal/Communicator.h"
#include "core/hal/Device.h"

#include <array>
#include <atomic>

namespace seqpar::runtime::cuda {

enum class AttentionEngine : uint8_t {
  /// cuDNN where it is known to be right, and otherwise our own kernels.
  Automatic,
  Own,
  /// An attention that cuDNN cannot take is an error.
  Cudnn,
  /// Our own kernels, and first among them that for sm_90a.
  Hopper
};

/// What users call each engine, in that order.
constexpr std::array<std::string_view, 4> attentionEngineNames{
    "auto", "seqpar", "cudnn", "hopper"};

Result<AttentionEngine> readAttentionEngine(std::string_view name);

/// How many attentions each engine took. A step of a ring counts as one.
struct AttentionCounts {
  int64_t cudnn = 0;
  int64_t hopper = 0;
  int64_t tensorCores = 0;
  int64_t fma = 0;
  /// Whether our kernels had to compute some of cuDNN's rows again.
  bool wasCudnnCorrected = false;
};

struct DeviceOptions {
  /// This rank's number on its machine. It picks the GPU, unless `stream` or
  /// `communicator` is on one.
  int localRank = 0;
  /// A `cudaStream_t` to compute on. The default stream is `cudaStreamLegacy`.
  /// Null is a stream of our own, which follows that one at each activation.
  void *stream = nullptr;
  /// The `ncclComm_t` that `connect` will be given, if any.
  void *communicator = nullptr;
  AttentionEngine engine = AttentionEngine::Automatic;
  std::function<void(const std::string &)> warn = {};
};

using NcclId = std::array<int64_t, 16>;

/// The ranks meet by an id, or have a communicator already.
struct NcclOptions {
  int rank = 0;
  int numRanks = 1;
  NcclId id = {};
  /// An `ncclComm_t` to use in place of the three above. It stays the caller's,
  /// and is never aborted. If it blocks, connecting has no deadline.
  void *communicator = nullptr;
  /// For setting up.
  Seconds timeout;
  /// Once this is set, waits fail.
  const std::atomic<bool> *isStopping = nullptr;
};

class Backend {
public:
  virtual ~Backend() = default;

  virtual Device &getDevice() = 0;

  /// What decides the bits of its results: the GPU and the libraries' versions.
  virtual Result<std::string> describe() = 0;

  /// Moves later work to `stream`, a `cudaStream_t` of the same GPU.
  virtual Status setStream(void *stream) = 0;

  /// Fails if this GPU does not have `engine`.
  virtual Status setAttentionEngine(AttentionEngine engine) = 0;

  /// Returns the counts since the last call. It may wait for the device.
  virtual Result<AttentionCounts> takeAttentionCounts() = 0;

  /// One rank calls this, and hands the id to the others.
  virtual Result<NcclId> createId() = 0;

  /// All ranks call this together. The result must not outlive this object.
  virtual Result<std::unique_ptr<Communicator>>
  connect(const NcclOptions &options) = 0;
};

/// Loads the back end's library, and takes a GPU. Fails with one line if there
/// is no library, driver or GPU.
Result<std::unique_ptr<Backend>> openBackend(const DeviceOptions &options);

/// As `connect`, with an id that travels over `host`.
Result<std::unique_ptr<Communicator>>
connectOver(Backend &backend, Communicator &host, NcclOptions options);

/// What the library exports, under the name `seqparOpenCuda`.
using OpenFn = void (*)(const DeviceOptions &,
                        Result<std::unique_ptr<Backend>> &);

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_BACKEND_H
