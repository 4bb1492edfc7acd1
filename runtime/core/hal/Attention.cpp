//===- Attention.cpp - Checking the operands of attention -----------------===//

#include "core/hal/Attention.h"

#include "core/hal/Staging.h"

#include <array>

using namespace seqpar;
using namespace seqpar::runtime;

Result<int64_t> runtime::countHeadsPerKey(int64_t queryHeads,
                                          int64_t keyHeads) {
  if (queryHeads == 0)
    return 1;
  if (keyHeads == 0 || queryHeads % keyHeads != 0)
    return failure(keyHeads, " key heads do not divide ", queryHeads,
                   " query heads");
  return queryHeads / keyHeads;
}

Status runtime::checkShapes(const Attention &attention) {
  const Shape &query = attention.query.sizes;
  const Shape &key = attention.key.sizes;
  const Shape &value = attention.value.sizes;
  auto expectEqual = [](const char *what, const char *first, int64_t firstSize,
                        const char *second, int64_t secondSize) {
    return firstSize == secondSize
               ? success()
               : failure(what, " is ", firstSize, " for the ", first, ", but ",
                         secondSize, " for the ", second);
  };
  const Shape &output = attention.output.sizes;
  constexpr std::array names = {"the batch size", "the number of rows",
                                "the number of heads", "the head size"};
  for (int dim : {Attention::Batch, Attention::Channels})
    SEQPAR_TRY(expectEqual(names[dim], "query", query[dim], "key", key[dim]));
  for (int dim : {Attention::Batch, Attention::Rows, Attention::Heads}) {
    SEQPAR_TRY(expectEqual(names[dim], "key", key[dim], "value", value[dim]));
    SEQPAR_TRY(
        expectEqual(names[dim], "query", query[dim], "result", output[dim]));
  }
  SEQPAR_TRY(expectEqual(names[Attention::Channels], "value",
                         value[Attention::Channels], "result",
                         output[Attention::Channels]));

  Shape maskSizes{key[Attention::Batch], key[Attention::Rows]};
  if (attention.masks.keys && attention.masks.keys->sizes != maskSizes)
    return failure("the key mask has shape ",
                   formatShape(attention.masks.keys->sizes),
                   ", but [batch, keys] is ", formatShape(maskSizes));
  return success();
}

Status runtime::prepare(Device &device, Scratch &scratch, Attention &attention,
                        int64_t allQueries, int64_t allKeys) {
  SEQPAR_TRY(checkShapes(attention));
  std::optional<Tensor> &documents = attention.masks.documents;
  if (!documents)
    return success();
  if (allQueries != allKeys)
    return failure("documents need as many keys as queries, but there are ",
                   allKeys, " keys and ", allQueries, " queries");
  if (documents->getNumElements() == 0)
    return failure(substitute(noOffsets, {&allKeys, 1}));
  SEQPAR_LET(packed, makeContiguous(device, scratch, *documents));
  documents = packed;
  return device.checkDocuments(packed, allKeys);
}

Status runtime::attend(Device &device, Attention attention) {
  const Shape &query = attention.query.sizes;
  const Shape &key = attention.key.sizes;
  Scratch scratch(device.getMemory());
  SEQPAR_TRY(prepare(device, scratch, attention, query[Attention::Rows],
                     key[Attention::Rows]));
  SEQPAR_LET(headsPerKey,
             countHeadsPerKey(query[Attention::Heads], key[Attention::Heads]));
  attention.headsPerKey = headsPerKey;
  if (attention.output.getNumElements() == 0)
    return success();
  return device.attend(attention, [] {});
}
