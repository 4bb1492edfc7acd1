//===- TransportCommunicator.h - Ranks that talk through Python -*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_TRANSPORTCOMMUNICATOR_H
#define SEQPAR_PYTHON_NATIVE_TRANSPORTCOMMUNICATOR_H

#include "Errors.h"
#include "core/hal/Communicator.h"

#include <memory>
#include <nanobind/nanobind.h>

namespace seqpar::python {

/// `transport` is a `seqpar._transport.Transport`. The calls of the result take
/// the interpreter's lock themselves. Both operands must outlive it.
std::unique_ptr<runtime::Communicator>
createTransportCommunicator(nanobind::handle transport, Crossing &crossing);

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_TRANSPORTCOMMUNICATOR_H
