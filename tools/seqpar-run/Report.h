//===- Report.h - The record that --report writes ---------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_REPORT_H
#define SEQPAR_TOOLS_SEQPAR_RUN_REPORT_H

#include "Options.h"
#include "core/program/Context.h"

namespace seqpar::run {

/// One forward that was tried.
struct CallRecord {
  /// One for each repetition.
  std::vector<double> seconds;
  runtime::Traffic traffic;
  Status status;
};

Status writeReport(const std::string &path,
                   const std::vector<CallRecord> &calls);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_REPORT_H
