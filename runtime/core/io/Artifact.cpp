//===- Artifact.cpp - Loading a compiled program --------------------------===//

#include "core/io/Artifact.h"

#include "core/io/Files.h"

#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <filesystem>
#include <sys/stat.h>

using namespace seqpar;
using namespace seqpar::runtime;

#ifdef __x86_64__
static constexpr uint16_t ownMachine = EM_X86_64;
#else
static constexpr uint16_t ownMachine = EM_AARCH64;
#endif

static Result<std::string_view> getRange(std::string_view file, uint64_t offset,
                                         uint64_t size) {
  if (offset > file.size() || size > file.size() - offset)
    return failure("it is cut short");
  return file.substr(offset, size);
}

template <typename T>
static Result<T> readAt(std::string_view file, uint64_t offset) {
  SEQPAR_LET(bytes, getRange(file, offset, sizeof(T)));
  T value;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

/// The table of sections ends the file, so reading all of it also refuses a cut
/// file, on which the dynamic loader would crash.
static Result<Manifest> findManifest(std::string_view file) {
  if (!file.starts_with(ELFMAG))
    return failure("it is not a shared object");
  SEQPAR_LET(header, readAt<Elf64_Ehdr>(file, 0));
  std::vector<Elf64_Shdr> sections;
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    SEQPAR_LET(section, readAt<Elf64_Shdr>(file, header.e_shoff +
                                                     i * sizeof(Elf64_Shdr)));
    sections.push_back(section);
  }
  if (header.e_shstrndx < sections.size()) {
    constexpr std::string_view wanted(SEQPAR_MANIFEST_SECTION,
                                      sizeof SEQPAR_MANIFEST_SECTION);
    const Elf64_Shdr &table = sections[header.e_shstrndx];
    SEQPAR_LET(names, getRange(file, table.sh_offset, table.sh_size));
    for (const Elf64_Shdr &section : sections) {
      if (section.sh_name >= names.size() ||
          !names.substr(section.sh_name).starts_with(wanted))
        continue;
      SEQPAR_LET(text, getRange(file, section.sh_offset, section.sh_size));
      if (header.e_machine != ownMachine)
        return failure("it is for another kind of processor", rebuildAdvice);
      return Manifest::parse(text);
    }
  }
  return failure("it has no manifest, so seqpar-compile did not make it");
}

static bool cpuHas([[maybe_unused]] std::string_view feature) {
#ifdef __x86_64__
  if (feature == "x86-64-v2")
    return __builtin_cpu_supports("x86-64-v2");
  if (feature == "x86-64-v3")
    return __builtin_cpu_supports("x86-64-v3");
  if (feature == "x86-64-v4")
    return __builtin_cpu_supports("x86-64-v4");
#endif
  return false;
}

/// Artifacts look for the ABI among the global symbols, where it is not if the
/// runtime came with a plugin or a Python module.
static void exposeRuntime() {
  Dl_info runtime{};
  if (dladdr(reinterpret_cast<void *>(cpuHas), &runtime))
    dlopen(runtime.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

static Result<void *> openLibrary(const std::string &path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return failure(describeErrno());
  // The loader knows a library by the spelling of its path, and would return
  // the old code of an artifact that has been replaced. So each inode gets its
  // own.
  std::filesystem::path whole = std::filesystem::absolute(path);
  std::string spelling = whole.parent_path();
  for (ino_t bits = file.st_ino; bits != 0; bits /= 2)
    spelling += bits % 2 == 0 ? "//" : "/.";
  spelling.append("/").append(whole.filename());

  exposeRuntime();
  if (void *handle = dlopen(spelling.c_str(), RTLD_NOW | RTLD_LOCAL))
    return handle;
  std::string_view reason = dlerror();
  bool isTooNew = reason.find("undefined symbol") != std::string_view::npos;
  return failure(reason.starts_with(spelling + ": ")
                     ? reason.substr(spelling.size() + 2)
                     : reason,
                 isTooNew ? rebuildAdvice : "");
}

Result<bool> runtime::isArtifact(const std::string &path) {
  SEQPAR_LET(file, MappedFile::open(path));
  return file.getBytes().starts_with(ELFMAG);
}

Result<Manifest> runtime::readManifest(const std::string &path) {
  SEQPAR_LET(file, MappedFile::open(path));
  Result<Manifest> manifest = findManifest(file.getBytes());
  SEQPAR_TRY(manifest.status().within("cannot load '", path, "'"));
  return manifest;
}

Result<Program> runtime::loadArtifact(const std::string &path) {
  SEQPAR_LET(manifest, readManifest(path));
  for (const std::string &feature : manifest.cpuFeatures)
    if (!cpuHas(feature))
      return failure("cannot load '", path, "': it needs a CPU with ", feature,
                     rebuildAdvice);

  Result<void *> library = openLibrary(path);
  SEQPAR_TRY(library.status().within("cannot load '", path, "'"));
  void *handle = *library;
  Program program{std::move(manifest), {}, {handle, dlclose}};
  for (const EntryInfo &entry : program.manifest.entries) {
    void *code = dlsym(handle, entry.symbol.c_str());
    if (!code)
      return failure("cannot load '", path, "': it lacks the entry '",
                     entry.name, "'");
    program.entries.push_back(reinterpret_cast<SeqparEntry>(code));
  }
  for (const std::string &name : program.manifest.gpuArchitectures) {
    program.kernels.push_back(
        dlsym(handle, (SEQPAR_KERNELS_PREFIX + name).c_str()));
    if (!program.kernels.back())
      return failure("cannot load '", path, "': it lacks the kernels for ",
                     name);
  }
  return program;
}
