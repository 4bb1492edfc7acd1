//===- NativeCode.h - From LLVM IR to a shared object -----------*- C++ -*-===//

#ifndef SEQPAR_LIB_TARGET_NATIVECODE_H
#define SEQPAR_LIB_TARGET_NATIVECODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace seqpar {

/// Returns the highest x86-64 level that this CPU has, or nothing for the base
/// architecture. Unlike the exact model, a level also fits a cluster's other
/// machines, and the runtime can test for it.
llvm::StringRef getCpuLevel();

/// Optimises `module` for `level`, and links it with `source` in a section.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
buildSharedObject(llvm::Module &module, llvm::StringRef level,
                  llvm::StringRef source);

} // namespace seqpar

#endif // SEQPAR_LIB_TARGET_NATIVECODE_H
