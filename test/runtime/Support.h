//===- Support.h - Matchers and tensors for the runtime's tests -*- C++ -*-===//

#ifndef SEQPAR_TEST_RUNTIME_SUPPORT_H
#define SEQPAR_TEST_RUNTIME_SUPPORT_H

#include "core/base/Scalars.h"
#include "core/collectives/Exchanges.h"

#include <gmock/gmock.h>
#include <random>

namespace seqpar::runtime {

inline Status getStatus(const Status &status) { return status; }

template <typename T>
Status getStatus(const Result<T> &result) {
  return result.status();
}

// NOLINTBEGIN(readability-identifier-naming): matchers are named as classes.
MATCHER(Succeeds, "") {
  *result_listener << getStatus(arg).message();
  return !getStatus(arg).failed();
}

MATCHER_P(FailsWith, text, "") {
  *result_listener << "whose message is: " << getStatus(arg).message();
  return getStatus(arg).message().find(text) != std::string::npos;
}
// NOLINTEND(readability-identifier-naming)

/// Calls `visit` with each index into `sizes`, in row-major order.
template <typename Visit>
void forEachIndex(const Shape &sizes, Visit visit) {
  int64_t count =
      Tensor::contiguous(nullptr, DType::I8, sizes).getNumElements();
  Shape index(sizes.size());
  for (int64_t i = 0; i < count; ++i) {
    visit(index);
    for (size_t dim = sizes.size(); dim-- > 0;) {
      index[dim] = (index[dim] + 1) % sizes[dim];
      if (index[dim] != 0)
        break;
    }
  }
}

inline std::byte *getAddress(const Tensor &tensor, const Shape &index) {
  int64_t offset = 0;
  for (size_t dim = 0; dim < index.size(); ++dim)
    offset += index[dim] * tensor.strides[dim];
  return tensor.at(offset);
}

inline double get(const Tensor &tensor, const Shape &index) {
  return visitDType(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
    return static_cast<double>(
        *reinterpret_cast<const T *>(getAddress(tensor, index)));
  });
}

inline void set(const Tensor &tensor, const Shape &index, double value) {
  visitDType(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
    *reinterpret_cast<T *>(getAddress(tensor, index)) = static_cast<T>(value);
  });
}

inline std::vector<double> getAll(const Tensor &tensor) {
  std::vector<double> values;
  forEachIndex(tensor.sizes, [&](const Shape &index) {
    values.push_back(get(tensor, index));
  });
  return values;
}

/// A contiguous tensor with memory of its own. Floats start as NaN.
class OwnedTensor : public Tensor {
public:
  OwnedTensor(DType dtype, const Shape &sizes)
      : Tensor(contiguous(nullptr, dtype, sizes)),
        storage(new std::vector<int64_t>(getNumBytes() / 8 + 1, -1)) {
    data = reinterpret_cast<std::byte *>(storage->data());
  }

  template <typename Compute>
  OwnedTensor(DType dtype, const Shape &sizes, Compute compute)
      : OwnedTensor(dtype, sizes) {
    forEachIndex(
        sizes, [&](const Shape &index) { set(*this, index, compute(index)); });
  }

private:
  std::shared_ptr<std::vector<int64_t>> storage;
};

inline OwnedTensor makeRandom(DType dtype, const Shape &sizes, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal;
  return {dtype, sizes, [&](const Shape &) { return normal(generator); }};
}

inline Tensor getPiece(const Tensor &whole, Partition partition,
                       int64_t place) {
  int64_t offset = 0;
  for (int64_t length : partition.lengths.first(place))
    offset += length;
  return whole.slice(partition.dim, offset, partition.lengths[place]);
}

inline Tensor swapDims(Tensor tensor, size_t a, size_t b) {
  std::swap(tensor.sizes[a], tensor.sizes[b]);
  std::swap(tensor.strides[a], tensor.strides[b]);
  return tensor;
}

} // namespace seqpar::runtime

#endif // SEQPAR_TEST_RUNTIME_SUPPORT_H
