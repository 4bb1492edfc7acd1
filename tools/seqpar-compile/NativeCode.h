//===- NativeCode.h - From LLVM IR to an artifact ---------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H
#define SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace seqpar {

/// Optimises the output of the pipeline for this machine's kind of CPU, and
/// links it into the shared object `path`, together with its `source`.
llvm::Error writeArtifact(llvm::Module &module, llvm::StringRef source,
                          bool isHoisted, llvm::StringRef path);

} // namespace seqpar

#endif // SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H
