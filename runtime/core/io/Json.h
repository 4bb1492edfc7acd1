//===- Json.h - Reading untrusted JSON --------------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_IO_JSON_H
#define SEQPAR_RUNTIME_CORE_IO_JSON_H

#include "core/base/Tensor.h"

#include <nlohmann/json.hpp>

namespace seqpar::runtime {

/// The limit of the reference implementation of safetensors.
constexpr size_t maxJsonBytes = 100'000'000;
/// Errors quote names, and must stay readable.
constexpr size_t maxNameBytes = 4096;

/// Fails on a syntax error, a repeated key, or a text that is too large or
/// deep.
Status checkJsonLimits(std::string_view text);

Status describeJsonError(const nlohmann::json::exception &error);

/// Parses `text` and hands it to `read`, which returns a status. A missing or
/// mistyped field in `read` becomes a failure.
template <typename Read>
Status readJson(std::string_view text, Read read) {
  try {
    SEQPAR_TRY(checkJsonLimits(text));
    return read(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception &error) {
    return describeJsonError(error);
  } catch (const std::bad_alloc &) {
    return failure("there is no memory for its JSON");
  }
}

/// Reads an array of integers. The library would truncate 1.5 to 1.
Result<Shape> readIntegers(const nlohmann::json &array);

} // namespace seqpar::runtime

#endif // SEQPAR_RUNTIME_CORE_IO_JSON_H
