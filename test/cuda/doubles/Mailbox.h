//===- Mailbox.h - Messages between the ranks, as files ---------*- C++ -*-===//

#ifndef SEQPAR_TEST_CUDA_DOUBLES_MAILBOX_H
#define SEQPAR_TEST_CUDA_DOUBLES_MAILBOX_H

#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

namespace doubles {

/// The message appears whole or not at all.
inline void post(const std::string &path, std::string_view message) {
  std::ofstream(path + "~") << message;
  std::filesystem::rename(path + "~", path);
}

inline std::optional<std::string> peek(const std::string &path) {
  std::ifstream file(path);
  if (!file)
    return std::nullopt;
  std::ostringstream message;
  message << file.rdbuf();
  return message.str();
}

inline std::optional<std::string> take(const std::string &path) {
  std::optional<std::string> message = peek(path);
  if (message)
    std::filesystem::remove(path);
  return message;
}

} // namespace doubles

#endif // SEQPAR_TEST_CUDA_DOUBLES_MAILBOX_H
