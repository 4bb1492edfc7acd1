//===- CudaDevice.h - A GPU as a device -------------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CUDA_CUDADEVICE_H
#define SEQPAR_RUNTIME_CUDA_CUDADEVICE_H

#include "cuda/Backend.h"
#include "cuda/Cublas.h"
#include "cuda/Cudnn.h"
#include "cuda/HopperEngine.h"
#include "cuda/KernelLibrary.h"
#include "cuda/kernels/Parameters.h"

namespace seqpar::runtime::cuda {

/// What the host reads back whenever it waits.
struct Faults {
  SeqparFault own;
  /// Whether that of any rank is set, once they have been shared.
  int64_t isAnySet;
};

/// All work goes to one stream, so a block of the pool can be reused as soon as
/// its last user is enqueued.
class CudaDevice final : public Device {
public:
  static Result<std::unique_ptr<CudaDevice>> open(const DeviceOptions &options);

  std::string_view getName() const override { return "cuda"; }
  Result<Activation> activate() override;
  Result<std::unique_ptr<Kernels>>
  loadKernels(std::span<const std::string> architectures,
              std::span<const void *const> images) override;
  MemoryPool &getMemory() override { return memory; }
  Result<Memory> upload(std::span<std::byte> bytes) override;
  Result<Memory> download(std::span<std::byte> bytes) override;
  Status store(std::span<const std::byte> value, void *target) override;
  bool isAsynchronous() const override { return true; }
  Status synchronize() override;
  void settle() override;
  void poisonMemory() override;

  /// Also converts, between f32 and the 16-bit floats.
  Status copy(const Tensor &source, const Tensor &target) override;
  Status reduce(Reduction reduction, const Tensor &parts,
                const Tensor &output) override;
  Status matmul(const Product &product) override;
  Status attend(const Attention &attention,
                const std::function<void()> &) override;
  Status merge(const PartialResult &parts, const Tensor &output) override;
  Status checkDocuments(const Tensor &documents, int64_t length) override;

  void parallelFor(int64_t count, int64_t,
                   absl::FunctionRef<void(int64_t, int64_t)> body) override {
    body(0, count);
  }
  SeqparFault *getFault() override { return &getFaults()->own; }

  Status setAttentionEngine(AttentionEngine engine);
  Result<AttentionCounts> takeAttentionCounts();

  int getOrdinal() const { return ordinal; }
  Stream &getStream() { return compute; }
  Status setStream(cudaStream_t stream);
  Faults *getFaults() { return reinterpret_cast<Faults *>(faults.get()); }

  /// Waits for `stream`, unless this device is interrupted.
  Status wait(Stream &stream) {
    return stream.wait([this] { return getInterruption().poll(); });
  }

private:
  CudaDevice(DeviceOptions options, int ordinal);
  Status initialize();

  /// Returns false, and leaves the output alone, if cuBLASLt cannot do it.
  Result<bool> multiplyDirectly(Product product);
  Status multiplyThroughSums(const Product &product);

  /// What cuDNN wrote, and the lengths that it was given.
  struct CudnnResult {
    Tensor output;
    float *logSumExp = nullptr;
    Lengths lengths = {};
    bool mayHaveEmptyRows = false;
  };

  /// `isWanted` is as in `AttentionParameters`.
  Status attendWithOwnKernels(const Attention &attention,
                              const uint8_t *isWanted = nullptr);
  /// These return why cuDNN did not take the attention, or nothing if it did.
  /// The first looks for obstacles, and has each kind of graph checked.
  Result<std::string> tryCudnn(const Attention &attention);
  Result<std::string> attendWithCudnn(CudnnEngine &engine,
                                      const Attention &attention);
  Result<Lengths> measureKeyMask(Scratch &scratch, const Attention &attention);
  /// Makes the result of `attention` from that of cuDNN.
  Status completeCudnn(const Attention &attention, const CudnnResult &result);
  Status compareEngines(CudnnEngine &engine, const CudnnKind &kind);

  DeviceOptions options;
  int ordinal;
  /// As in "sm_90".
  int architecture = 0;
  Stream compute;
  /// So that a copy from pageable memory does not wait for earlier work.
  Stream uploads;
  KernelLibrary ownKernels;
  /// From the first time that it is chosen.
  std::optional<HopperEngine> hopper;
  CublasEngine cublas;
  /// The same GPU, with a stream on which a check of cuDNN does not wait for
  /// the forward's work.
  std::unique_ptr<CudaDevice> checker;
  CudnnEngine cudnn;
  std::map<CudnnKind, Status> cudnnVerdicts;
  AttentionCounts attentionCounts;
  /// A byte on the device, from the first time that it may be set.
  Memory wasCudnnCorrected;
  Memory faults;
  Pinned faultsOnHost;
  MemoryPool memory;
};

} // namespace seqpar::runtime::cuda

#endif // SEQPAR_RUNTIME_CUDA_CUDADEVICE_H
