//===- AttentionKernel.h - Attention for some queries of a head -*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CPU_ATTENTIONKERNEL_H
#define SEQPAR_RUNTIME_CPU_ATTENTIONKERNEL_H

#include "core/hal/Device.h"

namespace seqpar::runtime {

/// Consecutive queries of one head: what a thread takes at a time.
struct AttentionTask {
  /// A task whose queries are a multiple of this leaves no vector lane idle.
  static constexpr int64_t queryGranule = 48;
  /// More queries share the cost of staging each block of keys, until their
  /// state no longer fits the L2 cache.
  static constexpr int64_t maxQueries = 12 * queryGranule;

  int64_t batch;
  int64_t head;
  int64_t firstQuery;
  int64_t numQueries;
};

struct AttentionKernel {
  bool operator==(const AttentionKernel &) const = default;

  /// The floats of workspace that a task of up to `numQueries` needs. They fill
  /// whole cache lines, and their number does not depend on that of the keys.
  int64_t (*getWorkspaceSize)(const Attention &attention, int64_t numQueries);

  /// `workspace` is aligned to a cache line. `keepMoving`, if given, is called
  /// after each block of keys.
  void (*runTask)(const Attention &attention, const AttentionTask &task,
                  float *workspace, const std::function<void()> *keepMoving);
};

/// Takes operands of any dtype, and computes in f32.
AttentionKernel getWideningKernel();

/// Takes operands in bf16, if this CPU has dot products for them. It rounds the
/// weights to bf16, and takes denormals in either product as zero.
std::optional<AttentionKernel> getDotProductKernel();

/// The faster of the two for bf16 on this kind of CPU.
AttentionKernel chooseBFloat16Kernel();

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CPU_ATTENTIONKERNEL_H
