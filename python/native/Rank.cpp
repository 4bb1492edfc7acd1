//===- Rank.cpp - A runtime instance for Python ---------------------------===//

#include "Rank.h"

#include "Tensors.h"
#include "TransportCommunicator.h"

#include <bit>

using namespace seqpar::python;
using namespace seqpar::runtime;
namespace nb = nanobind;

Rank::Rank(nb::object given, std::optional<int> gpu, uintptr_t stream,
           nb::object allocate, double timeout)
    : transport(std::move(given)),
      host(createTransportCommunicator(transport, crossing)) {
  // PyTorch caches the memory of a GPU, and not that of the CPU.
  engine.reset(new Engine(
      *host,
      {.gpu = {.localRank = gpu.value_or(0),
               .stream = std::bit_cast<void *>(stream)},
       .nccl = {.timeout = Seconds(timeout)},
       .allocator = makeAllocator(std::move(allocate),
                                  /*isCaching=*/gpu.has_value(), crossing)}));
  call([&] { return engine->open(std::string(gpu ? "cuda" : "cpu")); });
}
