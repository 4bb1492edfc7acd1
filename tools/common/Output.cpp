//===- Output.cpp - What the tools of the compiler write ------------------===//

#include "Output.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"

#include <csignal>

using namespace llvm;

static Error write(int descriptor, StringRef bytes) {
  raw_fd_ostream stream(descriptor, /*shouldClose=*/false);
  (stream << bytes).flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return errorCodeToError(error);
}

static Error replaceFile(StringRef path, StringRef bytes) {
  if (path == "-")
    return write(fileno(stdout), bytes);
  // A rename would replace a device or a pipe.
  if (sys::fs::exists(path) && !sys::fs::is_regular_file(path)) {
    Expected<sys::fs::file_t> file = sys::fs::openNativeFileForWrite(
        path, sys::fs::CD_OpenExisting, sys::fs::OF_None);
    if (!file)
      return file.takeError();
    Error error = write(*file, bytes);
    return joinErrors(std::move(error),
                      errorCodeToError(sys::fs::closeFile(*file)));
  }
  // Write through a symbolic link.
  SmallString<128> target;
  if (sys::fs::real_path(path, target))
    target = path;
  auto partial = sys::fs::TempFile::create(target + ".%%%%%%");
  if (!partial)
    return partial.takeError();
  if (Error error = write(partial->FD, bytes))
    return joinErrors(std::move(error), partial->discard());
  return partial->keep(target);
}

Error seqpar::writeWholeFile(StringRef path, StringRef bytes) {
  if (Error error = replaceFile(path, bytes))
    return createStringError("cannot write '" + path +
                             "': " + toString(std::move(error)));
  return Error::success();
}

void seqpar::setUpOutput() {
  std::signal(SIGXFSZ, SIG_IGN);
  cl::SetVersionPrinter([](raw_ostream &stream) {
    stream << "seqpar " SEQPAR_VERSION ", with MLIR " LLVM_VERSION_STRING "\n";
  });
}
