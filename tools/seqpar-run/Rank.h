//===- Rank.h - This process as one rank ------------------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_RANK_H
#define SEQPAR_TOOLS_SEQPAR_RUN_RANK_H

#include "Options.h"
#include "core/io/Artifact.h"

namespace seqpar::run {

/// Whether mpirun or srun started this process.
bool isStartedByMpi();

/// Joins the other ranks, if there are any, and runs the forwards. Returns
/// whether all succeeded; if not, the errors have been printed.
bool runAsRank(const Options &options,
               runtime::Result<runtime::Program> program);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_RANK_H
