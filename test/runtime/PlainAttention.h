//===- PlainAttention.h - Attention by its definition, in f64 ---*- C++ -*-===//

#ifndef SEQPAR_TEST_RUNTIME_PLAINATTENTION_H
#define SEQPAR_TEST_RUNTIME_PLAINATTENTION_H

#include "Support.h"

namespace seqpar::runtime {

/// Returns the result of `attention` in row-major order, for every `step`th
/// query. It reads neither `output` nor `earlier`.
std::vector<double> attendPlainly(const Attention &attention, int64_t step = 1);

/// Has `device` attend to the keys between `cuts`, part by part in the given
/// `order`. Returns the merged output and log-sum-exp.
std::pair<std::vector<double>, std::vector<double>>
attendInParts(Device &device, const Attention &whole, const Shape &cuts,
              const Shape &order);

/// Runs this rank's part of `whole` on the ring of `group`.
Status attendAsMember(Forward &forward, const Group &group,
                      const Attention &whole, const Shape &queryRows,
                      const Shape &keyRows);

/// Random operands, with memory of their own.
struct Problem {
  struct Sizes {
    int64_t batch = 1;
    int64_t queries;
    int64_t keys;
    int64_t heads = 1;
    int64_t keyHeads = 1;
    int64_t channels = 8;
  };

  Problem(const Sizes &sizes, DType dtype = DType::F32, unsigned seed = 1);

  void setDocuments(const Shape &offsets);
  /// `isVisible` takes the sample and the key.
  void setKeyMask(const std::function<bool(int64_t, int64_t)> &isVisible);

  std::vector<OwnedTensor> storage;
  Attention attention;
};

} // namespace seqpar::runtime

#endif // SEQPAR_TEST_RUNTIME_PLAINATTENTION_H
