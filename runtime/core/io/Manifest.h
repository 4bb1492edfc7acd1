//===- Manifest.h - What an artifact says of itself -------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_IO_MANIFEST_H
#define SEQPAR_RUNTIME_CORE_IO_MANIFEST_H

#include "core/base/Mesh.h"
#include "core/base/Tensor.h"

namespace seqpar::runtime {

/// Ends the refusal of an artifact for another runtime or machine.
constexpr const char *rebuildAdvice =
    "; it carries its source, so 'seqpar-compile ARTIFACT -o NEW' on this "
    "machine rebuilds it";

/// An argument or a result of an entry function.
struct Port {
  std::string name;
  TensorType type;
  /// For a replicated tensor, the group that passes the same contents.
  SeqparGroup replication = 0;
  /// As opposed to a tensor without dimensions.
  bool isScalar = false;
};

struct EntryInfo {
  std::string name;
  std::string symbol;
  std::vector<Port> arguments;
  std::vector<Port> results;
  bool communicates = false;
  bool beginsWithPlan = false;
};

struct Manifest {
  static Result<Manifest> parse(std::string_view text);

  /// Returns the index of the entry `name`. An empty name means the only entry,
  /// or else "forward".
  Result<size_t> findEntry(const std::string &name) const;

  /// Tells programs apart, whichever CPU they were compiled for.
  std::string fingerprint;
  std::string device;
  std::vector<std::string> cpuFeatures;
  /// Such as "sm_90", oldest first.
  std::vector<std::string> gpuArchitectures;
  Mesh mesh;
  /// Those that collectives are over.
  std::vector<SeqparGroup> groups;
  /// The items of the option `sequence`.
  std::vector<std::string> sequence;
  bool isHoisted = false;
  /// The number of items that every first plan is padded to.
  int64_t firstPlanItems = 0;
  std::vector<EntryInfo> entries;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_IO_MANIFEST_H
