//===- CpuDevice.h - The host as a device -----------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CPU_CPUDEVICE_H
#define SEQPAR_RUNTIME_CPU_CPUDEVICE_H

#include "core/hal/Device.h"
#include "cpu/AttentionKernel.h"

namespace seqpar::runtime {

/// All threads come from OpenMP, so that oneDNN and our kernels share one pool.
class CpuDevice final : public Device {
public:
  explicit CpuDevice(int numThreads, AttentionKernel bfloat16Attention =
                                         chooseBFloat16Kernel());

  void setThreads(int count) { numThreads = count; }

  std::string_view getName() const override { return "cpu"; }
  MemoryPool &getMemory() override { return memory; }
  void poisonMemory() override;
  Result<Memory> upload(std::span<std::byte> bytes) override {
    return Memory(Memory(), bytes.data());
  }
  Result<Memory> download(std::span<std::byte> bytes) override {
    return upload(bytes);
  }
  Status store(std::span<const std::byte> value, void *target) override;

  /// Also converts, between f32 and the 16-bit floats.
  Status copy(const Tensor &source, const Tensor &target) override;
  Status reduce(Reduction reduction, const Tensor &parts,
                const Tensor &output) override;
  Status matmul(const Product &product) override;
  Status attend(const Attention &attention,
                const std::function<void()> &keepMoving) override;
  Status merge(const PartialResult &parts, const Tensor &output) override;
  Status checkDocuments(const Tensor &documents, int64_t length) override;
  void parallelFor(int64_t count, int64_t cost,
                   absl::FunctionRef<void(int64_t, int64_t)> body) override;

private:
  /// The number of threads that `count` iterations of `cost` keep busy.
  int countUsefulThreads(int64_t count, int64_t cost) const;

  int numThreads;
  AttentionKernel bfloat16Attention;
  MemoryPool memory;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CPU_CPUDEVICE_H
