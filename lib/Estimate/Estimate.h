//===- Estimate.h - The cost of a module on each mesh -----------*- C++ -*-===//

#ifndef SEQPAR_LIB_ESTIMATE_ESTIMATE_H
#define SEQPAR_LIB_ESTIMATE_ESTIMATE_H

#include "Meter.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace seqpar {

struct EstimateRequest {
  /// Text or bytecode.
  llvm::MemoryBufferRef source;
  /// Empty for the only entry, or "forward".
  std::string entry;
  int64_t ranks = 1;
  /// Items AXIS=SIZE that all meshes have.
  std::vector<std::string> pinned;
  ArgumentSizes sizes;
  Hardware hardware;
  /// As the option of --seqpar-parallelize.
  std::vector<std::string> sequence = {};
};

struct MeshEstimate {
  /// As --mesh takes it.
  std::vector<std::string> getItems() const;

  std::vector<std::pair<std::string, int64_t>> axes;
  Cost cost;
  /// Why the module cannot run or be estimated on this mesh, if so.
  std::string error;
  std::set<std::string> warnings;
};

/// Compiles the module as far as buffers for each mesh of that many ranks, and
/// walks it. Those that fit come first, the fastest in front, and those with an
/// error last. Fails if all have one. `report` gets the numbers of meshes done
/// and in all, on any thread.
llvm::Expected<std::vector<MeshEstimate>>
estimateMeshes(const EstimateRequest &request,
               llvm::function_ref<void(size_t, size_t)> report);

/// A module that has been compiled for one mesh, to be walked many times.
class CompiledForEstimate {
public:
  CompiledForEstimate(llvm::MemoryBufferRef source, MeshEstimate &estimate,
                      llvm::ArrayRef<std::string> sequence = {});

  /// Sets the cost or the error of the estimate, for the entry `name`.
  void walk(llvm::StringRef name, const ArgumentSizes &sizes,
            const Hardware &hardware);

private:
  MeshEstimate &estimate;
  mlir::MLIRContext context;
  mlir::ScopedDiagnosticHandler handler;
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

} // namespace seqpar

#endif // SEQPAR_LIB_ESTIMATE_ESTIMATE_H
