//===- Messages.h - Tensors in one run of bytes -----------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_COLLECTIVES_MESSAGES_H
#define SEQPAR_RUNTIME_CORE_COLLECTIVES_MESSAGES_H

#include "core/instance/Forward.h"

namespace seqpar::runtime {

/// Views of one dtype. Their message has one after the other, or, if their
/// first sizes are equal, the rest of each in turn for each place along that.
using Bundle = absl::InlinedVector<Tensor, 3>;
using Bundles = absl::InlinedVector<Bundle, 2>;

/// Returns views with the dtype and sizes of `like`, which is not empty, that
/// lie as their message.
Result<Bundle> allocateMessage(Scratch &scratch, const Bundle &like);

/// Sends `sends[i]` to member i, whose message fills `receives[i]`. A single
/// bundle is sent to all. Only bundles that do not lie in memory as their
/// message go through scratch memory.
Status trade(Forward &forward, const Group &group, const Bundles &sends,
             const Bundles &receives);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_COLLECTIVES_MESSAGES_H
