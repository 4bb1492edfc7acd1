//===- Device.h - Where tensors live and arithmetic runs --------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_DEVICE_H
#define SEQPAR_RUNTIME_CORE_DEVICE_H

#include "core/Attention.h"
#include "core/MemoryPool.h"

#include <functional>

namespace seqpar::runtime {

/// In the order of the ABI's `SeqparReduce` constants.
enum class Reduction : uint8_t { Sum, Max, Min };

/// The caller has checked that the shapes of all operands fit, and outputs
/// overlap no input.
class Device {
public:
  virtual ~Device() = default;

  /// As in a manifest: "cpu".
  virtual std::string_view getName() const = 0;

  virtual MemoryPool &getMemory() = 0;

  /// Makes all memory from the pool start as NaN, in any float type.
  virtual void poisonMemory() = 0;

  /// Copies between views of one shape and dtype.
  virtual Status copy(const Tensor &source, const Tensor &target) = 0;

  /// Folds the rows of `parts`, first to last, into the vector `output`. Both
  /// are contiguous. 16-bit floats are rounded once.
  virtual Status reduce(Reduction reduction, const Tensor &parts,
                        const Tensor &output) = 0;

  /// output[b, m, n] += lhs[b, m, k] * rhs[b, k, n], summed in f32. None of the
  /// views is empty.
  virtual Status matmul(const Tensor &lhs, const Tensor &rhs,
                        const Tensor &output) = 0;

  /// The output is not empty. A device that works on the calling thread calls
  /// `keepMoving` there every so often, so that messages travel meanwhile.
  virtual Status attend(const Attention &attention,
                        const std::function<void()> &keepMoving) = 0;

  /// Fails as `checkOffsets` does on `documents`, which is contiguous.
  virtual Status checkDocuments(const Tensor &documents, int64_t length) = 0;

  /// Calls `body` on ranges that cover [0, count), on several threads if `cost`
  /// scalar operations for each iteration are worth it.
  virtual void
  parallelFor(int64_t count, int64_t cost,
              const std::function<void(int64_t, int64_t)> &body) = 0;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_DEVICE_H
