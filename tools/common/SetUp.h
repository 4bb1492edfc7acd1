//===- SetUp.h - What the tools of the compiler begin with ------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_COMMON_SETUP_H
#define SEQPAR_TOOLS_COMMON_SETUP_H

namespace seqpar {

/// Has `--version` print ours, and turns a file size limit or a full stack into
/// an error. Call this from `main`, after `InitLLVM`.
void setUpTool();

} // namespace seqpar

#endif // SEQPAR_TOOLS_COMMON_SETUP_H
