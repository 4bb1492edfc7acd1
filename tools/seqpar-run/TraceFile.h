//===- TraceFile.h - The file that --trace writes ---------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_TRACEFILE_H
#define SEQPAR_TOOLS_SEQPAR_RUN_TRACEFILE_H

#include "core/base/Trace.h"
#include "core/hal/Communicator.h"

namespace seqpar::run {

/// Returns the events of one rank, with times counted from `origin`.
std::string formatEvents(const runtime::Trace &trace, int rank,
                         runtime::Trace::Clock::time_point origin);

/// Writes the events of some ranks in Chrome's format, which Perfetto reads.
runtime::Status writeTrace(const std::string &path,
                           std::span<const std::string> events);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_TRACEFILE_H
