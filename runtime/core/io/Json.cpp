//===- Json.cpp - Reading untrusted JSON ----------------------------------===//

#include "core/io/Json.h"

#include <unordered_set>

using namespace seqpar;
using namespace seqpar::runtime;
using nlohmann::json;

namespace {
/// Refuses a text before its tree is built, which can take 50 times its size.
class Limiter final : public json::json_sax_t {
public:
  Status status;

private:
  static constexpr size_t maxDepth = 64;
  static constexpr size_t maxValues = 2'000'000;

  bool refuse(Status reason) {
    status = std::move(reason);
    return false;
  }

  bool count() {
    return ++values <= maxValues ||
           refuse(failure("its JSON has more than ", maxValues, " values"));
  }

  bool enter() {
    keys.emplace_back();
    if (keys.size() > maxDepth)
      return refuse(
          failure("its JSON nests deeper than ", maxDepth, " levels"));
    return count();
  }

  bool leave() {
    keys.pop_back();
    return true;
  }

  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(int64_t) override { return count(); }
  bool number_unsigned(uint64_t) override { return count(); }
  bool number_float(double, const std::string &) override { return count(); }
  bool string(std::string &) override { return count(); }
  bool binary(json::binary_t &) override { return count(); }
  bool start_object(size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(size_t) override { return enter(); }
  bool end_array() override { return leave(); }

  /// The library would quietly keep the last of two.
  bool key(std::string &name) override {
    if (name.size() > maxNameBytes)
      return refuse(
          failure("its JSON has a key of more than ", maxNameBytes, " bytes"));
    return keys.back().insert(name).second ||
           refuse(failure("its JSON has the key '", name, "' twice"));
  }

  bool parse_error(size_t, const std::string &,
                   const json::exception &error) override {
    return refuse(describeJsonError(error));
  }

  /// For each open object or array.
  std::vector<std::unordered_set<std::string>> keys;
  size_t values = 0;
};
} // namespace

Status runtime::describeJsonError(const json::exception &error) {
  // The message starts with an identifier in brackets, and may end with a
  // token of any size.
  std::string_view message = error.what();
  message.remove_prefix(message.find("] ") + 2);
  return failure(message.substr(0, message.find("; last read")));
}

Status runtime::checkJsonLimits(std::string_view text) {
  if (text.size() > maxJsonBytes)
    return failure("its JSON has ", text.size(), " bytes; the limit is ",
                   maxJsonBytes);
  Limiter limiter;
  json::sax_parse(text, static_cast<json::json_sax_t *>(&limiter));
  return limiter.status;
}

Result<Shape> runtime::readIntegers(const json &array) {
  Shape integers;
  for (const json &element : array.get_ref<const json::array_t &>()) {
    if (element.is_number() && element.get<double>() >= 0x1p63)
      return failure("the size or offset ", element, " overflows");
    if (!element.is_number_integer())
      return failure("a size or an offset is not an integer");
    integers.push_back(element.get<int64_t>());
  }
  return integers;
}
