//===- Attention.h - What an attention kernel is asked ----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_ATTENTION_H
#define SEQPAR_RUNTIME_CORE_HAL_ATTENTION_H

#include "core/base/Tensor.h"

namespace seqpar::runtime {

class Device;
class Scratch;

/// A query sees the keys that all of these allow.
struct Masks {
  /// Whether the rule of `KeyRange.h` may hide any key.
  bool dependOnPositions() const { return isCausal || documents; }

  bool isCausal = false;
  /// Global offsets, in I32.
  std::optional<Tensor> documents = {};
  /// [batch, keys] in BOOL, true where visible.
  std::optional<Tensor> keys = {};
};

/// Attention over some of the keys. A query that saw none of them has
/// the output 0 and the log-sum-exp -inf.
struct PartialResult {
  /// In f32.
  Tensor output;
  /// [batch, rows, heads]: the natural logarithm of the softmax's divisor. It
  /// is in f64, since beside a large score f32 would lose the number of keys.
  Tensor logSumExp;
};

/// Some queries and some keys of an attention.
struct Attention {
  /// The dimensions of each operand.
  enum Dim : uint8_t { Batch, Rows, Heads, Channels };

  /// The index in `key` and `value` that head `head` of `query` reads.
  int64_t getKeyHead(int64_t head) const {
    return (firstHead + head) / headsPerKey - firstHead / headsPerKey;
  }

  Tensor query;
  Tensor key;
  Tensor value;
  /// In f32, or in the dtype of the operands.
  Tensor output;
  float scale = 1;
  Masks masks = {};

  /// The global positions of the first query, key and query head.
  int64_t firstQuery = 0;
  int64_t firstKey = 0;
  int64_t firstHead = 0;
  int64_t headsPerKey = 1;

  /// The result for other keys, to be merged in. It may be the very views that
  /// are written.
  std::optional<PartialResult> earlier = {};
  /// If given, this is written too, and makes `output` a partial result.
  std::optional<Tensor> logSumExp = {};
};

/// Fails unless `keyHeads` divides `queryHeads`. Never returns 0.
Result<int64_t> countHeadsPerKey(int64_t queryHeads, int64_t keyHeads);

/// The key heads that `heads` query heads from `firstHead` on read.
struct KeyHeads {
  KeyHeads(int64_t firstHead, int64_t heads, int64_t headsPerKey)
      : first(firstHead / headsPerKey),
        count(heads == 0 ? 0
                         : (firstHead + heads - 1) / headsPerKey + 1 - first) {}

  int64_t first;
  int64_t count;
};

/// The ways in which offsets can be wrong. The first "{}" is the length.
#define SEQPAR_OFFSETS_RULE                                                    \
  "the offsets of the documents must run from 0 to {} without decreasing, "    \
  "but "
constexpr const char *noOffsets = SEQPAR_OFFSETS_RULE "there are none";
constexpr const char *badFirstOffset = SEQPAR_OFFSETS_RULE "they start at {}";
constexpr const char *badNextOffset =
    SEQPAR_OFFSETS_RULE "offset {} is {} after {}";
constexpr const char *badLastOffset = SEQPAR_OFFSETS_RULE "they end at {}";
#undef SEQPAR_OFFSETS_RULE

/// Fails unless the sizes of the operands fit each other, their heads aside.
Status checkShapes(const Attention &attention);

/// Checks all of `attention` but the ratio of its heads, for a sequence with so
/// many queries and keys in all, and makes its documents contiguous.
Status prepare(Device &device, Scratch &scratch, Attention &attention,
               int64_t allQueries, int64_t allKeys);

/// Checks and runs an attention whose operands are whole.
Status attend(Device &device, Attention attention);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_ATTENTION_H
