//===- NamedTensors.cpp - Tensors as C callers see them -------------------===//

#include "model/NamedTensors.h"

#include <algorithm>

using namespace seqpar;
using namespace seqpar::runtime;

static Result<Tensor> readTensor(const SeqparTensor &given, size_t rank) {
  if (given.rank != static_cast<int64_t>(rank))
    return failure("it has ", given.rank, " dimensions, expected ", rank);
  if (!given.dtype || (!given.sizes && rank != 0))
    return failure("its dtype or its sizes are null");
  SEQPAR_LET(dtype, parseDType(given.dtype));
  Shape sizes(given.sizes, given.sizes + rank);
  std::optional<int64_t> bytes = countBytes(sizes, getByteWidth(dtype));
  if (!bytes)
    return failure("no tensor has the shape [", join(sizes), "]");
  if (*bytes != 0 && !given.data)
    return failure("its data is null");
  if (reinterpret_cast<uintptr_t>(given.data) % getByteWidth(dtype) != 0)
    return failure("its data is not aligned for ", given.dtype);
  Tensor tensor = Tensor::contiguous(given.data, dtype, sizes);
  if (given.strides)
    tensor.strides.assign(given.strides, given.strides + rank);
  return tensor;
}

static bool hasBadTruthValue(const Tensor &tensor) {
  return tensor.dtype == DType::Bool && tensor.isContiguous() &&
         !areTruthValues(tensor.getBytes());
}

Result<std::vector<Tensor>>
runtime::matchArguments(std::span<const Port> ports,
                        std::span<const SeqparNamedTensor> given,
                        bool isOnHost) {
  for (const SeqparNamedTensor &it : given) {
    if (!it.name)
      return failure("the name of an argument is null");
    if (std::ranges::find(ports, it.name, &Port::name) == ports.end())
      return failure("the entry has no argument '", it.name, "'");
  }
  std::vector<Tensor> tensors;
  for (const Port &port : ports) {
    auto isWanted = [&](const SeqparNamedTensor &it) {
      return it.name == port.name;
    };
    if (auto count = std::ranges::count_if(given, isWanted); count != 1)
      return failure("argument '", port.name, "' is ",
                     count == 0 ? "missing" : "given more than once");
    Result<Tensor> tensor = readTensor(
        std::ranges::find_if(given, isWanted)->tensor, port.type.sizes.size());
    SEQPAR_TRY(tensor.status().within("argument '", port.name, "'"));
    if ((isOnHost || port.isScalar) && hasBadTruthValue(*tensor))
      return failure("argument '", port.name,
                     "' is BOOL, but holds a byte other than 0 and 1");
    tensors.push_back(std::move(*tensor));
  }
  return tensors;
}

Result<Checkpoint>
runtime::readWeights(std::span<const SeqparNamedTensor> given, bool isOnHost) {
  std::unordered_map<std::string, Tensor> tensors;
  for (const auto &[name, view] : given) {
    if (!name)
      return failure("the name of a weight is null");
    Result<Tensor> tensor = readTensor(view, std::max<int64_t>(view.rank, 0));
    SEQPAR_TRY(tensor.status().within("the weight '", name, "'"));
    const char *fault = !tensor->isContiguous() ? "is not contiguous"
                        : isOnHost && hasBadTruthValue(*tensor)
                            ? "is BOOL, but holds a byte other than 0 and 1"
                        : !tensors.emplace(name, *tensor).second
                            ? "is given more than once"
                            : nullptr;
    if (fault)
      return failure("the weight '", name, "' ", fault);
  }
  return Checkpoint(std::move(tensors));
}

std::vector<SeqparNamedTensor>
runtime::describePorts(std::span<const Port> ports) {
  std::vector<SeqparNamedTensor> described;
  for (const Port &port : ports)
    described.push_back(
        {port.name.c_str(),
         {nullptr, getName(port.type.dtype), std::ssize(port.type.sizes),
          port.type.sizes.data(), nullptr}});
  return described;
}

std::vector<SeqparNamedTensor>
runtime::nameTensors(std::span<const Port> ports,
                     std::span<const Tensor> tensors) {
  std::vector<SeqparNamedTensor> named;
  for (const Tensor &tensor : tensors)
    named.push_back({ports[named.size()].name.c_str(), toABI(tensor)});
  return named;
}
