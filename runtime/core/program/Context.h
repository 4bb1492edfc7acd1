//===- Context.h - A program in a runtime instance --------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_PROGRAM_CONTEXT_H
#define SEQPAR_RUNTIME_CORE_PROGRAM_CONTEXT_H

#include "core/io/Artifact.h"
#include "core/program/ProgramForward.h"

namespace seqpar::runtime {

struct ContextOptions {
  /// Bounds each wait for other ranks.
  Seconds timeout;
  /// Whether first plans also compare the contents of replicated tensors.
  bool checkInputs = false;
  /// If given, it must outlive the context.
  Trace *trace = nullptr;
  /// Tells this model from others with the same program. By default, models are
  /// numbered as they are loaded.
  std::string model = {};
  /// Whether even an entry without collectives begins with a plan.
  bool alwaysMeets = false;
};

/// It must not outlive its instance.
class Context {
public:
  /// Every rank calls this. It fails on all unless they have the same program,
  /// mesh and checks. A rank that has no program passes that failure.
  static Result<std::unique_ptr<Context>>
  create(Instance &instance, Result<Program> program, ContextOptions given);

  /// Runs one forward to its end. Scalar arguments are on the host; tensors and
  /// all results are on the device. A rank that could not get its arguments
  /// passes that failure, so that the others learn of it. Ranks whose `note`
  /// differs count as calling different programs.
  Result<HeldTensors> call(size_t entry,
                           const Result<std::vector<Tensor>> &arguments,
                           Parameters &parameters, std::string_view note = {});

  /// The traffic of the last call.
  const Traffic &getTraffic() const { return traffic; }

  const Manifest &getManifest() const { return program.manifest; }

  /// Whether `entry` meets the other ranks before it does anything else.
  bool beginsByMeeting(const EntryInfo &entry) const;

private:
  Context(Instance &instance, Program loaded, ContextOptions given);

  Status load(Forward &forward);
  Status run(ProgramForward &forward, size_t entry,
             const Result<std::vector<Tensor>> &arguments);

  Instance &instance;
  Program program;
  ContextOptions options;
  std::string identity;
  Groups *groups = nullptr;
  std::unique_ptr<Kernels> kernels;
  Residents constants;
  Traffic traffic;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_PROGRAM_CONTEXT_H
