//===- Compare.h - Results against expected values --------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_RUN_COMPARE_H
#define SEQPAR_TOOLS_SEQPAR_RUN_COMPARE_H

#include "Options.h"
#include "core/Safetensors.h"

namespace seqpar::run {

/// Prints the largest absolute difference between `results` and the file
/// `path`. Fails if it is past `tolerance`, or either side has a NaN.
Status compareWithFile(const std::vector<runtime::NamedTensor> &results,
                       const std::string &path, double tolerance);

} // namespace seqpar::run

#endif // SEQPAR_TOOLS_SEQPAR_RUN_COMPARE_H
