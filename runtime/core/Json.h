//===- Json.h - Reading untrusted JSON --------------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_JSON_H
#define SEQPAR_RUNTIME_CORE_JSON_H

#include "core/Tensor.h"

#include <nlohmann/json.hpp>

namespace seqpar::runtime {

/// Parses `text` and hands it to `read`, which returns a status. A syntax
/// error, or a missing or mistyped field in `read`, becomes a failure.
template <typename Read>
Status readJson(std::string_view text, Read read) {
  try {
    return read(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception &error) {
    // The message starts with an identifier in brackets.
    std::string_view message = error.what();
    return failure(message.substr(message.find("] ") + 2));
  }
}

/// Reads an array of integers. The library would truncate 1.5 to 1.
inline Result<Shape> readIntegers(const nlohmann::json &array) {
  Shape integers;
  for (const nlohmann::json &element :
       array.get_ref<const nlohmann::json::array_t &>()) {
    if (!element.is_number_integer())
      return failure("a size or an offset is not an integer");
    integers.push_back(element.get<int64_t>());
  }
  return integers;
}

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_JSON_H
