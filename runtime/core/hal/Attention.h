//===- Attention.h - What an attention kernel is asked ----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_HAL_ATTENTION_H
#define SEQPAR_RUNTIME_CORE_HAL_ATTENTION_H

#include "core/base/Tensor.h"
#include "core/hal/KeyRange.h"

namespace seqpar::runtime {

class Device;
class Scratch;

/// Takes a negative number for no bound.
inline Window makeWindow(int64_t before, int64_t after) {
  auto bound = [](int64_t it) { return it < 0 || it > noBound ? noBound : it; };
  return {bound(before), bound(after)};
}

/// A query sees the keys that all of these allow.
struct Masks {
  /// Whether any of these hides a key from only some queries.
  bool dependOnPositions() const {
    return isCausal || documents || hasWindow() || hasTables();
  }
  bool hasWindow() const {
    return window.before != noBound || window.after != noBound;
  }
  bool hasTables() const { return bias || blocks; }

  /// The window and `isCausal` together.
  Window getReach() const {
    return {window.before, isCausal ? 0 : window.after};
  }

  bool isCausal = false;
  /// Global offsets, in I32.
  std::optional<Tensor> documents = {};
  /// [batch, keys] in BOOL, true where visible.
  std::optional<Tensor> keys = {};
  Window window = {};
  /// [batch or 1, all heads or 1, all queries or 1, all keys]. Floats are added
  /// to the scaled scores, and BOOL is true where visible.
  std::optional<Tensor> bias = {};
  /// [batch or 1, all heads or 1, query blocks, key blocks] in BOOL.
  std::optional<Tensor> blocks = {};
  int64_t blockSize = 0;
};

/// The sizes of an attention over all ranks.
struct WholeSizes {
  int64_t queries;
  int64_t keys;
  int64_t heads;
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

  PositionMasks getPositionMasks() const;
  MaskTables getTables() const;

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

/// Fails unless the sizes of the operands and masks fit each other and `whole`,
/// the heads of the key aside.
Status checkShapes(const Attention &attention, const WholeSizes &whole);

/// Also checks the documents, and makes them contiguous.
Status prepare(Device &device, Scratch &scratch, Attention &attention,
               const WholeSizes &whole);

/// Checks and runs an attention whose operands are whole.
Status attend(Device &device, Attention attention);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_HAL_ATTENTION_H
