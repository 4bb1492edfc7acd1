//===- WholeFile.cpp - Writing a file whole or not at all -----------------===//

#include "seqpar/Target/WholeFile.h"

#include "core/io/Files.h"

#include <iostream>

std::string seqpar::writeWholeFile(const std::string &path,
                                   std::string_view bytes) {
  if (path != "-")
    return runtime::writeFile(path, {&bytes, 1}).message();
  return (std::cout << bytes).flush() ? "" : "cannot write to standard output";
}
