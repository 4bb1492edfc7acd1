//===- Compare.cpp - Results against expected values ----------------------===//

#include "replay/Compare.h"

#include "core/base/Scalars.h"

#include <cmath>
#include <iostream>

using namespace seqpar;
using namespace seqpar::runtime;

/// The dtypes may differ, since references are often kept in more precision.
static double getLargestDifference(const Tensor &a, const Tensor &b) {
  auto readA = getElementReader(a.dtype);
  auto readB = getElementReader(b.dtype);
  AnyNumber largest = 0;
  for (int64_t i = 0, count = a.getNumElements(); i < count; ++i) {
    AnyNumber x = readA(a.data, i);
    AnyNumber y = readB(b.data, i);
    if (std::isnan(x) || std::isnan(y))
      return std::nan("");
    // Equal infinities differ by nothing.
    if (x != y)
      largest = std::max(largest, std::abs(x - y));
  }
  return static_cast<double>(largest);
}

Status runtime::compareWithFile(const std::vector<NamedTensor> &results,
                                const std::string &path, double tolerance) {
  SEQPAR_LET(file, SafetensorsFile::open(path));
  double largest = 0;
  std::string worst;
  for (const auto &[name, tensor] : results) {
    SEQPAR_LET(expected, file.get(name));
    if (expected.sizes != tensor.sizes)
      return failure("the result '", name, "' has shape ",
                     formatShape(tensor.sizes), ", but '", path, "' has ",
                     formatShape(expected.sizes));
    double difference = getLargestDifference(tensor, expected);
    if (!std::isnan(largest) &&
        (std::isnan(difference) || difference > largest)) {
      largest = difference;
      worst = name;
    }
  }

  std::cout << concat("largest absolute difference: ", largest, " (from '",
                      path, "')\n")
            << std::flush;
  if (std::isnan(largest))
    return failure("the result '", worst, "' or its value in '", path,
                   "' holds a NaN");
  if (largest > tolerance)
    return failure("the result '", worst, "' differs from '", path, "' by ",
                   largest, ", which is past the tolerance of ", tolerance);
  return success();
}
