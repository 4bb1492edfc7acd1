//===- Communicator.cpp - Text and verdicts over any communicator ---------===//

#include "core/hal/Communicator.h"

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace seqpar;
using namespace seqpar::runtime;

Group runtime::getWorld(const Communicator &communicator) {
  Group world{"all ranks", std::vector<int>(communicator.getNumRanks()),
              communicator.getRank()};
  std::iota(world.ranks.begin(), world.ranks.end(), 0);
  return world;
}

std::vector<Transfer> runtime::layOutGather(const Group &group,
                                            std::span<const int64_t> words,
                                            std::vector<int64_t> &gathered) {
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
  return transfers;
}

Result<std::vector<std::string>> runtime::gatherText(Communicator &communicator,
                                                     const Group &group,
                                                     const std::string &text,
                                                     Seconds timeout) {
  int64_t size = std::ssize(text);
  SEQPAR_LET(sizes, communicator.allGather(group, {&size, 1}, timeout));
  std::vector<std::string> texts(group.size());
  size_t longest = std::ranges::max(sizes);
  if (longest == 0)
    return texts;

  std::vector<int64_t> words(longest / sizeof(int64_t) + 1);
  std::memcpy(words.data(), text.data(), text.size());
  SEQPAR_LET(gathered, communicator.allGather(group, words, timeout));
  for (size_t i = 0; i < texts.size(); ++i)
    texts[i].assign(reinterpret_cast<const char *>(&gathered[i * words.size()]),
                    sizes[i]);
  return texts;
}

/// Returns the ranks that hold each distinct value, as "ranks 0, 1", and the
/// value, in the order of first appearance.
static std::vector<std::pair<std::string, std::string>>
collate(std::span<const int> ranks, std::span<const std::string> values) {
  std::vector<std::pair<std::string, std::string>> collated;
  for (size_t first = 0; first < values.size(); ++first) {
    if (std::ranges::count(values.first(first), values[first]))
      continue;
    std::vector<int> holders;
    for (size_t i = first; i < values.size(); ++i)
      if (values[i] == values[first])
        holders.push_back(ranks[i]);
    collated.emplace_back(
        concat(holders.size() == 1 ? "rank " : "ranks ", join(holders)),
        values[first]);
  }
  return collated;
}

std::string runtime::describeByRank(std::span<const int> ranks,
                                    std::span<const std::string> values) {
  std::string text;
  for (const auto &[holders, value] : collate(ranks, values))
    text += concat(text.empty() ? "" : "; ", value, " on ", holders);
  return text;
}

Result<std::string> runtime::combineFailures(Communicator &communicator,
                                             const Group &group,
                                             const Status &status,
                                             Seconds timeout) {
  SEQPAR_LET(messages,
             gatherText(communicator, group, status.message(), timeout));
  auto collated = collate(group.ranks, messages);
  if (collated.size() == 1)
    return messages.front();
  // A rank that was told of another's failure has nothing to add.
  auto isEcho = [&](const std::string &message) {
    return std::ranges::any_of(collated, [&](const auto &other) {
      return !other.second.empty() &&
             message.ends_with(" failed: " + other.second);
    });
  };
  std::string text;
  for (const auto &[holders, message] : collated)
    if (!message.empty() && !isEcho(message))
      text += concat(text.empty() ? "" : "\n", holders, ": ", message);
  return text;
}
