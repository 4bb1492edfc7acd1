//===- Tensors.h - Tensors and their memory, as Python has them -*- C++ -*-===//

#ifndef SEQPAR_PYTHON_NATIVE_TENSORS_H
#define SEQPAR_PYTHON_NATIVE_TENSORS_H

#include "Errors.h"
#include "core/hal/MemoryPool.h"

namespace seqpar::python {

/// The address, the name of the dtype, the sizes and the strides.
using View = std::tuple<uintptr_t, std::string, std::vector<int64_t>,
                        std::vector<int64_t>>;

runtime::Tensor toTensor(const View &view);

/// `allocate` takes a number of bytes, and returns an object that owns them and
/// their address, or `None`. `crossing` must outlive the result.
runtime::Allocator makeAllocator(nanobind::object allocate, bool isCaching,
                                 Crossing &crossing);

/// For each result in the memory of such an allocator: the owner, the offset in
/// elements, the name of the dtype, the sizes and the strides.
nanobind::list describeResults(const runtime::HeldTensors &results);

} // namespace seqpar::python

#endif // SEQPAR_PYTHON_NATIVE_TENSORS_H
