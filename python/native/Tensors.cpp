//===- Tensors.cpp - Tensors and their memory, as Python has them ---------===//

#include "Tensors.h"

#include <bit>
#include <nanobind/stl/vector.h>

using namespace seqpar;
using namespace seqpar::runtime;
namespace nb = nanobind;

Tensor python::toTensor(const View &view) {
  const auto &[address, dtype, sizes, strides] = view;
  return {std::bit_cast<std::byte *>(address), orRaise(parseDType(dtype)),
          Shape(sizes.begin(), sizes.end()),
          Shape(strides.begin(), strides.end())};
}

namespace {
/// The deleter of a block that Python allocated.
struct Owner {
  void operator()(std::byte *) const {
    nb::gil_scoped_acquire lock;
    object.dec_ref();
  }

  nb::handle object;
};
} // namespace

Allocator python::makeAllocator(nb::object allocate, bool isCaching,
                                Crossing &crossing) {
  // The runtime copies and drops this without the interpreter's lock.
  std::shared_ptr<std::byte> function(nullptr, Owner{allocate.release()});
  auto take = [function, &crossing](size_t bytes) {
    Result<Memory> block = crossing.callPython([&]() -> Result<Memory> {
      nb::object pair = std::get_deleter<Owner>(function)->object(bytes);
      if (pair.is_none())
        return Memory();
      return Memory(std::bit_cast<std::byte *>(nb::cast<uintptr_t>(pair[1])),
                    Owner{nb::object(pair[0]).release()});
    });
    return block.failed() ? nullptr : *block;
  };
  return {take, isCaching ? Allocator::Owner::CachingCaller
                          : Allocator::Owner::Caller};
}

nb::list python::describeResults(const HeldTensors &results) {
  nb::list described;
  for (size_t i = 0; i < results.tensors.size(); ++i) {
    const Tensor &tensor = results.tensors[i];
    const Memory &block = results.memory[i];
    described.append(nb::make_tuple(
        std::get_deleter<Owner>(block)->object,
        (tensor.data - block.get()) / getByteWidth(tensor.dtype),
        getName(tensor.dtype),
        std::vector(tensor.sizes.begin(), tensor.sizes.end()),
        std::vector(tensor.strides.begin(), tensor.strides.end())));
  }
  return described;
}
