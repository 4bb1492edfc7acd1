//===- Files.cpp - Mapping files, and writing them whole ------------------===//

#include "core/io/Files.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace seqpar;
using namespace seqpar::runtime;
namespace fs = std::filesystem;

namespace {
struct Descriptor {
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() {
    if (number >= 0)
      close(number);
  }
  int number;
};
} // namespace

std::string runtime::describeErrno() {
  return std::generic_category().message(errno);
}

Result<MappedFile> MappedFile::open(const std::string &path) {
  // Without O_NONBLOCK, opening a pipe waits for a writer.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info{};
  if (file.number < 0 || fstat(file.number, &info) != 0)
    return failure("cannot open '", path, "': ", describeErrno());
  if (!S_ISREG(info.st_mode))
    return failure("cannot open '", path, "': it is ",
                   S_ISDIR(info.st_mode) ? "a folder" : "not a regular file");

  MappedFile mapped;
  size_t size = mapped.size = info.st_size;
  if (size == 0)
    return mapped;
  void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (data == MAP_FAILED)
    return failure("cannot map '", path, "': ", describeErrno());
  mapped.data = {static_cast<char *>(data),
                 [size](char *start) { munmap(start, size); }};
  mapped.isMapping = true;
  if (mapped.getBytes().starts_with("version https://git-lfs"))
    return failure("'", path, "' is a Git LFS pointer; run 'git lfs pull'");
  return mapped;
}

void MappedFile::dropPages(std::span<std::byte> bytes) const {
  size_t offset = reinterpret_cast<uintptr_t>(bytes.data()) -
                  reinterpret_cast<uintptr_t>(data.get());
  // The system maps a file in runs of up to this length.
  constexpr size_t run = 2 << 20;
  size_t begin = offset / run * run;
  size_t end = std::min(size, (offset + bytes.size() + run - 1) / run * run);
  if (isMapping && offset < size)
    madvise(data.get() + begin, end - begin, MADV_DONTNEED);
}

static Descriptor openToWrite(const std::string &path, int flags) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666));
}

static Status writePieces(const Descriptor &file,
                          std::span<const std::string_view> pieces) {
  if (file.number < 0)
    return failure(describeErrno());
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      ssize_t written = write(file.number, piece.data(), piece.size());
      if (written < 0 && errno != EINTR)
        return failure(describeErrno());
      piece.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }
  // A network file system reports a full disk when a descriptor is closed.
  return close(dup(file.number)) == 0 ? success() : failure(describeErrno());
}

/// Where the file system allows it, the file has no name until it is whole, so
/// that a killed process leaves nothing.
static Status writeNewFile(const fs::path &path,
                           std::span<const std::string_view> pieces) {
  if (Descriptor unnamed = openToWrite(path.parent_path(), O_TMPFILE);
      unnamed.number >= 0) {
    SEQPAR_TRY(writePieces(unnamed, pieces));
    if (linkat(AT_FDCWD, concat("/proc/self/fd/", unnamed.number).c_str(),
               AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0)
      return success();
  }
  return writePieces(openToWrite(path, O_CREAT | O_TRUNC), pieces);
}

static Status replaceFile(const std::string &path,
                          std::span<const std::string_view> pieces) {
  std::error_code error;
  // A rename would replace a device, a pipe, or the file that a shell has open.
  if ((fs::exists(path, error) && !fs::is_regular_file(path, error)) ||
      path == "/dev/stdout" || path == "/dev/stderr" ||
      path.starts_with("/dev/fd/"))
    return writePieces(openToWrite(path, O_APPEND), pieces);

  // Write through symbolic links, also to a file that is yet to be made.
  fs::path target = fs::path(".") / path;
  constexpr int maxLinks = 40;
  for (int links = 0; fs::is_symlink(target, error); ++links) {
    if (links == maxLinks)
      return failure("its symbolic links form a loop");
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  // The target's own name may be as long as names can be.
  fs::path partial = target.parent_path() /
                     concat(".seqpar-", std::hash<std::string>()(target), "-",
                            syscall(SYS_gettid));
  Status status = writeNewFile(partial, pieces);
  if (fs::file_status old = fs::status(target, error); fs::exists(old))
    fs::permissions(partial, old.permissions(), error);
  if (!status.failed() && std::rename(partial.c_str(), target.c_str()) != 0)
    status = failure(describeErrno());
  if (status.failed())
    unlink(partial.c_str());
  return status;
}

Status runtime::writeFile(const std::string &path,
                          std::span<const std::string_view> pieces) {
  return replaceFile(path, pieces).within("cannot write '", path, "'");
}
