//===- Arrays.h - Tensors through DLPack ------------------------*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_ARRAYS_H
#define SEQPAR_PYTHON_NATIVE_ARRAYS_H

#include "core/base/Tensor.h"

#include <nanobind/ndarray.h>

namespace seqpar::python {

using Array = nanobind::ndarray<nanobind::ro>;

/// Fails unless `array` is on `gpu`, or on the host if there is none.
runtime::Result<runtime::Tensor> getView(const Array &array,
                                         std::optional<int> gpu);

/// The result does not keep the memory alive.
nanobind::object toArray(const runtime::Tensor &tensor, std::optional<int> gpu);

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_ARRAYS_H
