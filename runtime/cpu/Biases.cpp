//===- Biases.cpp - The bias of a tile of scores --------------------------===//

#include "cpu/Biases.h"

#include "core/base/Scalars.h"

#include <limits>

using namespace seqpar::runtime;

template <typename T>
static bool stage(const MaskTable &table, const BiasTile &tile, float *target,
                  int64_t stride) {
  constexpr float hidden = -std::numeric_limits<float>::infinity();
  bool isAnyVisible = false;
  for (int64_t query = 0; query < tile.numQueries; ++query) {
    const T *row = static_cast<const T *>(table.data) +
                   table.locate(tile.batch, tile.head, tile.firstQuery + query,
                                tile.firstKey);
    float *next = target + query;
    for (float key : tile.keys) {
      T element = row[static_cast<int64_t>(key) * table.key];
      if constexpr (std::is_integral_v<T>)
        *next = element != 0 ? 0 : hidden;
      else
        *next = toBase2(static_cast<float>(element));
      isAnyVisible |= *next != hidden;
      next += stride;
    }
  }
  return isAnyVisible;
}

bool seqpar::runtime::stageBiases(const MaskTables &tables,
                                  const BiasTile &tile, float *target,
                                  int64_t stride) {
  return visitDType(tables.biasType, [&]<typename T>(std::type_identity<T>) {
    return stage<T>(tables.bias, tile, target, stride);
  });
}
