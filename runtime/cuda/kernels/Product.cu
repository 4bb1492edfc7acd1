//===- Product.cu - Products that cuBLASLt has no algorithm for -----------===//

#include "Elements.h"

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

SIMT_KERNEL(multiplyPlainly, ProductParameters, flatThreads, 1) {
  const ProductParameters &product = parameters;
  forEachElement(
      product.batch * product.rows * product.columns, [&](int64_t i) {
        int64_t batch = i / product.columns / product.rows;
        int64_t row = i / product.columns % product.rows;
        int64_t column = i % product.columns;
        auto locate = [&](const ProductParameters::Matrices &it, int64_t down,
                          int64_t across) {
          return batch * it.batch + down * it.row + across * it.column;
        };
        auto load = [&](const ProductParameters::Matrices &it, int64_t down,
                        int64_t across) {
          return loadFloat(it.data, locate(it, down, across), it.type);
        };
        float sum = product.adds ? load(product.output, row, column) : 0;
        for (int64_t k = 0; k < product.depth; ++k)
          sum += load(product.lhs, row, k) * load(product.rhs, k, column);
        storeFloat(product.output.data, locate(product.output, row, column),
                   product.output.type, sum);
      });
}
