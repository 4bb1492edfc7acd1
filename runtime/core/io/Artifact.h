//===- Artifact.h - Loading a compiled program ------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_IO_ARTIFACT_H
#define SEQPAR_RUNTIME_CORE_IO_ARTIFACT_H

#include "core/io/Manifest.h"

#include <memory>

namespace seqpar::runtime {

/// A manifest, and the code of each of its entries.
struct Program {
  Manifest manifest;
  std::vector<SeqparEntry> entries;
  /// Keeps the code loaded.
  std::shared_ptr<void> library;
  /// A fat binary for each GPU architecture of the manifest.
  std::vector<const void *> kernels = {};
};

/// Tells an artifact from a module by its first bytes.
Result<bool> isArtifact(const std::string &path);

/// Reads the manifest without running any of the artifact's code.
Result<Manifest> readManifest(const std::string &path);

/// Fails, before any of its code runs, if this machine cannot run the artifact.
Result<Program> loadArtifact(const std::string &path);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_IO_ARTIFACT_H
