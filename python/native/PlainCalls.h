//===- PlainCalls.h - Plans and attention without a program -----*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_PLAINCALLS_H
#define SEQPAR_PYTHON_NATIVE_PLAINCALLS_H

#include "Rank.h"
#include "core/instance/Forward.h"

#include <map>

namespace seqpar::python {

/// The rows of each rank.
struct Shards {
  std::vector<int64_t> queries;
  std::vector<int64_t> keys;
};

/// Does at run time what the compiler makes of `seqpar.parallel_attention`.
class PlainCalls {
public:
  explicit PlainCalls(Rank &rank) : rank(rank) {}

  const Rank &getRank() const { return rank; }

  runtime::Status load(int ring, int ulysses);

  /// One collective, which also compares the values of `agreed`.
  runtime::Result<Shards> plan(int64_t queries, int64_t keys,
                               const std::map<std::string, int64_t> &agreed);

  /// `own` has this rank's rows of all heads.
  runtime::Status attend(const Shards &shards, const runtime::Attention &own);

private:
  runtime::Status checkUsable() const {
    return poison.within("an earlier call failed beyond recovery");
  }

  Rank &rank;
  runtime::Status poison;
};

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_PLAINCALLS_H
