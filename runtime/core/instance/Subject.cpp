//===- Subject.cpp - What a forward is for --------------------------------===//

#include "core/instance/Subject.h"

#include "core/hal/Communicator.h"

#include <algorithm>
#include <array>

// So that the library runs on machines without xxHash.
#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace seqpar::runtime;

uint64_t seqpar::runtime::digestBytes(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string Subject::encode() const {
  return action + '\0' + model + '\0' + program + '\0' + entry;
}

int64_t Subject::getDigest() const {
  return static_cast<int64_t>(digestText(encode()) >> 1);
}

std::pair<Subject::Part, std::string>
Subject::explain(std::span<const int> ranks,
                 std::span<const std::string> subjects) {
  std::array<std::vector<std::string>, NumParts> parts;
  for (const std::string &subject : subjects) {
    std::istringstream stream(subject);
    for (std::vector<std::string> &values : parts)
      std::getline(stream, values.emplace_back(), '\0');
  }
  auto differs = [&](Part part) {
    return std::ranges::count(parts[part], parts[part].front()) !=
           std::ssize(ranks);
  };
  if (differs(Action)) {
    for (size_t i = 0; i < ranks.size(); ++i)
      parts[Action][i] += " " + parts[Model][i];
    return {Action, "the ranks are out of step: " +
                        describeByRank(ranks, parts[Action])};
  }
  Part part = differs(Model) ? Model : differs(Program) ? Program : Entry;
  constexpr std::array nouns{"", "models", "programs", "entries"};
  return {part, concat("the ranks ", parts[Action].front(), " different ",
                       nouns[part], ": ", describeByRank(ranks, parts[part]))};
}
