//===- CudnnGraph.cpp - Running the graph of an attention -----------------===//
//
// The front end spells an attention as products, reductions and pointwise
// operations. This runs them as they are written, in f64, on the matrices of
// one head at a time. So a hidden NaN in the values meets a weight of zero, and
// spoils the row, as it does on a GPU.
//
//===----------------------------------------------------------------------===//

#include "CudnnDescriptor.h"
#include "Floats.h"

#include <algorithm>
#include <cmath>
#include <cstring>

using namespace doubles;

namespace {
enum Dim : uint8_t { Batch, Heads, Rows, Columns };

struct TensorInfo {
  explicit TensorInfo(const Descriptor &tensor)
      : id(tensor.getWord(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
        sizes(tensor.getWords(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(tensor.getWords(CUDNN_ATTR_TENSOR_STRIDES)),
        isVirtual(tensor.isSet(CUDNN_ATTR_TENSOR_IS_VIRTUAL)),
        isByValue(tensor.isSet(CUDNN_ATTR_TENSOR_IS_BY_VALUE)) {
    int64_t code = tensor.getWord(CUDNN_ATTR_TENSOR_DATA_TYPE);
    type = code == CUDNN_DATA_HALF       ? DType::F16
           : code == CUDNN_DATA_BFLOAT16 ? DType::BF16
           : code == CUDNN_DATA_INT32    ? DType::I32
                                         : DType::F32;
    if (isByValue) {
      sizes.resize(4, 1);
      strides.resize(4, 1);
    }
    require(sizes.size() == 4 && strides.size() == 4,
            "a tensor does not have four dimensions");
  }

  int64_t locate(int64_t batch, int64_t head, int64_t row,
                 int64_t column) const {
    return batch * strides[Batch] + head * strides[Heads] +
           row * strides[Rows] + column * strides[Columns];
  }

  /// From the first element to the last.
  int64_t getSpan() const {
    return locate(sizes[0] - 1, sizes[1] - 1, sizes[2] - 1, sizes[3] - 1) + 1;
  }

  int64_t id;
  std::vector<int64_t> sizes, strides;
  bool isVirtual, isByValue;
  DType type;
};

/// A dimension of size 1 is broadcast.
struct Matrix {
  Matrix(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), elements(rows * columns) {}

  double &at(int64_t row, int64_t column) {
    return elements[(rows == 1 ? 0 : row) * columns +
                    (columns == 1 ? 0 : column)];
  }

  int64_t rows, columns;
  std::vector<double> elements;
};

/// The tensors that are not virtual, by their ids.
struct Bindings {
  std::map<int64_t, void *> addresses;
  std::map<int64_t, double> scalars;
};

/// Runs a graph for one head of one sample.
class Interpreter {
public:
  Interpreter(const Bindings &bindings, int64_t batch, int64_t head,
              int64_t heads)
      : bindings(bindings), batch(batch), head(head), heads(heads) {}

  void run(const Descriptor &operation);

private:
  Matrix &get(const Descriptor &tensor);
  int64_t getLength(const Descriptor &product, Descriptor::Name name,
                    int64_t size);
  void multiply(const Descriptor &operation, Matrix &result);
  void reduce(const Descriptor &operation, Matrix &result);
  void map(const Descriptor &operation, Matrix &result);

  const Bindings &bindings;
  int64_t batch, head, heads;
  /// Rows from this one on are not written.
  int64_t queries = INT64_MAX;
  std::map<int64_t, Matrix> values;
};
} // namespace

static const Descriptor &getResult(const Descriptor &operation) {
  return operation.follow(
      operation.type == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR
          ? CUDNN_ATTR_OPERATION_MATMUL_CDESC
      : operation.type == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR
          ? CUDNN_ATTR_OPERATION_REDUCTION_YDESC
          : CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
}

Matrix &Interpreter::get(const Descriptor &tensor) {
  TensorInfo info(tensor);
  auto [known, isNew] =
      values.try_emplace(info.id, info.sizes[Rows], info.sizes[Columns]);
  Matrix &matrix = known->second;
  if (!isNew)
    return matrix;
  require(!info.isVirtual, "a virtual tensor is read before it is written");
  int64_t ownHead = head / (heads / info.sizes[Heads]);
  for (int64_t row = 0; row < matrix.rows; ++row)
    for (int64_t column = 0; column < matrix.columns; ++column)
      matrix.at(row, column) =
          info.isByValue ? bindings.scalars.at(info.id)
                         : readFloat(bindings.addresses.at(info.id),
                                     info.locate(batch % info.sizes[Batch],
                                                 ownHead, row, column),
                                     info.type);
  return matrix;
}

int64_t Interpreter::getLength(const Descriptor &product, Descriptor::Name name,
                               int64_t size) {
  if (!product.has(name))
    return size;
  auto length = static_cast<int64_t>(get(product.follow(name)).at(0, 0));
  require(length > 1 && length <= size,
          "cuDNN was given a length that it may get wrong");
  return length;
}

void Interpreter::multiply(const Descriptor &operation, Matrix &result) {
  Matrix &left = get(operation.follow(CUDNN_ATTR_OPERATION_MATMUL_ADESC));
  Matrix &right = get(operation.follow(CUDNN_ATTR_OPERATION_MATMUL_BDESC));
  queries = getLength(
      operation, CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, left.rows);
  int64_t depth =
      getLength(operation, CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC,
                left.columns);
  // The keys come in whole tiles, whatever their number.
  constexpr int64_t tile = 128;
  depth = std::min((depth + tile - 1) / tile * tile, left.columns);
  for (int64_t row = 0; row < queries; ++row)
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t column = 0; column < result.columns; ++column)
        result.at(row, column) += left.at(row, k) * right.at(k, column);
}

void Interpreter::reduce(const Descriptor &operation, Matrix &result) {
  Matrix &input = get(operation.follow(CUDNN_ATTR_OPERATION_REDUCTION_XDESC));
  int64_t mode = operation.follow(CUDNN_ATTR_OPERATION_REDUCTION_DESC)
                     .getWord(CUDNN_ATTR_REDUCTION_OPERATOR);
  require(result.columns == 1 && (mode == CUDNN_REDUCE_TENSOR_MAX ||
                                  mode == CUDNN_REDUCE_TENSOR_ADD),
          "the double lacks this reduction");
  for (int64_t row = 0; row < input.rows; ++row) {
    double &total = result.at(row, 0) = input.at(row, 0);
    for (int64_t column = 1; column < input.columns; ++column)
      total = mode == CUDNN_REDUCE_TENSOR_MAX
                  ? std::fmax(total, input.at(row, column))
                  : total + input.at(row, column);
  }
}

/// Returns what a pointwise operation makes of its up to three operands.
static std::function<double(double, double, double)> getFunction(int64_t mode) {
  auto ofTwo = [](auto function) {
    return [=](double x, double y, double) -> double { return function(x, y); };
  };
  auto passAll = [](double, double, double) { return 1.0; };
  switch (mode) {
  case CUDNN_POINTWISE_ADD:
    return ofTwo(std::plus());
  case CUDNN_POINTWISE_SUB:
    return ofTwo(std::minus());
  case CUDNN_POINTWISE_MUL:
    return ofTwo(std::multiplies());
  case CUDNN_POINTWISE_DIV:
    return ofTwo(std::divides());
  case CUDNN_POINTWISE_LOGICAL_AND:
    return ofTwo(std::logical_and());
  case CUDNN_POINTWISE_CMP_GE:
    if (isPlanted("cudnn-not-causal"))
      return passAll;
    return ofTwo(std::greater_equal());
  case CUDNN_POINTWISE_CMP_GT:
    if (isPlanted("cudnn-no-window"))
      return passAll;
    return ofTwo(std::greater());
  case CUDNN_POINTWISE_CMP_LT:
    if (isPlanted("cudnn-no-lengths"))
      return passAll;
    return ofTwo(std::less());
  case CUDNN_POINTWISE_EXP:
    return [base = isPlanted("cudnn-wrong") ? 0.7 : 1.0](
               double x, double, double) { return std::exp(base * x); };
  case CUDNN_POINTWISE_LOG:
    return [factor = isPlanted("cudnn-wrong-log") ? 1.44
                     : isPlanted("cudnn-nan-log") ? NAN
                                                  : 1.0](
               double x, double, double) { return factor * std::log(x); };
  case CUDNN_POINTWISE_BINARY_SELECT:
    return [](double x, double y, double test) { return test != 0 ? x : y; };
  default:
    refuse("the double lacks this pointwise operation");
  }
}

void Interpreter::map(const Descriptor &operation, Matrix &result) {
  const Descriptor &how =
      operation.follow(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
  int64_t mode = how.getWord(CUDNN_ATTR_POINTWISE_MODE);
  auto fill = [&](const auto &getElement) {
    for (int64_t row = 0; row < result.rows; ++row)
      for (int64_t column = 0; column < result.columns; ++column)
        result.at(row, column) = getElement(row, column);
  };
  if (mode == CUDNN_POINTWISE_GEN_INDEX) {
    bool isRow = how.getWord(CUDNN_ATTR_POINTWISE_AXIS) == Rows;
    return fill(
        [&](int64_t row, int64_t column) { return isRow ? row : column; });
  }
  Matrix &x = get(operation.follow(CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
  auto getOptional = [&](Descriptor::Name name) -> Matrix & {
    return operation.has(name) ? get(operation.follow(name)) : x;
  };
  Matrix &y = getOptional(CUDNN_ATTR_OPERATION_POINTWISE_BDESC);
  Matrix &test = getOptional(CUDNN_ATTR_OPERATION_POINTWISE_TDESC);
  fill([&, function = getFunction(mode)](int64_t row, int64_t column) {
    return function(x.at(row, column), y.at(row, column), test.at(row, column));
  });
}

void Interpreter::run(const Descriptor &operation) {
  TensorInfo info(getResult(operation));
  Matrix result(info.sizes[Rows], info.sizes[Columns]);
  if (operation.type == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
    multiply(operation, result);
  else if (operation.type == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
    reduce(operation, result);
  else
    map(operation, result);
  for (int64_t row = 0; !info.isVirtual && row < queries; ++row)
    for (int64_t column = 0; column < result.columns; ++column)
      writeFloat(bindings.addresses.at(info.id),
                 info.locate(batch, head, row, column), info.type,
                 result.at(row, column));
  values.emplace(info.id, std::move(result));
}

/// Returns the query, the transposed key, the value and the output.
static std::array<TensorInfo, 4> getOperands(const Descriptor &graph) {
  std::vector<const Descriptor *> products;
  for (const auto &operation : graph.getParts(CUDNN_ATTR_OPERATIONGRAPH_OPS))
    if (operation->type == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
      products.push_back(operation.get());
  require(products.size() == 2, "the graph is not that of an attention");
  return {TensorInfo(products[0]->follow(CUDNN_ATTR_OPERATION_MATMUL_ADESC)),
          TensorInfo(products[0]->follow(CUDNN_ATTR_OPERATION_MATMUL_BDESC)),
          TensorInfo(products[1]->follow(CUDNN_ATTR_OPERATION_MATMUL_BDESC)),
          TensorInfo(getResult(*products[1]))};
}

std::vector<int64_t> doubles::classifyGraph(const Descriptor &graph) {
  std::array operands = getOperands(graph);
  auto &[query, key, value, output] = operands;
  std::swap(key.sizes[Rows], key.sizes[Columns]);
  std::swap(key.strides[Rows], key.strides[Columns]);
  std::vector<int64_t> kind;
  for (const TensorInfo &it : operands) {
    // cuDNN accepts most of these, or crashes on them.
    int64_t bits = it.sizes[Columns] | it.strides[Batch] | it.strides[Heads] |
                   it.strides[Rows];
    require(getFloatBytes(it.type) == 2 && std::ranges::min(it.sizes) > 0 &&
                it.sizes[Rows] > 1 && it.sizes[Columns] <= 256 &&
                it.strides[Columns] == 1 && bits % 8 == 0 &&
                it.getSpan() - 1 <= INT32_MAX,
            "cuDNN was given an operand that it may get wrong");
    kind.insert(kind.end(), {static_cast<int64_t>(it.type), it.sizes[Columns]});
  }
  require(query.sizes[Heads] % key.sizes[Heads] == 0,
          "key heads do not divide query heads");
  for (const auto &operation : graph.getParts(CUDNN_ATTR_OPERATIONGRAPH_OPS))
    kind.push_back(
        operation->has(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)
            ? operation->follow(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)
                  .getWord(CUDNN_ATTR_POINTWISE_MODE)
            : -1);
  return kind;
}

static void bindTensor(const TensorInfo &info, const Descriptor &pack,
                       Bindings &bindings) {
  const auto &ids = pack.getWords(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  auto place = std::ranges::find(ids, info.id);
  require(place != ids.end(), "a tensor has no address");
  int64_t address = pack.getWords(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
                        .at(place - ids.begin());
  auto *data = std::bit_cast<void *>(address);
  if (info.isByValue) {
    require(locate(data, 4) != Space::Device, "a scalar is on the device");
    bindings.scalars[info.id] = readFloat(data, 0, info.type);
    return;
  }
  require(address % 16 == 0, "a tensor is not aligned to 16 bytes");
  requireOnDevice(data, info.getSpan() * getByteWidth(info.type));
  bindings.addresses[info.id] = data;
}

std::function<void()>
doubles::bindGraph(std::shared_ptr<const Descriptor> graph,
                   const Descriptor &pack) {
  Bindings bindings;
  for (const auto &operation : graph->getParts(CUDNN_ATTR_OPERATIONGRAPH_OPS))
    for (const auto &[name, parts] : operation->parts)
      if (const Descriptor &part = *parts.front();
          part.type == CUDNN_BACKEND_TENSOR_DESCRIPTOR &&
          !TensorInfo(part).isVirtual)
        bindTensor(TensorInfo(part), pack, bindings);
  return [graph = std::move(graph), bindings] {
    std::vector<int64_t> sizes = getOperands(*graph)[0].sizes;
    for (int64_t i = 0; i < sizes[Batch] * sizes[Heads]; ++i) {
      Interpreter interpreter(bindings, i / sizes[Heads], i % sizes[Heads],
                              sizes[Heads]);
      for (const auto &it : graph->getParts(CUDNN_ATTR_OPERATIONGRAPH_OPS))
        interpreter.run(*it);
    }
  };
}
