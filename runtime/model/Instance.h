//===- Instance.h - The runtime instance behind the C API -------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_MODEL_INSTANCE_H
#define SEQPAR_RUNTIME_MODEL_INSTANCE_H

#include "model/Engine.h"
#include "seqpar-runtime/Model.h"

#include <cstring>
#include <mutex>

namespace seqpar::runtime {

/// An engine that models share.
struct SharedEngine {
  /// Checks `options`, and touches neither a device nor another rank.
  static Result<std::shared_ptr<SharedEngine>>
  create(const SeqparInstanceOptions &options);

  std::unique_ptr<Communicator> host;
  std::unique_ptr<Engine> engine;
  Seconds timeout{};
  /// Held for all that a model does with the engine.
  std::mutex turn;
};

/// Returns `fallback` for zero.
Result<Seconds> readTimeout(double seconds, Seconds fallback);

/// Fills in zeros, also for fields that an older caller does not have.
template <typename Options>
Result<Options> readOptions(const Options *given, size_t oldestSize) {
  Options options{};
  if (given && (given->size < oldestSize || given->size > sizeof options))
    return failure("the options have the size ", given->size,
                   ", and this runtime's have ", sizeof options);
  if (given)
    std::memcpy(&options, given, given->size);
  return options;
}

/// Runs `body` for a function of the C API, and keeps its status in `object`.
template <typename Object, typename Body>
SeqparStatus record(Object *object, Body body) noexcept {
  if (!object)
    return SeqparFailure;
  object->lastStatus = catchExceptions(body);
  return object->lastStatus.failed() ? SeqparFailure : SeqparSuccess;
}

} // namespace seqpar::runtime

struct SeqparInstance {
  seqpar::runtime::Status lastStatus;
  bool wasTried = false;
  /// Null until it is open.
  std::shared_ptr<seqpar::runtime::SharedEngine> shared;
};

#endif // SEQPAR_RUNTIME_MODEL_INSTANCE_H
