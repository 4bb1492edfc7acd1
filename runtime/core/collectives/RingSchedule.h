//===- RingSchedule.h - Which keys move and are read when -------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_COLLECTIVES_RINGSCHEDULE_H
#define SEQPAR_RUNTIME_CORE_COLLECTIVES_RINGSCHEDULE_H

#include "core/hal/KeyRange.h"

#include <absl/container/inlined_vector.h>
#include <span>
#include <vector>

namespace seqpar::runtime {

/// Rows that follow each other both in a tensor and in the sequence.
struct Run {
  bool operator==(const Run &) const = default;

  /// The first, in its member's tensor and in the sequence.
  int64_t row;
  int64_t position;
  int64_t count;
};
using Runs = absl::InlinedVector<Run, 2>;

int64_t countRows(const Runs &runs);

/// Returns the runs of each member of a ring, of which none is empty.
///
/// In a balanced ring, each member's first rows are the next from the front of
/// the sequence, and the rest are the next from its back. The first are half as
/// many as the fewest that any member has.
std::vector<Runs> layOutRows(std::span<const int64_t> lengths, bool isBalanced);

/// The keys of each member are a block, which moves on by one member at each
/// step. All this follows from the lengths and the window alone, so the two
/// ends of a hop always agree. The other masks may be on the device.
class RingSchedule {
public:
  RingSchedule(std::vector<Runs> queries, std::vector<Runs> keys, Window reach)
      : queries(std::move(queries)), keys(std::move(keys)), reach(reach) {}

  /// The block that the member at `place` holds at `step`.
  int64_t getBlock(int64_t place, int64_t step) const {
    return (place - step + size()) % size();
  }

  const Runs &getQueries(int64_t place) const { return queries[place]; }

  /// The keys of `block` that are there at `step`: at first all, and later
  /// those that its holder or anyone further on reads.
  Runs getHeld(int64_t block, int64_t step) const;

  /// The part of `ofKeys` that any of `ofQueries` may see.
  Run findSeen(const Run &ofQueries, const Run &ofKeys) const;

private:
  int64_t size() const { return std::ssize(keys); }

  std::vector<Runs> queries;
  std::vector<Runs> keys;
  Window reach;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_COLLECTIVES_RINGSCHEDULE_H
