//===- Data.cu - Copies, reductions and checks ----------------------------===//

#include "Elements.h"
#include "seqpar-runtime/ABI.h"

#include <type_traits>

#include <cfloat>

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

template <typename Unit>
static SIMT_INLINE void copyUnit(const CopyParameters &copy, int64_t from,
                                 int64_t to) {
  static_cast<Unit *>(copy.target)[to] =
      static_cast<const Unit *>(copy.source)[from];
}

namespace {
struct alignas(16) Unit16 {
  uint64_t low, high;
};
} // namespace

SIMT_KERNEL(copyStrided, CopyParameters, flatThreads, 1) {
  const CopyParameters &copy = parameters;
  forEachElement(copy.count, [&](uint64_t rest) {
    int64_t from = 0;
    int64_t to = 0;
    for (int loop = 0; loop < copy.numLoops; ++loop) {
      uint64_t outer = loop + 1 == copy.numLoops ? 0 : rest / copy.sizes[loop];
      auto index = static_cast<int64_t>(rest - outer * copy.sizes[loop]);
      from += index * copy.sourceStrides[loop];
      to += index * copy.targetStrides[loop];
      rest = outer;
    }
    switch (copy.unitBytes) {
    case 16:
      return copyUnit<Unit16>(copy, from, to);
    case 8:
      return copyUnit<uint64_t>(copy, from, to);
    case 4:
      return copyUnit<uint32_t>(copy, from, to);
    case 2:
      return copyUnit<uint16_t>(copy, from, to);
    case 1:
      return copyUnit<uint8_t>(copy, from, to);
    default:
      storeFloat(copy.target, to, copy.to,
                 loadFloat(copy.source, from, copy.from));
    }
  });
}

SIMT_KERNEL(storeBits, StoreParameters, flatThreads, 1) {
  forEachElement(parameters.bytes, [&](int64_t i) {
    parameters.target[i] = parameters.bits >> (8 * i);
  });
}

/// As on the CPU: integer sums wrap, and a NaN wins over any number.
template <typename T>
static SIMT_INLINE T fold(int32_t reduction, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (reduction == SeqparReduceSum)
      return static_cast<T>(static_cast<uint64_t>(a) +
                            static_cast<uint64_t>(b));
  } else if (reduction == SeqparReduceSum || std::isnan(a) || std::isnan(b)) {
    return a + b;
  }
  return (reduction == SeqparReduceMax ? a < b : b < a) ? b : a;
}

template <typename T>
static SIMT_INLINE void reduceColumn(const ReduceParameters &reduce,
                                     int64_t i) {
  const T *column = static_cast<const T *>(reduce.parts) + i;
  T result = *column;
  for (int64_t row = 1; row < reduce.rows; ++row)
    result = fold(reduce.reduction, result, column[row * reduce.count]);
  static_cast<T *>(reduce.output)[i] = result;
}

static SIMT_INLINE void reduceFloats(const ReduceParameters &reduce,
                                     int64_t i) {
  float result = loadFloat(reduce.parts, i, reduce.type);
  for (int64_t row = 1; row < reduce.rows; ++row)
    result = fold(reduce.reduction, result,
                  loadFloat(reduce.parts, row * reduce.count + i, reduce.type));
  storeFloat(reduce.output, i, reduce.type, result);
}

SIMT_KERNEL(reduceRows, ReduceParameters, flatThreads, 1) {
  forEachElement(parameters.count, [&](int64_t i) {
    switch (parameters.type) {
    case DType::I8:
      return reduceColumn<int8_t>(parameters, i);
    case DType::I16:
      return reduceColumn<int16_t>(parameters, i);
    case DType::I32:
      return reduceColumn<int32_t>(parameters, i);
    case DType::I64:
      return reduceColumn<int64_t>(parameters, i);
    case DType::Bool:
    case DType::U8:
      return reduceColumn<uint8_t>(parameters, i);
    case DType::U16:
      return reduceColumn<uint16_t>(parameters, i);
    case DType::U32:
      return reduceColumn<uint32_t>(parameters, i);
    case DType::U64:
      return reduceColumn<uint64_t>(parameters, i);
    case DType::F64:
      return reduceColumn<double>(parameters, i);
    default:
      return reduceFloats(parameters, i);
    }
  });
}

SIMT_KERNEL(checkDocuments, DocumentsParameters, flatThreads, 1) {
  const int32_t *offsets = parameters.offsets;
  auto fail = [&](const char *message, int64_t a, int64_t b = 0,
                  int64_t c = 0) {
    auto *fault = static_cast<SeqparFault *>(parameters.fault);
    if (simt::exchangeAtomically(&fault->isSet, 1) == 0)
      *fault = {1, parameters.site, message, {parameters.length, a, b, c}};
  };
  forEachElement(parameters.count, [&](int64_t i) {
    if (i == 0 && offsets[i] != 0)
      fail(parameters.badStart, offsets[i]);
    if (i != 0 && offsets[i] < offsets[i - 1])
      fail(parameters.badStep, i, offsets[i], offsets[i - 1]);
    if (i + 1 == parameters.count && offsets[i] != parameters.length)
      fail(parameters.badEnd, offsets[i]);
  });
}

SIMT_KERNEL(mergeParts, PartsParameters, flatThreads, 1) {
  const PartsParameters &p = parameters;
  forEachElement(p.rows * p.channels, [&](int64_t i) {
    const double *logSumExps = p.logSumExps + i / p.channels;
    double largest = -DBL_MAX;
    for (int64_t part = 0; part < p.parts; ++part)
      largest = fmax(largest, logSumExps[part * p.logSumExpStride]);
    float weights = 0, sum = 0;
    for (int64_t part = 0; part < p.parts; ++part) {
      float weight = expf(
          static_cast<float>(logSumExps[part * p.logSumExpStride] - largest));
      weights += weight;
      sum = fmaf(weight, p.outputs[part * p.outputStride + i], sum);
    }
    p.merged[i] = weights == 0 ? 0 : sum / weights;
  });
}
