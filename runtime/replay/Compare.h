//===- Compare.h - Results against expected values --------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_REPLAY_COMPARE_H
#define SEQPAR_RUNTIME_REPLAY_COMPARE_H

#include "core/io/Safetensors.h"

namespace seqpar::runtime {

/// Prints the largest absolute difference between `results` and the file
/// `path`. Fails if it is past `tolerance`, or either side has a NaN.
Status compareWithFile(const std::vector<NamedTensor> &results,
                       const std::string &path, double tolerance);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_REPLAY_COMPARE_H
