//===- Rank.h - A runtime instance for Python -------------------*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_RANK_H
#define SEQPAR_PYTHON_NATIVE_RANK_H

#include "Errors.h"
#include "model/Engine.h"

namespace seqpar::python {

/// Ends an object of the runtime without the interpreter's lock, since that may
/// wait for the device.
struct DeleteWithoutLock {
  void operator()(auto *object) const {
    nanobind::gil_scoped_release released;
    delete object;
  }
};
template <typename T>
using Unlocked = std::unique_ptr<T, DeleteWithoutLock>;

/// An engine over the transport and the allocator of `seqpar._instance`.
class Rank {
public:
  /// All ranks call this together, and fail together.
  Rank(nanobind::object given, std::optional<int> gpu, uintptr_t stream,
       nanobind::object allocate, double timeout);

  runtime::Engine &getEngine() { return *engine; }
  runtime::Instance &getInstance() { return engine->getInstance(); }

  /// Runs `body`, which calls the runtime, and raises its failure.
  template <typename Body>
  auto call(Body body) {
    auto result = crossing.callRuntime(body);
    if constexpr (std::is_same_v<decltype(result), runtime::Status>)
      raiseIfFailed(result);
    else
      return orRaise(std::move(result));
  }

private:
  nanobind::object transport;
  Crossing crossing;
  std::unique_ptr<runtime::Communicator> host;
  Unlocked<runtime::Engine> engine;
};

inline std::map<std::string, int64_t>
countCollectives(const runtime::Traffic &traffic) {
  auto counts = traffic.getCollectives();
  return {counts.begin(), counts.end()};
}

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_RANK_H
