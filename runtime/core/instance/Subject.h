//===- Subject.h - What a forward is for ------------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_INSTANCE_SUBJECT_H
#define SEQPAR_RUNTIME_CORE_INSTANCE_SUBJECT_H

#include "core/base/Status.h"

namespace seqpar::runtime {

/// Each plan holds the digest of its forward's subject. The texts travel only
/// if the digests differ.
struct Subject {
  /// In the order in which they are compared.
  enum Part : uint8_t { Action, Model, Program, Entry, NumParts };

  /// Never negative.
  int64_t getDigest() const;

  std::string encode() const;

  /// The first part in which some of the encoded `subjects` differ, and a
  /// message that says how. There is one for each of `ranks`.
  static std::pair<Part, std::string>
  explain(std::span<const int> ranks, std::span<const std::string> subjects);

  /// As in "the ranks called different models".
  std::string action;
  std::string model;
  std::string program = {};
  std::string entry = {};
};

/// A hash that all ranks compute alike.
uint64_t digestBytes(std::span<const std::byte> bytes);
inline uint64_t digestText(std::string_view text) {
  return digestBytes(std::as_bytes(std::span(text)));
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_INSTANCE_SUBJECT_H
