//===- Plan.cpp - Lengths and agreement in one all-gather -----------------===//
//
// A rank's message is the index of its entry, or `refusal`, and then the value
// and the `enabled` flag of each item.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/Plan.h"

#include "core/base/Lengths.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

using namespace seqpar;
using namespace seqpar::runtime;

static constexpr int64_t refusal = -1;

static std::vector<int64_t> encode(int64_t entry,
                                   std::span<const SeqparPlanItem> items,
                                   size_t paddedItems) {
  std::vector<int64_t> words{entry};
  for (const SeqparPlanItem &item : items)
    words.insert(words.end(), {item.value, item.enabled});
  words.resize(1 + 2 * std::max(paddedItems, items.size()));
  return words;
}

namespace {
/// The messages of all members of a group, by rank.
class Messages {
public:
  Messages(const Mesh &mesh, const Group &group, std::vector<int64_t> gathered)
      : words(std::move(gathered)), starts(mesh.getNumRanks()) {
    for (size_t place = 0; place < group.ranks.size(); ++place)
      starts[group.ranks[place]] = words.size() / group.ranks.size() * place;
  }

  int64_t getEntry(int rank) const { return words[starts[rank]]; }
  int64_t getValue(int rank, size_t item) const {
    return words[starts[rank] + 1 + 2 * item];
  }
  bool isEnabled(int rank, size_t item) const {
    return words[starts[rank] + 2 + 2 * item] != 0;
  }

private:
  std::vector<int64_t> words;
  std::vector<size_t> starts;
};
} // namespace

static std::string formatValue(int64_t kind, int64_t value) {
  if (kind == SeqparPlanDigest)
    return concat("digest ", std::hex, value);
  if (kind != SeqparPlanFloat)
    return std::to_string(value);
  std::array<char, 32> text{};
  auto number = std::bit_cast<double>(value);
  // Print a widened f32 as it was written.
  if (auto narrow = static_cast<float>(number); narrow == number)
    return {text.data(), std::to_chars(text.begin(), text.end(), narrow).ptr};
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

static Status compare(std::span<const int> ranks,
                      std::span<const int64_t> values, int64_t kind,
                      const char *label) {
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end())
    return success();
  std::vector<std::string> texts;
  for (int64_t value : values)
    texts.push_back(formatValue(kind, value));
  std::string holders = describeByRank(ranks, texts);
  if (kind != SeqparPlanEvenShare)
    return failure("the ranks disagree on ", label, ": ", holders);
  int64_t total = sumLengths(values);
  return failure("even mode needs equal shards of ", label, ", but ",
                 total % std::ssize(values) != 0
                     ? concat(values.size(), " does not divide ", total)
                     : "they are unequal",
                 ": ", holders);
}

/// Compares item `index` in each of its groups that lies within `planned`.
static void judgeItem(const Mesh &mesh, const Group &planned,
                      const Messages &messages, size_t index,
                      const SeqparPlanItem &item, std::string &verdict) {
  auto differs = [&](int a, int b) {
    return messages.getValue(a, index) != messages.getValue(b, index);
  };
  if (std::ranges::adjacent_find(planned.ranks, differs) == planned.ranks.end())
    return;

  std::vector<bool> isJudged(mesh.getNumRanks());
  for (int member : planned.ranks) {
    if (isJudged[member])
      continue;
    std::vector<int> ranks;
    std::vector<int64_t> values;
    for (int rank : mesh.getGroup(item.group, member).ranks) {
      isJudged[rank] = true;
      if (!messages.isEnabled(rank, index))
        continue;
      ranks.push_back(rank);
      values.push_back(messages.getValue(rank, index));
    }
    if (Status status = compare(ranks, values, item.kind, item.label);
        status.failed())
      verdict += concat(verdict.empty() ? "" : "\n", status.message());
  }
}

/// Returns what keeps the ranks from going on, or nothing. `own` is the reason
/// for this rank's refusal, if it refused.
static Result<std::string> judge(Forward &forward, const Group &group,
                                 const Messages &messages,
                                 std::span<const SeqparPlanItem> items,
                                 const Status &own) {
  const Manifest &manifest = forward.getManifest();
  std::vector<int64_t> entries;
  entries.reserve(group.ranks.size());
  for (int rank : group.ranks)
    entries.push_back(messages.getEntry(rank));
  if (std::ranges::count(entries, refusal))
    return forward.combineFailures(group, own);

  if (std::ranges::count(entries, entries.front()) != group.size()) {
    std::vector<std::string> names;
    names.reserve(entries.size());
    for (int64_t entry : entries)
      names.push_back(concat("'", manifest.entries.at(entry).name, "'"));
    return concat("the ranks called different entries: ",
                  describeByRank(group.ranks, names));
  }

  std::string verdict;
  for (size_t index = 0; index < items.size(); ++index)
    if (items[index].kind != SeqparPlanLength)
      judgeItem(manifest.mesh, group, messages, index, items[index], verdict);
  return verdict;
}

static Result<Messages> gatherAndJudge(Forward &forward, SeqparGroup axes,
                                       bool isFirst,
                                       std::span<const SeqparPlanItem> items,
                                       const Status &own) {
  const Manifest &manifest = forward.getManifest();
  const Group &group = forward.getGroup(axes);
  auto entry = static_cast<int64_t>(forward.getEntry());
  // Only the first collective of a forward leaves no rank in the middle of it.
  bool canRecover = isFirst && forward.getTraffic().lengths == 0;
  SEQPAR_LET(gathered,
             forward.gatherWords(
                 group, encode(own.failed() ? refusal : entry, items,
                               isFirst ? forward.getFirstPlanSize() : 0)));
  Messages messages(manifest.mesh, group, std::move(gathered));
  SEQPAR_LET(verdict, judge(forward, group, messages, items, own));
  if (verdict.empty())
    return messages;
  if (canRecover)
    forward.markRecoverable();
  return failure(verdict);
}

Result<std::vector<SeqparLengths>>
runtime::makePlan(Forward &forward, SeqparGroup axes, bool isFirst,
                  std::span<const SeqparPlanItem> items) {
  std::vector<SeqparPlanItem> all(items.begin(), items.end());
  if (isFirst)
    for (const Digest &digest : forward.getDigests())
      all.push_back({SeqparPlanDigest, digest.group,
                     static_cast<int64_t>(digest.value), /*enabled=*/1,
                     digest.label.c_str()});
  SEQPAR_LET(messages, gatherAndJudge(forward, axes, isFirst, all, success()));
  std::vector<SeqparLengths> lists;
  for (size_t index = 0; index < items.size(); ++index) {
    if (items[index].kind != SeqparPlanLength)
      continue;
    std::vector<int64_t> lengths;
    for (int rank : forward.getGroup(items[index].group).ranks)
      lengths.push_back(messages.getValue(rank, index));
    lists.push_back(forward.keep(std::move(lengths)));
  }
  return lists;
}

Status runtime::refuseFirstPlan(Forward &forward, const Status &reason) {
  SeqparGroup axes = forward.getManifest().mesh.getAllAxes();
  Status verdict =
      gatherAndJudge(forward, axes, /*isFirst=*/true, {}, reason).status();
  if (forward.isRecoverable())
    return verdict;
  return failure(reason.message(),
                 "\nthe other ranks could not be told: ", verdict.message());
}

Status runtime::checkEqual(const Group &group, std::span<const int64_t> values,
                           int64_t kind, const char *label) {
  return compare(group.ranks, values, kind, label);
}
