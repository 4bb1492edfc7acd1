//===- Parameters.cpp - Weights on the device -----------------------------===//

#include "core/program/Parameters.h"

using namespace seqpar::runtime;

Result<Tensor> Residents::get(Device &device, const Tensor &onHost) {
  std::pair key(onHost.data, onHost.getNumBytes());
  auto found = copies.find(key);
  if (found == copies.end()) {
    SEQPAR_LET(copy, device.upload(onHost.getBytes()));
    found = copies.emplace(key, std::move(copy)).first;
  }
  return relocate(onHost, found->second);
}

Result<const Tensor *> Parameters::get(Device &device, std::string_view name,
                                       int64_t index, const TensorType &type) {
  auto family = known.find(name);
  if (family == known.end())
    family = known.try_emplace(std::string(name)).first;
  auto found = family->second.find(index);
  if (found != family->second.end() && !type.check(found->second).failed())
    return &found->second;
  SEQPAR_LET(stored,
             checkpoint.get(substitute(std::string(name), {&index, 1}), type));
  SEQPAR_LET(tensor, checkpoint.isOnDevice() ? Result(stored)
                                             : residents.get(device, stored));
  return &(family->second[index] = tensor);
}
