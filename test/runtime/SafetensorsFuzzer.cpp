//===- SafetensorsFuzzer.cpp - Any bytes as a safetensors file ------------===//

#include "core/io/Safetensors.h"
#include "replay/Conversion.h"

#include <algorithm>
#include <cstdlib>

using namespace seqpar::runtime;

static void readAll(std::string_view bytes) {
  // On the heap and at its exact size, so that the sanitizer sees each stray
  // read, which it would not in a mapping.
  std::shared_ptr<char> copy(static_cast<char *>(std::malloc(bytes.size())),
                             std::free);
  std::ranges::copy(bytes, copy.get());
  auto file = SafetensorsFile::parse("fuzzed", {copy, bytes.size()});
  if (file.failed())
    return;
  for (const std::string &name : file->getNames()) {
    Result<Tensor> tensor = file->get(name);
    if (tensor.failed())
      continue;
    if (tensor->getNumBytes() > std::ssize(bytes))
      std::abort();
    for (DType dtype : {DType::Bool, DType::I32, DType::BF16, DType::F64})
      std::ignore = convertExactly(*tensor, dtype);
  }
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view bytes(data, size);
  readAll(bytes);
  // Most mutations leave the header's byte count wrong, so try it mended too.
  size_t end = bytes.find("}}");
  if (end == std::string_view::npos || end < sizeof(uint64_t))
    return 0;
  uint64_t count = end + 2 - sizeof count;
  readAll(std::string(bytes).replace(
      0, sizeof count, reinterpret_cast<const char *>(&count), sizeof count));
  return 0;
}
