//===- Status.h - Errors as values ------------------------------*- C++ -*-===//

#ifndef SEQPAR_RUNTIME_CORE_BASE_STATUS_H
#define SEQPAR_RUNTIME_CORE_BASE_STATUS_H

#include <cstdint>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <variant>

namespace seqpar::runtime {

/// Prints all of `parts` into one string.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// Prints the elements of `range` with ", " between them.
template <typename Range>
std::string join(const Range &range) {
  std::ostringstream stream;
  const char *separator = "";
  for (const auto &element : range)
    stream << std::exchange(separator, ", ") << element;
  return stream.str();
}

/// Puts `values` in place of the first "{}"s of `text`.
inline std::string substitute(std::string text,
                              std::span<const int64_t> values) {
  for (int64_t value : values)
    if (size_t hole = text.find("{}"); hole != std::string::npos)
      text.replace(hole, 2, std::to_string(value));
  return text;
}

/// Success, or the message of a failure.
class [[nodiscard]] Status {
public:
  Status() = default;
  explicit Status(std::string message)
      : isFailure(true), text(std::move(message)) {}

  bool failed() const { return isFailure; }
  const std::string &message() const { return text; }

  /// Puts "`context`: " before the message of a failure.
  template <typename... Parts>
  Status within(const Parts &...context) const {
    return failed() ? Status(concat(context..., ": ", text)) : Status();
  }

private:
  bool isFailure = false;
  std::string text;
};

inline Status success() { return {}; }

template <typename... Parts>
Status failure(const Parts &...parts) {
  return Status(concat(parts...));
}

/// Returns the status of `body`, or what it throws as a failure.
template <typename Body>
Status catchExceptions(Body body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc &) {
    // Short enough to need no allocation.
    return Status("out of memory");
  } catch (const std::exception &error) {
    return Status(error.what());
  }
}

/// A value, or the failure that prevented it.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : state(std::move(value)) {}
  Result(Status failure) : state(std::move(failure)) {}

  bool failed() const { return std::holds_alternative<Status>(state); }
  Status status() const {
    return failed() ? std::get<Status>(state) : success();
  }

  T &operator*() { return std::get<T>(state); }
  const T &operator*() const { return std::get<T>(state); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }

private:
  std::variant<T, Status> state;
};

} // namespace seqpar::runtime

/// Returns the status of `EXPR` if it is a failure.
#define SEQPAR_TRY(EXPR)                                                       \
  do {                                                                         \
    if (::seqpar::runtime::Status tried = (EXPR); tried.failed())              \
      return tried;                                                            \
  } while (false)

/// Declares `NAME` as the value of the result `EXPR`, or returns its failure.
// NOLINTBEGIN(bugprone-macro-parentheses): NAME is a declarator.
#define SEQPAR_LET(NAME, EXPR)                                                 \
  auto NAME##OrFailure = (EXPR);                                               \
  if (NAME##OrFailure.failed())                                                \
    return NAME##OrFailure.status();                                           \
  [[maybe_unused]] auto &NAME = *NAME##OrFailure
// NOLINTEND(bugprone-macro-parentheses)

#endif // SEQPAR_RUNTIME_CORE_BASE_STATUS_H
