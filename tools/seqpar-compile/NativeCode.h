//===- NativeCode.h - From LLVM IR to an artifact ---------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H
#define SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace seqpar {

struct ArtifactOptions {
  /// The module that was compiled, which the artifact carries.
  llvm::StringRef source;
  bool isHoisted;
  /// If not, the code asks for no CPU features, and so runs on any machine.
  bool computesOnCpu;
};

/// Optimises `module` for this machine, and links it into a shared object.
llvm::Error writeArtifact(llvm::Module &module, const ArtifactOptions &options,
                          llvm::StringRef path);

} // namespace seqpar

#endif // SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H
