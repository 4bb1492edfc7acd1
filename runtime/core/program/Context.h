//===- Context.h - A program, loaded on one rank ----------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_PROGRAM_CONTEXT_H
#define SEQPAR_RUNTIME_CORE_PROGRAM_CONTEXT_H

#include "core/base/Trace.h"
#include "core/hal/Communicator.h"
#include "core/hal/Device.h"
#include "core/io/Artifact.h"
#include "core/io/Checkpoint.h"

#include <map>

namespace seqpar::runtime {

/// The communication of one forward on one rank.
struct Traffic {
  /// The counts of collectives, under the names that users see.
  std::vector<std::pair<std::string, int64_t>> getCollectives() const {
    return {{"lengths", lengths},
            {"all_to_all", allToAll},
            {"all_gather", allGather},
            {"all_reduce", allReduce},
            {"shift", shift}};
  }

  /// Plans and gathers of lengths.
  int64_t lengths = 0;
  int64_t allToAll = 0;
  int64_t allGather = 0;
  int64_t allReduce = 0;
  /// Hops around a ring.
  int64_t shift = 0;
  /// To other ranks.
  int64_t bytesSent = 0;
};

constexpr Seconds defaultTimeout{600};

struct ContextOptions {
  /// Bounds each wait for other ranks.
  Seconds timeout;
  /// Whether first plans also compare the contents of replicated tensors.
  bool checkInputs = false;
  /// If given, it must outlive the context.
  Trace *trace = nullptr;
};

/// Holds all that outlives a forward. The communicator and the device are its
/// alone, and must outlive it.
class Context {
public:
  /// Every rank calls this. It fails on all unless they have the same program,
  /// mesh and checks.
  static Result<std::unique_ptr<Context>>
  create(Program program, Checkpoint weights, Communicator &communicator,
         Device &device, ContextOptions options);

  /// Runs one forward to its end. Scalar arguments are on the host; tensors and
  /// all results are on the device. The results live until the next call,
  /// which may take them as arguments. A rank that could not get its arguments
  /// passes that failure, so that the others learn of it.
  Result<std::vector<Tensor>>
  call(size_t entry, const Result<std::vector<Tensor>> &arguments);

  /// Whether a failure has left the ranks out of step, so that every further
  /// call fails.
  bool isPoisoned() const { return poison.failed(); }

  /// The traffic of the last call.
  const Traffic &getTraffic() const { return traffic; }

  const Manifest &getManifest() const { return program.manifest; }

  /// This rank's group along `axes`.
  const Group &getGroup(SeqparGroup axes);

private:
  friend class Forward;

  Context(Program program, Checkpoint weights, Communicator &communicator,
          Device &device, ContextOptions options)
      : program(std::move(program)), weights(std::move(weights)),
        communicator(communicator), device(device), options(options) {}

  Program program;
  Checkpoint weights;
  Communicator &communicator;
  Device &device;
  ContextOptions options;
  std::unordered_map<SeqparGroup, Group> groups;
  /// By the address and size on the host.
  std::map<std::pair<std::byte *, int64_t>, Memory> residents;
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void; // NOLINT(*-naming): the standard's name.
  };
  /// On the device, by their name and the index in it.
  std::unordered_map<std::string, std::unordered_map<int64_t, Tensor>, NameHash,
                     std::equal_to<>>
      parameters;
  Traffic traffic;
  Status poison;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_PROGRAM_CONTEXT_H
