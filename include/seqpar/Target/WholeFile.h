//===- WholeFile.h - Writing a file whole or not at all ---------*- C++ -*-===//

#ifndef SEQPAR_TARGET_WHOLEFILE_H
#define SEQPAR_TARGET_WHOLEFILE_H

#include <string>
#include <string_view>

namespace seqpar {

/// Replaces a regular file whole or not at all. "-" is standard output. Returns
/// the error, or nothing. The runtime's own header needs exceptions.
std::string writeWholeFile(const std::string &path, std::string_view bytes);

} // namespace seqpar

#endif // SEQPAR_TARGET_WHOLEFILE_H
