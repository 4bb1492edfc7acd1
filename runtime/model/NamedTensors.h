//===- NamedTensors.h - Tensors as C callers see them -----------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_MODEL_NAMEDTENSORS_H
#define SEQPAR_RUNTIME_MODEL_NAMEDTENSORS_H

#include "core/io/Checkpoint.h"
#include "core/io/Manifest.h"
#include "seqpar-runtime/Model.h"

namespace seqpar::runtime {

/// Picks the tensor for each of `ports`, which `Context::call` compares it
/// with. Truth values are checked only if they are on the host.
Result<std::vector<Tensor>>
matchArguments(std::span<const Port> ports,
               std::span<const SeqparNamedTensor> given, bool isOnHost);

/// The result points into the memory of `given`.
Result<Checkpoint> readWeights(std::span<const SeqparNamedTensor> given,
                               bool isOnHost);

/// These point into their operands.
std::vector<SeqparNamedTensor> describePorts(std::span<const Port> ports);
std::vector<SeqparNamedTensor> nameTensors(std::span<const Port> ports,
                                           std::span<const Tensor> tensors);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_MODEL_NAMEDTENSORS_H
