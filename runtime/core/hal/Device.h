//===- Device.h - Where tensors live and arithmetic runs --------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_DEVICE_H
#define SEQPAR_RUNTIME_CORE_HAL_DEVICE_H

#include "core/hal/Attention.h"
#include "core/hal/Interruption.h"
#include "core/hal/MemoryPool.h"

#include <absl/functional/function_ref.h>
#include <functional>

namespace seqpar::runtime {

/// In the order of the ABI's `SeqparReduce` constants.
enum class Reduction : uint8_t { Sum, Max, Min };

/// The sum of truth values is their disjunction, as in PyTorch.
inline Reduction adaptToDType(Reduction reduction, DType dtype) {
  return dtype == DType::Bool && reduction == Reduction::Sum ? Reduction::Max
                                                             : reduction;
}

/// What a product does with the contents of its output.
enum class Writing : uint8_t { Add, Overwrite };

/// output[b, m, n] += lhs[b, m, k] * rhs[b, k, n], or =. The sum is kept in
/// f32, and rounded once. Each view is of f32, bf16 or f16.
struct Product {
  Product sliceBatch(int64_t offset, int64_t length) const {
    return {lhs.slice(0, offset, length), rhs.slice(0, offset, length),
            output.slice(0, offset, length), writing, bias};
  }

  Tensor lhs;
  Tensor rhs;
  Tensor output;
  Writing writing = Writing::Add;
  /// [n]. A product that overwrites starts from it in place of zero.
  std::optional<Tensor> bias = std::nullopt;
};

/// The kernels of one program, on a GPU. They must not outlive their device.
class Kernels {
public:
  virtual ~Kernels() = default;

  /// As `seqparLaunch`.
  virtual Status launch(const char *kernel, int64_t blocks, int64_t threads,
                        void **arguments) = 0;
};

/// While it lives, a device is that of the calling thread.
using Activation = std::shared_ptr<void>;

/// The caller has checked that the shapes of all operands fit, and outputs
/// overlap no input. Work may only be enqueued, and its failure then shows at a
/// later `synchronize` or `download`.
class Device {
public:
  virtual ~Device() = default;

  /// As in a manifest: "cpu" or "cuda".
  virtual std::string_view getName() const = 0;

  /// Later work sees all that the caller has enqueued so far.
  virtual Result<Activation> activate() { return Activation(); }

  /// Takes in the best of a program's `images`, of which there is one for each
  /// of `architectures`. Returns null if there are none. They must outlive the
  /// result.
  virtual Result<std::unique_ptr<Kernels>>
  loadKernels(std::span<const std::string> architectures,
              std::span<const void *const> images) {
    return std::unique_ptr<Kernels>();
  }

  virtual MemoryPool &getMemory() = 0;

  /// These return `bytes` on the other side: themselves if memory is shared,
  /// and otherwise a copy. Only a download waits for earlier work. A copy is
  /// complete on return, so its source may then be freed.
  virtual Result<Memory> upload(std::span<std::byte> bytes) = 0;
  virtual Result<Memory> download(std::span<std::byte> bytes) = 0;

  /// Writes up to 8 bytes from the host, in order with other work.
  virtual Status store(std::span<const std::byte> value, void *target) = 0;

  /// Whether work is only enqueued.
  virtual bool isAsynchronous() const { return false; }

  /// Waits for all work so far.
  virtual Status synchronize() { return success(); }

  /// After a failure, gives the work that is left a moment to end.
  virtual void settle() {}

  /// Fails the waits of this device, and the forward that it is in.
  Interruption &getInterruption() { return interruption; }

  /// Makes all memory from the pool start as NaN, in any float type.
  virtual void poisonMemory() = 0;

  /// Copies between views of one shape and dtype.
  virtual Status copy(const Tensor &source, const Tensor &target) = 0;

  /// Folds the rows of `parts`, first to last, into the vector `output`. Both
  /// are contiguous. 16-bit floats are rounded once.
  virtual Status reduce(Reduction reduction, const Tensor &parts,
                        const Tensor &output) = 0;

  /// Each of b, m, n and k is one dimension, and not empty.
  virtual Status matmul(const Product &product) = 0;

  /// The output is not empty. A device that works on the calling thread calls
  /// `keepMoving` there every so often, so that messages travel meanwhile.
  virtual Status attend(const Attention &attention,
                        const std::function<void()> &keepMoving) = 0;

  /// Writes `output` from partial results for different keys, which lie along a
  /// first dimension of `parts`. The rest of each is contiguous.
  virtual Status merge(const PartialResult &parts, const Tensor &output) = 0;

  /// Fails unless `documents`, which is contiguous and not empty, runs from 0
  /// to `length` without decreasing.
  virtual Status checkDocuments(const Tensor &documents, int64_t length) = 0;

  /// Calls `body` on ranges that cover [0, count), on several threads if `cost`
  /// scalar operations for each iteration are worth it.
  virtual void parallelFor(int64_t count, int64_t cost,
                           absl::FunctionRef<void(int64_t, int64_t)> body) = 0;

  /// As `seqparGetFault`, which only GPUs have.
  virtual SeqparFault *getFault() { return nullptr; }

  /// Names the op whose work is being enqueued, for errors that show later.
  void setSite(SeqparSite current) { site = current; }
  SeqparSite getSite() const { return site; }

private:
  SeqparSite site = nullptr;
  Interruption interruption;
};

/// Returns a view of contiguous `tensor` in the memory of `copy`.
inline Tensor relocate(Tensor tensor, const Memory &copy) {
  tensor.data = copy.get();
  return tensor;
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_DEVICE_H
