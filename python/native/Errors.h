//===- Errors.h - Failures between Python and the runtime -------*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_ERRORS_H
#define SEQPAR_PYTHON_NATIVE_ERRORS_H

#include "core/base/Status.h"

#include <nanobind/nanobind.h>
#include <optional>

namespace seqpar::python {

/// Raises a failure as `seqpar.Error`.
void raiseIfFailed(const runtime::Status &status);

template <typename T>
T orRaise(runtime::Result<T> result) {
  raiseIfFailed(result.status());
  return std::move(*result);
}

/// Carries an exception of Python, such as `KeyboardInterrupt`, through the
/// runtime, which only sees a failure.
class Crossing {
public:
  /// Runs `body`, which calls Python, from within the runtime.
  template <typename Body>
  auto callPython(Body body) -> decltype(body()) {
    nanobind::gil_scoped_acquire lock;
    try {
      return body();
    } catch (nanobind::python_error &error) {
      return keep(error);
    }
  }

  /// Runs `body`, which calls the runtime, without the interpreter's lock.
  template <typename Body>
  auto callRuntime(Body body) {
    auto result = [&] {
      nanobind::gil_scoped_release released;
      return body();
    }();
    raiseKept();
    return result;
  }

private:
  runtime::Status keep(nanobind::python_error &error);
  void raiseKept();

  std::optional<nanobind::python_error> kept;
};

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_ERRORS_H
