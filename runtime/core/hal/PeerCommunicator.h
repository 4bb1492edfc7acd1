//===- PeerCommunicator.h - Collectives from plain messages -----*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_PEERCOMMUNICATOR_H
#define SEQPAR_RUNTIME_CORE_HAL_PEERCOMMUNICATOR_H

#include "core/hal/Communicator.h"

namespace seqpar::runtime {

/// A communicator over any transport that can move a round of messages in the
/// host's memory.
class PeerCommunicator : public Communicator {
public:
  PeerCommunicator(int rank, int numRanks) : rank(rank), numRanks(numRanks) {}

  int getRank() const final { return rank; }
  int getNumRanks() const final { return numRanks; }

  Result<std::vector<int64_t>> allGather(const Group &group,
                                         std::span<const int64_t> words,
                                         Seconds timeout) override;
  Status exchange(const Group &group, std::span<const Transfer> transfers,
                  Seconds timeout) final;
  Status startShift(const Group &group, const Transfer &hop,
                    Seconds timeout) final;
  Status finishShift() final { return finish(shiftTimeout); }

protected:
  struct Message {
    int peer;
    std::span<const std::byte> bytes;
  };

  /// A round has at most one message to and one from each other rank.
  virtual Status start(std::span<const Message> sends,
                       std::span<const Message> receives) = 0;
  virtual Status finish(Seconds timeout) = 0;

private:
  int rank;
  int numRanks;
  Seconds shiftTimeout{};
  /// Outlives a failed gather, whose messages may still arrive.
  std::vector<int64_t> gathered;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_PEERCOMMUNICATOR_H
