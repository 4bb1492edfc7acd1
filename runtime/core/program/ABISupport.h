//===- ABISupport.h - What the functions of the ABI share -------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_PROGRAM_ABISUPPORT_H
#define SEQPAR_RUNTIME_CORE_PROGRAM_ABISUPPORT_H

#include "core/program/ProgramForward.h"

namespace seqpar::runtime {

/// Runs `body` on the forward, and records its failure. No exception leaves.
template <typename Body>
SeqparStatus guarded(SeqparForward *handle, SeqparSite site,
                     Body body) noexcept {
  ProgramForward &forward = unwrap(handle);
  // Kernels that fail call from several threads, without a site here.
  if (site)
    forward.getDevice().setSite(site);
  Status status = catchExceptions([&] {
    Status own = body(forward);
    // All ranks report a recoverable verdict alike, even one that never got
    // as far as the op.
    return own.failed() && site && !forward.isRecoverable() ? own.within(site)
                                                            : std::move(own);
  });
  if (!status.failed())
    return SeqparSuccess;
  forward.recordFailure(std::move(status));
  return SeqparFailure;
}

/// As `guarded`, for work that a trace shows and an interruption prevents.
template <typename Body>
SeqparStatus traced(SeqparForward *handle, Activity activity, SeqparSite site,
                    Body body) noexcept {
  return guarded(handle, site, [&](ProgramForward &forward) {
    SEQPAR_TRY(forward.getDevice().getInterruption().poll());
    Trace::Scope scope(forward.getTrace(), activity, site);
    return body(forward);
  });
}

inline Result<Tensor> getView(const SeqparTensor *tensor) {
  SEQPAR_LET(dtype, parseDType(tensor->dtype));
  return Tensor{static_cast<std::byte *>(tensor->data), dtype,
                Shape(tensor->sizes, tensor->sizes + tensor->rank),
                Shape(tensor->strides, tensor->strides + tensor->rank)};
}

inline std::span<const int64_t> getList(const Group &group,
                                        SeqparLengths lengths) {
  return {lengths, group.ranks.size()};
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_PROGRAM_ABISUPPORT_H
