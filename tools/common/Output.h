//===- Output.h - Writing the result of a tool ------------------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_COMMON_OUTPUT_H
#define SEQPAR_TOOLS_COMMON_OUTPUT_H

#include <string>
#include <string_view>

namespace seqpar {

/// Replaces a regular file whole or not at all. "-" is standard output. Returns
/// the error, or nothing. The runtime's own header needs exceptions.
std::string writeWholeFile(const std::string &path, std::string_view bytes);

} // namespace seqpar

#endif // SEQPAR_TOOLS_COMMON_OUTPUT_H
