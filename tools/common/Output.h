//===- Output.h - What the tools of the compiler write ----------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_COMMON_OUTPUT_H
#define SEQPAR_TOOLS_COMMON_OUTPUT_H

#include "llvm/Support/Error.h"

namespace seqpar {

/// Replaces a regular file whole or not at all. "-" is standard output.
llvm::Error writeWholeFile(llvm::StringRef path, llvm::StringRef bytes);

/// Has `--version` print ours, and a file size limit fail a write with a
/// message. Call this after `InitLLVM`.
void setUpOutput();

} // namespace seqpar

#endif // SEQPAR_TOOLS_COMMON_OUTPUT_H
