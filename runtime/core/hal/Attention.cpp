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

PositionMasks Attention::getPositionMasks() const {
  if (!masks.documents)
    return {masks.getReach()};
  return {masks.getReach(),
          reinterpret_cast<const int32_t *>(masks.documents->data),
          masks.documents->getNumElements()};
}

MaskTables Attention::getTables() const {
  auto getTable = [&](const std::optional<Tensor> &tensor) -> MaskTable {
    if (!tensor || tensor->getNumElements() == 0)
      return {};
    auto getStride = [&](size_t dim) {
      return tensor->sizes[dim] == 1 ? 0 : tensor->strides[dim];
    };
    return {tensor->at(firstHead * getStride(1)), getStride(0), getStride(1),
            getStride(2), getStride(3)};
  };
  return {getTable(masks.bias), getTable(masks.blocks), masks.blockSize,
          masks.bias ? masks.bias->dtype : DType::Bool};
}

/// The first `broadcast` of `sizes` may also be 1.
static Status checkTable(const char *name, const Tensor &table,
                         const char *meaning, const Shape &sizes,
                         size_t broadcast) {
  bool fits = table.sizes.size() == sizes.size();
  std::vector<std::string> wanted;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    bool mayBeOne = dim < broadcast && sizes[dim] != 1;
    wanted.push_back(concat(sizes[dim], mayBeOne ? " or 1" : ""));
    fits = fits && (table.sizes[dim] == sizes[dim] ||
                    (mayBeOne && table.sizes[dim] == 1));
  }
  return fits ? success()
              : failure("the ", name, " has shape ", formatShape(table.sizes),
                        ", but ", meaning, " is [", join(wanted), "]");
}

static Status checkTables(const Masks &masks, int64_t batch,
                          const WholeSizes &whole) {
  if (masks.bias)
    SEQPAR_TRY(checkTable("bias", *masks.bias, "[batch, heads, queries, keys]",
                          {batch, whole.heads, whole.queries, whole.keys}, 3));
  if (!masks.blocks)
    return success();
  if (masks.blockSize <= 0 || masks.blockSize % 64 != 0)
    return failure("the block size of the block mask is ", masks.blockSize,
                   ", but must be a positive multiple of 64");
  auto countBlocks = [&](int64_t rows) {
    return rows / masks.blockSize + (rows % masks.blockSize != 0);
  };
  return checkTable(
      "block mask", *masks.blocks,
      concat("[batch, heads, query blocks, key blocks] for the block size ",
             masks.blockSize)
          .c_str(),
      {batch, whole.heads, countBlocks(whole.queries), countBlocks(whole.keys)},
      2);
}

Status runtime::checkShapes(const Attention &attention,
                            const WholeSizes &whole) {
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
  return checkTables(attention.masks, query[Attention::Batch], whole);
}

Status runtime::prepare(Device &device, Scratch &scratch, Attention &attention,
                        const WholeSizes &whole) {
  SEQPAR_TRY(checkShapes(attention, whole));
  std::optional<Tensor> &documents = attention.masks.documents;
  if (!documents)
    return success();
  if (whole.queries != whole.keys)
    return failure("documents need as many keys as queries, but there are ",
                   whole.keys, " keys and ", whole.queries, " queries");
  if (documents->getNumElements() == 0)
    return failure(substitute(noOffsets, {&whole.keys, 1}));
  SEQPAR_LET(packed, makeContiguous(device, scratch, *documents));
  documents = packed;
  return device.checkDocuments(packed, whole.keys);
}

Status runtime::attend(Device &device, Attention attention) {
  const Shape &query = attention.query.sizes;
  const Shape &key = attention.key.sizes;
  Scratch scratch(device.getMemory());
  SEQPAR_TRY(prepare(
      device, scratch, attention,
      {query[Attention::Rows], key[Attention::Rows], query[Attention::Heads]}));
  SEQPAR_LET(headsPerKey,
             countHeadsPerKey(query[Attention::Heads], key[Attention::Heads]));
  attention.headsPerKey = headsPerKey;
  if (attention.output.getNumElements() == 0)
    return success();
  return device.attend(attention, [] {});
}
