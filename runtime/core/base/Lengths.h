//===- Lengths.h - Arithmetic on lists of lengths ---------------*- C++ -*-===//
//
// The compiler computes lengths early, also for code that then does not run. So
// the arithmetic accepts negative lengths, and only their use is checked.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_LENGTHS_H
#define SEQPAR_RUNTIME_CORE_BASE_LENGTHS_H

#include "core/base/Mesh.h"
#include "core/base/Status.h"

#include <span>

namespace seqpar::runtime {

/// As `torch.tensor_split`: the first `total % parts` lengths are one longer.
std::vector<int64_t> splitLengths(int64_t total, int64_t parts);

/// Wraps around on overflow.
int64_t sumLengths(std::span<const int64_t> lengths);

/// Returns the sum of lengths that are about to be used, if they are valid.
Result<int64_t> getTotal(std::span<const int64_t> lengths);

/// `source` has an entry for each member of `from`. Returns, for each member of
/// `to`, the sum of the entries of its group along `summed`.
std::vector<int64_t> regroupLengths(const Mesh &mesh, const Group &from,
                                    SeqparGroup summed, const Group &to,
                                    std::span<const int64_t> source);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_BASE_LENGTHS_H
