//===- Arguments.cpp - A forward on tensors of the host -------------------===//

#include "replay/Arguments.h"

#include "replay/Conversion.h"

using namespace seqpar;
using namespace seqpar::runtime;

static Status adapt(Tensor &tensor, const TensorType &type, HeldTensors &held) {
  SEQPAR_TRY((TensorType{tensor.dtype, type.sizes}.check(tensor)));
  if (tensor.dtype == type.dtype)
    return success();
  SEQPAR_LET(converted, convertExactly(tensor, type.dtype));
  tensor = relocate(tensor, held.memory.emplace_back(std::move(converted)));
  tensor.dtype = type.dtype;
  return success();
}

Result<HeldTensors> runtime::loadArguments(Device &device,
                                           const EntryInfo &entry,
                                           SafetensorsFile &file) {
  HeldTensors held;
  for (const Port &port : entry.arguments) {
    SEQPAR_LET(tensor, file.get(port.name));
    if (Status fit = adapt(tensor, port.type, held); fit.failed())
      return failure("tensor '", port.name, "' in '", file.getPath(), "' ",
                     fit.message());
    if (!port.isScalar) {
      SEQPAR_LET(copy, device.upload(tensor.getBytes()));
      tensor = relocate(tensor, held.memory.emplace_back(std::move(copy)));
    }
    held.tensors.push_back(std::move(tensor));
  }
  return held;
}

Result<HeldTensors> runtime::downloadAll(Device &device,
                                         const std::vector<Tensor> &tensors) {
  HeldTensors held;
  for (const Tensor &tensor : tensors) {
    SEQPAR_LET(copy, device.download(tensor.getBytes()));
    held.tensors.push_back(
        relocate(tensor, held.memory.emplace_back(std::move(copy))));
  }
  return held;
}
