//===- Plan.cpp - Lengths and agreement in one all-gather -----------------===//
//
// Each rank sends two words for each item: its value, and whether the item is
// enabled on that rank. After the all-gather, every rank has the same table. A
// list of lengths is one column of it, for the ranks of this rank's group. An
// agreement is a column too, compared among the enabled ranks of each group.
//
// A rank also judges the groups that it is not in. So all find the same verdict
// from the same words, and none goes on to wait for one that has stopped.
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

static constexpr size_t wordsPerItem = 2;

size_t runtime::countPlanWords(size_t items) { return wordsPerItem * items; }

namespace {
/// The items of all members of a group, by rank.
class PlanTable {
public:
  PlanTable(const Mesh &mesh, const Group &group,
            const Forward::Gathered &gathered)
      : rows(mesh.getNumRanks()) {
    for (int64_t place = 0; place < group.size(); ++place)
      rows[group.ranks[place]] = gathered.getWords(place);
  }

  int64_t getValue(int rank, size_t item) const {
    return rows[rank][wordsPerItem * item];
  }
  bool isEnabled(int rank, size_t item) const {
    return rows[rank][wordsPerItem * item + 1] != 0;
  }

private:
  std::vector<std::span<const int64_t>> rows;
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
                      const PlanTable &table, size_t index,
                      const SeqparPlanItem &item, std::string &verdict) {
  auto differs = [&](int a, int b) {
    return table.getValue(a, index) != table.getValue(b, index);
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
      if (!table.isEnabled(rank, index))
        continue;
      ranks.push_back(rank);
      values.push_back(table.getValue(rank, index));
    }
    if (Status status = compare(ranks, values, item.kind, item.label);
        status.failed())
      verdict += concat(verdict.empty() ? "" : "\n", status.message());
  }
}

Result<std::vector<SeqparLengths>>
runtime::makePlan(Forward &forward, SeqparGroup axes, bool isFirst,
                  std::span<const SeqparPlanItem> items) {
  std::vector<int64_t> words;
  for (const SeqparPlanItem &item : items)
    words.insert(words.end(), {item.value, item.enabled});
  const Group &group = isFirst ? forward.getWorld() : forward.getGroup(axes);
  SEQPAR_LET(gathered, isFirst ? forward.meet(words)
                               : forward.gatherLaterPlan(group, words));
  PlanTable table(forward.getMesh(), group, gathered);

  std::string verdict;
  std::vector<SeqparLengths> lists;
  for (size_t index = 0; index < items.size(); ++index) {
    if (items[index].kind != SeqparPlanLength) {
      judgeItem(forward.getMesh(), group, table, index, items[index], verdict);
      continue;
    }
    std::vector<int64_t> lengths;
    for (int rank : forward.getGroup(items[index].group).ranks)
      lengths.push_back(table.getValue(rank, index));
    lists.push_back(forward.keep(std::move(lengths)));
  }
  if (!verdict.empty())
    return forward.giveVerdict(verdict);
  return lists;
}

Status runtime::checkEqual(const Group &group, std::span<const int64_t> values,
                           int64_t kind, const char *label) {
  return compare(group.ranks, values, kind, label);
}
