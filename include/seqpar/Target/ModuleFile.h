//===- ModuleFile.h - Modules as people have them ---------------*- C++ -*-===//

#ifndef SEQPAR_TARGET_MODULEFILE_H
#define SEQPAR_TARGET_MODULEFILE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace seqpar {

struct ModuleFile {
  /// Bytecode, or text in UTF-8 that is safe to parse.
  std::unique_ptr<llvm::MemoryBuffer> source;
  /// If the module came out of an artifact, that one's manifest.
  std::optional<llvm::json::Object> manifest;

  /// Returns the option `sequence` that such an artifact was compiled with.
  std::vector<std::string> getSequence() const;
};

/// Reads a module, or the one in an artifact of any version. "-" stands for
/// standard input.
llvm::Expected<ModuleFile> readModuleFile(llvm::StringRef path);

} // namespace seqpar

#endif // SEQPAR_TARGET_MODULEFILE_H
