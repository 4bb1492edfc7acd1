//===- Axes.cpp - Indices that outlast transposes and reshapes ------------===//
//
// An index is a number with digits of mixed bases, and each digit is an axis. A
// transpose then only reorders indices, and a reshape regroups their digits, so
// neither needs arithmetic. To cut an index among dimensions, `cut` hands out
// its digits from the least significant on, and splits one that a border falls
// into. Sizes are symbolic, so each of those divisions must be seen to be
// exact.
//
//===----------------------------------------------------------------------===//

#include "Axes.h"

using namespace mlir;
using namespace seqpar;

static bool isOne(LengthExpr size) {
  return size->isConstant() && size->constant == 1;
}

Axes AxisTable::create(LengthExpr size) {
  if (isOne(size))
    return {};
  Axis axis = entries.size();
  entries.push_back({size, axis});
  return {axis};
}

void AxisTable::split(Axis axis, LengthExpr outer, LengthExpr inner) {
  for (LengthExpr size : {outer, inner}) {
    entries[axis].parts.push_back(entries.size());
    entries.push_back({size, getRoot(axis)});
  }
}

Axes AxisTable::flatten(ArrayRef<Axis> index) const {
  Axes flat;
  for (Axis axis : index)
    flat.append(entries[axis].parts.empty() ? Axes{axis}
                                            : flatten(entries[axis].parts));
  return flat;
}

Axes AxisTable::flatten(const Place &place) const {
  Axes flat;
  for (const Axes &index : place)
    flat.append(flatten(index));
  return flat;
}

LengthExpr AxisTable::getSize(ArrayRef<Axis> index) const {
  return exprs.multiply(
      llvm::map_to_vector(index, [&](Axis it) { return entries[it].size; }));
}

std::optional<Place> AxisTable::cut(ArrayRef<Axis> index,
                                    ArrayRef<LengthExpr> sizes) {
  Axes rest = flatten(index);
  Place place(sizes.size());
  size_t first = llvm::find_if_not(sizes, isOne) - sizes.begin();
  if (first == sizes.size())
    return rest.empty() ? std::optional(place) : std::nullopt;
  for (size_t dim = sizes.size() - 1; dim > first; --dim) {
    for (LengthExpr missing = sizes[dim]; !isOne(missing);) {
      if (rest.empty())
        return std::nullopt;
      LengthExpr size = entries[rest.back()].size;
      if (LengthExpr left = exprs.divide(missing, size)) {
        place[dim].insert(place[dim].begin(), rest.pop_back_val());
        missing = left;
      } else if (LengthExpr outer = exprs.divide(size, missing)) {
        split(rest.back(), outer, missing);
        rest = flatten(rest);
      } else {
        return std::nullopt;
      }
    }
  }
  // A dynamic size needs no proof, since it is what the others leave.
  LengthExpr size = getSize(rest);
  if (rest.empty() || (size->isConstant() && sizes[first]->isConstant() &&
                       size != sizes[first]))
    return std::nullopt;
  place[first] = rest;
  return place;
}

Axes AxisTable::intersect(ArrayRef<Axis> a, ArrayRef<Axis> b) const {
  return subtract(a, subtract(a, b));
}

Axes AxisTable::subtract(ArrayRef<Axis> a, ArrayRef<Axis> b) const {
  Axes removed = flatten(b);
  return llvm::filter_to_vector<2>(
      flatten(a), [&](Axis it) { return !llvm::is_contained(removed, it); });
}
