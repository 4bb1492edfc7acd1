//===- Errors.cpp - Failures between Python and the runtime ---------------===//

#include "Errors.h"

using namespace seqpar::python;
using namespace seqpar::runtime;
namespace nb = nanobind;

static nb::object getErrorType() {
  return nb::module_::import_("seqpar._errors").attr("Error");
}

void seqpar::python::raiseIfFailed(const Status &status) {
  if (!status.failed())
    return;
  const std::string &text = status.message();
  // It may quote a file's name or contents.
  nb::object message = nb::steal(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
  PyErr_SetObject(getErrorType().ptr(), message.ptr());
  throw nb::python_error();
}

Status Crossing::keep(nb::python_error &error) {
  std::string message = nb::str(error.value()).c_str();
  if (error.matches(getErrorType()))
    return failure(message);
  Status status = failure(nb::type_name(error.type()).c_str(),
                          message.empty() ? "" : ": ", message);
  if (!kept)
    kept.emplace(std::move(error));
  return status;
}

void Crossing::raiseKept() {
  if (!kept)
    return;
  kept->restore();
  kept.reset();
  throw nb::python_error();
}
