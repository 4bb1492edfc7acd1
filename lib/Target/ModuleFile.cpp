//===- ModuleFile.cpp - Modules as people have them -----------------------===//

#include "seqpar/Target/ModuleFile.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "seqpar-runtime/ABI.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;
using namespace seqpar;

/// Resources in bytecode are read in place, and may ask for any alignment.
static std::unique_ptr<MemoryBuffer> copyAligned(StringRef bytes,
                                                 StringRef name) {
  auto copy = WritableMemoryBuffer::getNewUninitMemBuffer(bytes.size(), name,
                                                          Align(4096));
  llvm::copy(bytes, copy->getBufferStart());
  return copy;
}

static Expected<StringRef> getSection(const object::ObjectFile &file,
                                      StringRef wanted) {
  for (const object::SectionRef &section : file.sections())
    if (expectedToOptional(section.getName()) == wanted)
      return section.getContents();
  return createStringError("it has no section " + wanted +
                           ", so seqpar-compile did not make it");
}

static Expected<ModuleFile> unpackArtifact(MemoryBufferRef bytes) {
  auto file = object::ObjectFile::createELFObjectFile(bytes);
  if (!file)
    return createStringError("it is cut short or damaged: " +
                             toString(file.takeError()));
  Expected<StringRef> text = getSection(**file, SEQPAR_MANIFEST_SECTION);
  if (!text)
    return text.takeError();
  Expected<json::Value> manifest = json::parse(*text);
  if (!manifest || !manifest->getAsObject()) {
    consumeError(manifest.takeError());
    return createStringError("its manifest is damaged");
  }
  Expected<StringRef> source = getSection(**file, SEQPAR_SOURCE_SECTION);
  if (!source)
    return source.takeError();
  // Errors quote locations, which must read the same after a rebuild.
  StringRef name = manifest->getAsObject()
                       ->getString("source_name")
                       .value_or(bytes.getBufferIdentifier());
  return ModuleFile{copyAligned(*source, name),
                    std::move(*manifest->getAsObject())};
}

/// Returns the end of the string or comment that starts `text`.
static size_t skipLiteral(StringRef text) {
  size_t end = 1;
  for (; end < text.size() && text[end] != '\n'; ++end) {
    if (text.front() == '"' && text[end] == '"')
      break;
    if (text.front() == '"' && text[end] == '\\')
      ++end;
  }
  return end;
}

/// MLIR's parser and passes recurse, and would overflow the stack.
static Error checkNesting(StringRef text) {
  constexpr int maxDepth = 256;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    StringRef rest = text.drop_front(i);
    if (rest.starts_with('"') || rest.starts_with("//"))
      i += skipLiteral(rest);
    else if (rest.starts_with("->") || rest.starts_with(">=") ||
             rest.starts_with("<="))
      ++i;
    else if (StringRef(")]}>").contains(rest.front()))
      depth = std::max(depth - 1, 0);
    else if (StringRef("([{<").contains(rest.front()) && ++depth > maxDepth)
      return createStringError("brackets nest deeper than " + Twine(maxDepth) +
                               " levels in line " +
                               Twine(text.take_front(i).count('\n') + 1));
  }
  return Error::success();
}

static Expected<ModuleFile> decode(std::unique_ptr<MemoryBuffer> file) {
  StringRef bytes = file->getBuffer();
  StringRef name = file->getBufferIdentifier();
  if (bytes.starts_with("\177ELF"))
    return unpackArtifact(*file);
  if (mlir::isBytecode(*file))
    return ModuleFile{copyAligned(bytes, name), std::nullopt};
  if (bytes.starts_with("version https://git-lfs"))
    return createStringError("it is a Git LFS pointer; run 'git lfs pull'");

  // Windows' editors and PowerShell write byte-order marks.
  std::string converted;
  if (ArrayRef<char> raw(bytes.data(), bytes.size());
      hasUTF16ByteOrderMark(raw)) {
    if (raw.size() % 2 != 0 || !convertUTF16ToUTF8String(raw, converted))
      return createStringError("it is not valid UTF-16");
    bytes = converted;
  }
  bytes.consume_front("\xEF\xBB\xBF");
  if (Error error = checkNesting(bytes))
    return error;
  if (bytes.size() != file->getBufferSize() || !converted.empty())
    file = MemoryBuffer::getMemBufferCopy(bytes, name);
  return ModuleFile{std::move(file), std::nullopt};
}

Expected<ModuleFile> seqpar::readModuleFile(StringRef path) {
  auto file = MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return createStringError("cannot open '" + path +
                             "': " + file.getError().message());
  Expected<ModuleFile> module = decode(std::move(*file));
  if (!module)
    return createStringError("cannot read '" + path +
                             "': " + toString(module.takeError()));
  return module;
}

std::vector<std::string> seqpar::ModuleFile::getSequence() const {
  std::vector<std::string> items;
  if (const auto *array = manifest ? manifest->getArray("sequence") : nullptr)
    for (const llvm::json::Value &item : *array)
      items.push_back(item.getAsString().value_or("").str());
  return items;
}
