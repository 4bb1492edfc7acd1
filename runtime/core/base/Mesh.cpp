//===- Mesh.cpp - Ranks arranged along named axes -------------------------===//

#include "core/base/Mesh.h"

#include "core/base/Status.h"

using namespace seqpar::runtime;

static constexpr unsigned bitsPerAxis = 4;

int Mesh::getNumRanks() const {
  int count = 1;
  for (const Axis &axis : axes)
    count *= axis.size;
  return count;
}

SeqparGroup Mesh::getAllAxes() const {
  SeqparGroup group = 0;
  for (size_t i = 0; i < axes.size(); ++i)
    group = group << bitsPerAxis | (i + 1);
  return group;
}

/// Calls `visit` with each axis of `group`, fastest first, and the distance in
/// ranks between neighbours along it.
template <typename Visit>
static void forEachAxis(const Mesh &mesh, SeqparGroup group, Visit visit) {
  for (; group != 0; group >>= bitsPerAxis) {
    size_t position = group % (1U << bitsPerAxis) - 1;
    int stride = 1;
    for (size_t later = position + 1; later < mesh.axes.size(); ++later)
      stride *= mesh.axes[later].size;
    visit(mesh.axes[position], stride);
  }
}

Mesh::Position Mesh::locate(SeqparGroup group, int rank) const noexcept {
  Position position{0, 1};
  forEachAxis(*this, group, [&](const Axis &axis, int stride) {
    position.place += rank / stride % axis.size * position.size;
    position.size *= axis.size;
  });
  return position;
}

Group Mesh::getGroup(SeqparGroup group, int rank) const {
  std::vector<int> ranks{rank};
  std::vector<std::string> names;
  forEachAxis(*this, group, [&](const Axis &axis, int stride) {
    int coordinate = rank / stride % axis.size;
    std::vector<int> widened;
    for (int step = 0; step < axis.size; ++step)
      for (int member : ranks)
        widened.push_back(member + (step - coordinate) * stride);
    ranks = std::move(widened);
    names.insert(names.begin(), axis.name);
  });
  return {concat("<", join(names), ">"), ranks, locate(group, rank).place};
}

std::string Mesh::str() const {
  std::string text;
  for (const Axis &axis : axes)
    text += concat(text.empty() ? "" : ",", axis.name, "=", axis.size);
  return text;
}
