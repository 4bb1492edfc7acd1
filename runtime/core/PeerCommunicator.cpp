//===- PeerCommunicator.cpp - Collectives from plain messages -------------===//

#include "core/PeerCommunicator.h"

#include <algorithm>

using namespace seqpar::runtime;

Result<std::vector<int64_t>>
PeerCommunicator::allGather(const Group &group, std::span<const int64_t> words,
                            Seconds timeout) {
  gathered.resize(group.size() * words.size());
  auto getPiece = [&](int64_t place) {
    return std::span(gathered).subspan(place * words.size(), words.size());
  };
  std::ranges::copy(words, getPiece(group.place).begin());
  std::vector<Transfer> transfers;
  transfers.reserve(group.size());
  for (int64_t place = 0; place < group.size(); ++place)
    transfers.push_back({std::as_bytes(getPiece(group.place)),
                         std::as_writable_bytes(getPiece(place))});
  SEQPAR_TRY(exchange(group, transfers, timeout));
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
  auto getNeighbour = [&](int64_t step) {
    return group.ranks[(group.place + group.size() + step) % group.size()];
  };
  shiftTimeout = timeout;
  Message send{getNeighbour(1), hop.send};
  Message receive{getNeighbour(-1), hop.receive};
  return start({&send, 1}, {&receive, 1});
}
