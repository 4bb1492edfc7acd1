//===- Arguments.h - A forward on tensors of the host -----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_REPLAY_ARGUMENTS_H
#define SEQPAR_RUNTIME_REPLAY_ARGUMENTS_H

#include "core/io/Safetensors.h"
#include "core/program/Context.h"

namespace seqpar::runtime {

/// Reads the arguments of `entry`, converts those that lose nothing by it, and
/// puts each where `Context::call` takes it. `file` must outlive them.
Result<HeldTensors> loadArguments(Device &device, const EntryInfo &entry,
                                  SafetensorsFile &file);

/// Brings contiguous tensors of the device to the host.
Result<HeldTensors> downloadAll(Device &device,
                                const std::vector<Tensor> &tensors);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_REPLAY_ARGUMENTS_H
