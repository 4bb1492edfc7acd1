//===- PlainCalls.h - Plans, attention and exchanges ------------*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_PLAINCALLS_H
#define SEQPAR_PYTHON_NATIVE_PLAINCALLS_H

#include <nanobind/nanobind.h>

namespace seqpar::python {

void definePlainCalls(nanobind::module_ &module);

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_PLAINCALLS_H
