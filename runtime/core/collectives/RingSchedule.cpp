//===- RingSchedule.cpp - Which keys move and are read when ---------------===//
//
// A member's rows are one run of the sequence, or two if the ring is balanced.
// Neither end of the keys that a query sees goes down from one query to the
// next, so a run of queries sees one run of keys: from the start of its first
// query's to the end of its last one's. A hop carries the union of those runs,
// over the members that the block has yet to visit. A block thus shrinks on its
// way, and under a narrow window little of it travels at all.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/RingSchedule.h"

#include "core/base/Lengths.h"

#include <algorithm>

using namespace seqpar;
using namespace seqpar::runtime;

int64_t runtime::countRows(const Runs &runs) {
  int64_t count = 0;
  for (const Run &run : runs)
    count += run.count;
  return count;
}

/// Adds `run`, which begins no earlier than the last of `runs`.
static void append(Runs &runs, const Run &run) {
  if (run.count == 0)
    return;
  Run *last = runs.empty() ? nullptr : &runs.back();
  if (last && run.row <= last->row + last->count &&
      run.position - run.row == last->position - last->row)
    last->count = std::max(last->count, run.row + run.count - last->row);
  else
    runs.push_back(run);
}

std::vector<Runs> runtime::layOutRows(std::span<const int64_t> lengths,
                                      bool isBalanced) {
  std::vector<Runs> members(lengths.size());
  int64_t half = std::ranges::min(lengths) / 2;
  int64_t front = 0, back = sumLengths(lengths);
  for (size_t place = 0; place < lengths.size(); ++place) {
    int64_t first = isBalanced ? half : lengths[place];
    int64_t rest = lengths[place] - first;
    append(members[place], {0, front, first});
    front += first;
    back -= rest;
    append(members[place], {first, back, rest});
  }
  return members;
}

Run RingSchedule::findSeen(const Run &ofQueries, const Run &ofKeys) const {
  auto findFor = [&](int64_t position) {
    return findVisibleKeys({reach}, position, ofKeys.position, ofKeys.count);
  };
  int64_t begin = findFor(ofQueries.position).begin;
  int64_t end = findFor(ofQueries.position + ofQueries.count - 1).end;
  return {ofKeys.row + begin, ofKeys.position + begin, end - begin};
}

Runs RingSchedule::getHeld(int64_t block, int64_t step) const {
  if (step == 0)
    return keys[block];
  Runs seen;
  for (const Run &ofKeys : keys[block])
    // Without a window, the first reader settles it.
    for (int64_t later = step;
         later < size() && std::ranges::count(seen, ofKeys) == 0; ++later)
      for (const Run &ofQueries : queries[(block + later) % size()])
        if (Run part = findSeen(ofQueries, ofKeys); part.count != 0)
          seen.push_back(part);
  std::ranges::sort(seen, {}, &Run::row);
  Runs held;
  for (const Run &run : seen)
    append(held, run);
  return held;
}
