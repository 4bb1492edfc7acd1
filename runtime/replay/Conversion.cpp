//===- Conversion.cpp - Changing a dtype without loss ---------------------===//

#include "replay/Conversion.h"

#include "core/base/Scalars.h"

#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <limits>

using namespace seqpar;
using namespace seqpar::runtime;

/// Returns the index of the first element that does not fit, or else `count`.
template <typename T>
static int64_t convert(const Tensor &source, T *target, bool isTruth) {
  ElementReader read = getElementReader(source.dtype);
  int64_t count = source.getNumElements();
  for (int64_t i = 0; i < count; ++i) {
    AnyNumber value = read(source.data, i);
    if constexpr (std::is_integral_v<T>) {
      if (value < std::numeric_limits<T>::min() ||
          value > (isTruth ? 1 : std::numeric_limits<T>::max()))
        return i;
    }
    target[i] = static_cast<T>(value);
    if (static_cast<AnyNumber>(target[i]) != value && !std::isnan(value))
      return i;
  }
  return count;
}

Result<Memory> runtime::convertExactly(const Tensor &source, DType dtype) {
  std::string mismatch = concat("has dtype ", getName(source.dtype),
                                ", expected ", getName(dtype));
  // A mask of floats is added to the scores, so its 0 means visible. Floats in
  // place of indices are a mistake even if they are whole.
  if (isFloat(source.dtype) ? !isFloat(dtype)
                            : isFloat(dtype) && source.dtype == DType::Bool)
    return failure(mismatch);
  int64_t count = source.getNumElements();
  Memory memory(
      static_cast<std::byte *>(std::calloc(count + 1, getByteWidth(dtype))),
      std::free);
  if (!memory)
    return failure(mismatch, ", and there is no memory to convert it");
  int64_t end = visitDType(dtype, [&]<typename T>(std::type_identity<T>) {
    return convert(source, reinterpret_cast<T *>(memory.get()),
                   dtype == DType::Bool);
  });
  if (end == count)
    return memory;
  return failure(mismatch, ", which cannot hold its element ", end, ", ",
                 std::setprecision(isFloat(source.dtype) ? 17 : 20),
                 getElementReader(source.dtype)(source.data, end));
}
