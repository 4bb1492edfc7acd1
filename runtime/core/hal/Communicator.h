//===- Communicator.h - How ranks reach each other --------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_COMMUNICATOR_H
#define SEQPAR_RUNTIME_CORE_HAL_COMMUNICATOR_H

#include "core/base/Mesh.h"
#include "core/base/Status.h"

#include <chrono>
#include <cstddef>
#include <span>

namespace seqpar::runtime {

using Seconds = std::chrono::duration<double>;

/// What this rank trades with one member of a group, in device memory.
struct Transfer {
  std::span<const std::byte> send;
  std::span<std::byte> receive;
};

/// Every member of a group makes the same calls on it, in the same order. After
/// a failure, the buffers of the call may still be written, and only `abort`
/// may be called. Transfers are ordered with the device's work, and like that
/// they may only be enqueued.
class Communicator {
public:
  virtual ~Communicator() = default;

  virtual int getRank() const = 0;
  virtual int getNumRanks() const = 0;

  /// Sets up `group` for later calls. All ranks call this together, each with
  /// its own group along the same axes.
  virtual Status prepare(const Group &group, Seconds timeout) {
    return success();
  }

  /// Returns the `words` of all members, in the group's order. This is host
  /// memory, and all members pass equally many.
  virtual Result<std::vector<int64_t>> allGather(const Group &group,
                                                 std::span<const int64_t> words,
                                                 Seconds timeout) = 0;

  /// Carries out `transfers[i]` with member i. This rank's own is ignored.
  virtual Status exchange(const Group &group,
                          std::span<const Transfer> transfers,
                          Seconds timeout) = 0;

  /// Begins a hop around the group, which has several members: `hop` is sent to
  /// the next member and received from the one before. The device's later work
  /// does not wait for it. No other transfer may begin before `finishShift`.
  virtual Status startShift(const Group &group, const Transfer &hop,
                            Seconds timeout) = 0;
  /// Moves the hop along without waiting. A failure is kept for `finishShift`.
  virtual void advanceShift() {}
  virtual Status finishShift() = 0;

  /// Ends a forward on all ranks. Where a failed kernel does not stop its rank
  /// at once, this fails the ranks that may have got its undefined results.
  virtual Status shareFaults(Seconds timeout) { return success(); }

  /// Gives up for good, and tells the other ranks why if the transport can.
  virtual void abort(const std::string &reason) = 0;

  /// After `abort`, whether the buffers of a failed call may be freed.
  virtual bool isQuiet() const { return false; }

  /// Fails, without waiting, if another rank has given up or this one is told
  /// to stop.
  virtual Status poll() { return success(); }

  /// All ranks may call this together, as their last call. It may wait for the
  /// others, which a destructor never does for long.
  virtual Status close(Seconds timeout) { return success(); }
};

/// The communicator of a mesh of one rank.
class SoloCommunicator final : public Communicator {
public:
  int getRank() const override { return 0; }
  int getNumRanks() const override { return 1; }
  Result<std::vector<int64_t>>
  allGather(const Group &, std::span<const int64_t> words, Seconds) override {
    return std::vector<int64_t>(words.begin(), words.end());
  }
  Status exchange(const Group &, std::span<const Transfer>, Seconds) override {
    return success();
  }
  Status startShift(const Group &, const Transfer &, Seconds) override {
    return failure("one rank has no neighbour");
  }
  Status finishShift() override { return success(); }
  void abort(const std::string &) override {}
};

/// The group of all ranks, for use before a mesh is known.
Group getWorld(const Communicator &communicator);

/// Makes `gathered` the result of an all-gather with only this rank's `words`
/// filled in, and returns the transfers that bring the rest.
std::vector<Transfer> layOutGather(const Group &group,
                                   std::span<const int64_t> words,
                                   std::vector<int64_t> &gathered);

/// Returns the `text` of every member of `group`.
Result<std::vector<std::string>> gatherText(Communicator &communicator,
                                            const Group &group,
                                            const std::string &text,
                                            Seconds timeout);

/// Says who holds which value: "19 on ranks 0, 1; 20 on rank 2".
std::string describeByRank(std::span<const int> ranks,
                           std::span<const std::string> values);

/// Returns the same text on every member of `group`: each distinct failure with
/// the ranks that had it, or nothing if all passed success.
Result<std::string> combineFailures(Communicator &communicator,
                                    const Group &group, const Status &status,
                                    Seconds timeout);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_COMMUNICATOR_H
