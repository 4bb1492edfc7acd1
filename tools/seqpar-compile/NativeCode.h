//===- NativeCode.h - From LLVM IR to an artifact ---------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H
#define SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace seqpar {

struct ArtifactOptions {
  /// The module that was compiled, which the artifact carries.
  llvm::MemoryBufferRef source;
  bool isHoisted;
  bool isPacked;
  /// If not, the code asks for no CPU features, and so runs on any machine.
  bool computesOnCpu;
};

/// Optimises `module` for this machine, and links it into a shared object.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
buildArtifact(llvm::Module &module, const ArtifactOptions &options);

} // namespace seqpar

#endif // SEQPAR_TOOLS_SEQPAR_COMPILE_NATIVECODE_H
