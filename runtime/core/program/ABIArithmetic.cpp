//===- ABIArithmetic.cpp - Copies, products and kernels in the ABI --------===//

#include "core/hal/Arithmetic.h"
#include "core/program/ABISupport.h"

#include <atomic>

using namespace seqpar::runtime;

SeqparStatus seqparCopy(SeqparForward *forward, SeqparSite site,
                        const SeqparTensor *source,
                        const SeqparTensor *target) {
  return traced(forward, Activity::Copy, site, [&](Forward &state) {
    SEQPAR_LET(from, getView(source));
    SEQPAR_LET(to, getView(target));
    if (from.sizes != to.sizes)
      return failure("cannot copy ", formatShape(from.sizes), " into ",
                     formatShape(to.sizes));
    return state.getDevice().copy(from, to);
  });
}

static SeqparStatus multiply(SeqparForward *forward, SeqparSite site,
                             const SeqparTensor *lhs, const SeqparTensor *rhs,
                             const SeqparTensor *output, int64_t batchRank,
                             int64_t depthRank, Writing writing,
                             const SeqparTensor *bias = nullptr) {
  return traced(forward, Activity::Matmul, site, [&](Forward &state) {
    SEQPAR_LET(a, getView(lhs));
    SEQPAR_LET(b, getView(rhs));
    SEQPAR_LET(c, getView(output));
    Product product{std::move(a), std::move(b), std::move(c), writing};
    if (bias) {
      SEQPAR_LET(start, getView(bias));
      product.bias = std::move(start);
    }
    return contract(state.getDevice(), product, batchRank, depthRank);
  });
}

SeqparStatus seqparMatmul(SeqparForward *forward, SeqparSite site,
                          const SeqparTensor *lhs, const SeqparTensor *rhs,
                          const SeqparTensor *output, int64_t batchRank,
                          int64_t depthRank) {
  return multiply(forward, site, lhs, rhs, output, batchRank, depthRank,
                  Writing::Add);
}

SeqparStatus seqparProduct(SeqparForward *forward, SeqparSite site,
                           const SeqparTensor *lhs, const SeqparTensor *rhs,
                           const SeqparTensor *output, int64_t batchRank,
                           int64_t depthRank) {
  return multiply(forward, site, lhs, rhs, output, batchRank, depthRank,
                  Writing::Overwrite);
}

SeqparStatus seqparLinear(SeqparForward *forward, SeqparSite site,
                          const SeqparTensor *lhs, const SeqparTensor *rhs,
                          const SeqparTensor *output, int64_t batchRank,
                          int64_t depthRank, const SeqparTensor *bias) {
  return multiply(forward, site, lhs, rhs, output, batchRank, depthRank,
                  Writing::Overwrite, bias);
}

SeqparStatus seqparRunKernel(SeqparForward *forward, SeqparSite site,
                             SeqparKernel kernel, int64_t count, int64_t cost,
                             const void *captures) {
  std::atomic<bool> hasFailed = false;
  SeqparStatus status =
      traced(forward, Activity::Kernel, site, [&](Forward &state) {
        state.getDevice().parallelFor(
            count, cost, [&](int64_t begin, int64_t end) {
              if (kernel(forward, begin, end, captures) != SeqparSuccess)
                hasFailed = true;
            });
        return success();
      });
  return hasFailed ? SeqparFailure : status;
}

SeqparStatus seqparParallelFor(SeqparForward *forward, SeqparKernel kernel,
                               int64_t count, int64_t cost,
                               const void *captures) {
  return seqparRunKernel(forward, nullptr, kernel, count, cost, captures);
}
