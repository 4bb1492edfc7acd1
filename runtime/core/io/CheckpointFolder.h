//===- CheckpointFolder.h - Picks a checkpoint in a folder ------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_IO_CHECKPOINTFOLDER_H
#define SEQPAR_RUNTIME_CORE_IO_CHECKPOINTFOLDER_H

#include "core/base/Status.h"

namespace seqpar::runtime {

/// Returns the path of an index of shards, or else of a safetensors file.
/// Without a `variant`, such as "fp16", that is the plain checkpoint or the
/// only one.
Result<std::string> findCheckpointIn(const std::string &folder,
                                     const std::string &variant = "");

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_IO_CHECKPOINTFOLDER_H
