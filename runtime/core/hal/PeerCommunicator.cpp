//===- PeerCommunicator.cpp - Collectives from plain messages -------------===//

#include "core/hal/PeerCommunicator.h"

using namespace seqpar::runtime;

Result<std::vector<int64_t>>
PeerCommunicator::allGather(const Group &group, std::span<const int64_t> words,
                            Seconds timeout) {
  SEQPAR_TRY(exchange(group, layOutGather(group, words, gathered), timeout));
  return gathered;
}

Status PeerCommunicator::exchange(const Group &group,
                                  std::span<const Transfer> transfers,
                                  Seconds timeout) {
  if (group.size() == 1)
    return success();
  std::vector<Message> sends, receives;
  for (int64_t place = 0; place < group.size(); ++place) {
    if (place == group.place)
      continue;
    sends.push_back({group.ranks[place], transfers[place].send});
    receives.push_back({group.ranks[place], transfers[place].receive});
  }
  SEQPAR_TRY(start(sends, receives));
  return finish(timeout);
}

Status PeerCommunicator::startShift(const Group &group, const Transfer &hop,
                                    Seconds timeout) {
  shiftTimeout = timeout;
  Message send{group.ranks[group.getNeighbour(1)], hop.send};
  Message receive{group.ranks[group.getNeighbour(-1)], hop.receive};
  return start({&send, 1}, {&receive, 1});
}
