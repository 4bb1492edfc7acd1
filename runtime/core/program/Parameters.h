//===- Parameters.h - Weights on the device ---------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_PROGRAM_PARAMETERS_H
#define SEQPAR_RUNTIME_CORE_PROGRAM_PARAMETERS_H

#include "core/hal/Device.h"
#include "core/io/Checkpoint.h"

#include <map>

namespace seqpar::runtime {

/// Tensors of the host that are uploaded once.
class Residents {
public:
  Result<Tensor> get(Device &device, const Tensor &onHost);

private:
  /// By the address and size on the host.
  std::map<std::pair<std::byte *, int64_t>, Memory> copies;
};

/// The weights that a call binds. They serve one device, and must not outlive
/// it.
class Parameters {
public:
  Parameters() = default;
  explicit Parameters(Checkpoint checkpoint)
      : checkpoint(std::move(checkpoint)) {}

  /// Returns the weight on the device. `index` replaces a "{}" in `name`.
  Result<const Tensor *> get(Device &device, std::string_view name,
                             int64_t index, const TensorType &type);

private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void; // NOLINT(*-naming): the standard's name.
  };

  Checkpoint checkpoint;
  Residents residents;
  /// By their name and the index in it.
  std::unordered_map<std::string, std::unordered_map<int64_t, Tensor>, NameHash,
                     std::equal_to<>>
      known;
};

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_PROGRAM_PARAMETERS_H
