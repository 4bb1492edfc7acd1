//===- Lengths.cpp - Arithmetic on lists of lengths -----------------------===//

#include "core/base/Lengths.h"

using namespace seqpar;
using namespace seqpar::runtime;

std::vector<int64_t> runtime::splitLengths(int64_t total, int64_t parts) {
  // Rounding down keeps the sum right, and so the error, for a negative total.
  int64_t longer = (total % parts + parts) % parts;
  std::vector<int64_t> lengths(parts, total / parts - (total % parts < 0));
  for (int64_t i = 0; i < longer; ++i)
    ++lengths[i];
  return lengths;
}

int64_t runtime::sumLengths(std::span<const int64_t> lengths) {
  uint64_t sum = 0;
  for (int64_t length : lengths)
    sum += length;
  return static_cast<int64_t>(sum);
}

Result<int64_t> runtime::getTotal(std::span<const int64_t> lengths) {
  int64_t total = 0;
  for (int64_t length : lengths)
    if (length < 0 || __builtin_add_overflow(total, length, &total))
      return failure("the lengths [", join(lengths), "] include one ",
                     length < 0 ? "that is negative" : "that is too large");
  return total;
}

std::vector<int64_t>
runtime::regroupLengths(const Mesh &mesh, const Group &from, SeqparGroup summed,
                        const Group &to, std::span<const int64_t> source) {
  std::vector<int64_t> byRank(mesh.getNumRanks());
  for (int64_t place = 0; place < from.size(); ++place)
    byRank[from.ranks[place]] = source[place];

  std::vector<int64_t> lengths;
  for (int member : to.ranks) {
    std::vector<int64_t> terms;
    for (int rank : mesh.getGroup(summed, member).ranks)
      terms.push_back(byRank[rank]);
    lengths.push_back(sumLengths(terms));
  }
  return lengths;
}
