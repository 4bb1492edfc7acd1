//===- Instance.h - What all programs of a rank share -----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_INSTANCE_INSTANCE_H
#define SEQPAR_RUNTIME_CORE_INSTANCE_INSTANCE_H

#include "core/hal/Communicator.h"
#include "core/hal/Device.h"

#include <map>

namespace seqpar::runtime {

constexpr Seconds defaultTimeout{600};

/// The groups of one rank in one mesh.
class Groups {
public:
  Groups(Mesh mesh, int rank) : mesh(std::move(mesh)), rank(rank) {}

  const Mesh &getMesh() const { return mesh; }
  Mesh::Position locate(SeqparGroup axes) const {
    return mesh.locate(axes, rank);
  }
  const Group &get(SeqparGroup axes);

private:
  Mesh mesh;
  int rank;
  std::unordered_map<SeqparGroup, Group> groups;
};

/// A rank's device, communicators, groups, pool and poison. Its users are
/// programs and plain calls, which take turns: all work happens in a `Forward`,
/// and there is one at a time.
class Instance {
public:
  /// `ranks` carries the forwards. `host` reaches the same ranks without the
  /// device, and may be the same object. All three must outlive this.
  Instance(Communicator &host, Communicator &ranks, Device &device);
  Instance(Communicator &ranks, Device &device)
      : Instance(ranks, ranks, device) {}
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;
  ~Instance() { device.getInterruption().setSource(nullptr); }

  Device &getDevice() { return device; }
  int getRank() const { return ranks.getRank(); }
  int getNumRanks() const { return ranks.getNumRanks(); }

  /// The result lives as long as this object.
  Groups &getGroups(const Mesh &mesh);

  /// How many users have joined so far, which is the same on all ranks.
  size_t countUsers() const { return numUsers; }

  /// Fails the forward that runs, or else the next. Any thread may call this.
  void interrupt(const Status &reason) {
    device.getInterruption().raise(reason);
  }

  /// Gives up for good, and tells the other ranks why.
  void poison(const Status &reason);

  /// Whether a failure has left the ranks out of step, so that every further
  /// forward fails.
  bool isPoisoned() const { return poisoning.failed(); }

  /// Whether the last forward failed only because the ranks had other programs
  /// for one model.
  bool didProgramsDiffer() const { return hadOtherPrograms; }

  /// All ranks may call this together, in place of a further forward.
  Status close(Seconds timeout);

private:
  friend class Forward;

  Communicator &host;
  Communicator &ranks;
  Device &device;
  /// By the text of their mesh.
  std::map<std::string, Groups> meshes;
  size_t numUsers = 0;
  /// The words that every first plan is padded to: the most that any user has
  /// asked for.
  size_t firstPlanWords = 0;
  /// Whether a transfer has begun and not ended.
  bool isInFlight = false;
  bool hadOtherPrograms = false;
  Status poisoning;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_INSTANCE_INSTANCE_H
