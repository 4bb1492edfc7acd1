//===- Mesh.h - Ranks arranged along named axes -----------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_MESH_H
#define SEQPAR_RUNTIME_CORE_BASE_MESH_H

#include "seqpar-runtime/ABI.h"

#include <string>
#include <vector>

namespace seqpar::runtime {

/// The ranks that differ from one rank only along some axes.
struct Group {
  int64_t size() const { return static_cast<int64_t>(ranks.size()); }
  /// The place `step` further on, around a ring. `step` is 1 or -1.
  int64_t getNeighbour(int64_t step) const {
    return (place + step + size()) % size();
  }

  /// As in the IR: "<ring, ulysses>".
  std::string name;
  /// The members' ranks in the mesh, in the group's order.
  std::vector<int> ranks;
  /// The place in `ranks` of the rank whose group this is.
  int64_t place = 0;
};

/// The last axis varies fastest in the rank number.
struct Mesh {
  struct Axis {
    std::string name;
    int size = 1;
  };

  struct Position {
    int64_t place;
    int64_t size;
  };

  int getNumRanks() const;

  /// The place of `rank` in its group, and the group's size. Cannot fail.
  Position locate(SeqparGroup group, int rank) const noexcept;

  /// The group of all axes, in which each rank's place is its number.
  SeqparGroup getAllAxes() const;

  Group getGroup(SeqparGroup group, int rank) const;

  /// As on the command line: "ring=2,ulysses=4".
  std::string str() const;

  std::vector<Axis> axes;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_BASE_MESH_H
