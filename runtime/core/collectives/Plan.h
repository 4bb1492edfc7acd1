//===- Plan.h - Lengths and agreement in one all-gather ---------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_COLLECTIVES_PLAN_H
#define SEQPAR_RUNTIME_CORE_COLLECTIVES_PLAN_H

#include "core/instance/Forward.h"

namespace seqpar::runtime {

/// Gathers `items` over `axes`, or over all ranks if it is the first, and
/// returns this rank's list for each length among them. Every rank judges the
/// groups of all, and so gets one verdict.
Result<std::vector<SeqparLengths>>
makePlan(Forward &forward, SeqparGroup axes, bool isFirst,
         std::span<const SeqparPlanItem> items);

/// The words of a plan with so many items.
size_t countPlanWords(size_t items);

/// Fails unless all `values`, one for each member of `group`, are equal. `kind`
/// is that of a plan's item.
Status checkEqual(const Group &group, std::span<const int64_t> values,
                  int64_t kind, const char *label);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_COLLECTIVES_PLAN_H
