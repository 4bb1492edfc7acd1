//===- Plan.h - Lengths and agreement in one all-gather ---------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_COLLECTIVES_PLAN_H
#define SEQPAR_RUNTIME_CORE_COLLECTIVES_PLAN_H

#include "core/instance/Forward.h"

namespace seqpar::runtime {

/// Gathers `items` over `axes`, and returns this rank's list for each length
/// among them. Every rank judges the groups of all, and so gets one verdict.
Result<std::vector<SeqparLengths>>
makePlan(Forward &forward, SeqparGroup axes, bool isFirst,
         std::span<const SeqparPlanItem> items);

/// Joins the first plan of the other ranks, to say that this one cannot run the
/// forward because of `reason`. Returns the common verdict.
Status refuseFirstPlan(Forward &forward, const Status &reason);

/// Fails unless all `values`, one for each member of `group`, are equal. `kind`
/// is that of a plan's item.
Status checkEqual(const Group &group, std::span<const int64_t> values,
                  int64_t kind, const char *label);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_COLLECTIVES_PLAN_H
