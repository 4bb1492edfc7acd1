//===- CheckpointFolder.cpp - Picks a checkpoint in a folder --------------===//
//
// diffusers names the files of a variant V in these ways:
//
//   one file        STEM.V.safetensors
//   shards          STEM.V-00001-of-00002.safetensors
//                   STEM.safetensors.index.V.json
//   older shards    STEM-00001-of-00002.V.safetensors
//                   STEM.safetensors.V.index.json
//
//===----------------------------------------------------------------------===//

#include "core/io/CheckpointFolder.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

using namespace seqpar::runtime;
namespace fs = std::filesystem;

namespace {
struct Candidate {
  std::string name, stem, variant;
  bool isIndex;
};
using Candidates = std::vector<Candidate>;
} // namespace

/// Matches `name` against STEM + `middle` + V + `end`, with the shortest STEM.
static std::optional<Candidate>
match(const std::string &name, std::string_view middle, std::string_view end) {
  if (!name.ends_with(end))
    return std::nullopt;
  std::string rest = name.substr(0, name.size() - end.size());
  size_t place = middle.empty() ? rest.size() : rest.find(middle);
  if (place == std::string::npos)
    return std::nullopt;
  return Candidate{name, rest.substr(0, place),
                   rest.substr(place + middle.size()), end.ends_with(".json")};
}

static std::optional<Candidate> parseName(const std::string &name) {
  static constexpr std::pair<std::string_view, std::string_view> forms[] = {
      {"", ".safetensors.index.json"},
      {".safetensors.index.", ".json"},
      {".safetensors.", ".index.json"},
      {".", ".safetensors"},
      {"", ".safetensors"}};
  for (auto [middle, end] : forms)
    if (std::optional<Candidate> found = match(name, middle, end))
      return found;
  return std::nullopt;
}

static bool isShardOf(const Candidate &file, const Candidate &index) {
  if (file.isIndex || !index.isIndex)
    return false;
  if (file.name.find("-of-") == std::string::npos)
    return false;
  return file.name.starts_with(index.stem + "." + index.variant + "-") ||
         (file.stem.starts_with(index.stem + "-") &&
          file.variant == index.variant);
}

static Result<Candidates> listCheckpoints(const std::string &folder) {
  Candidates files, checkpoints;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    std::string name = it->path().filename();
    if (auto file = parseName(name); file && !name.starts_with('.'))
      files.push_back(*file);
  }
  if (error)
    return failure("cannot list '", folder, "': ", error.message());
  std::ranges::sort(files, {}, &Candidate::name);
  for (const Candidate &file : files)
    if (std::ranges::none_of(
            files, [&](const Candidate &it) { return isShardOf(file, it); }))
      checkpoints.push_back(file);
  return checkpoints;
}

static Candidates keepVariant(Candidates found, const std::string &variant) {
  std::erase_if(found,
                [&](const Candidate &it) { return it.variant != variant; });
  if (std::ranges::any_of(found, &Candidate::isIndex))
    std::erase_if(found, [](const Candidate &it) { return !it.isIndex; });
  return found;
}

static std::string listNames(const Candidates &candidates) {
  std::vector<std::string> names;
  for (const Candidate &it : candidates)
    names.push_back(it.name);
  return join(names);
}

Result<std::string>
seqpar::runtime::findCheckpointIn(const std::string &folder,
                                  const std::string &variant) {
  SEQPAR_LET(all, listCheckpoints(folder));
  if (all.empty())
    return failure("'", folder, "' holds no .safetensors file");
  Candidates found = keepVariant(all, variant);
  if (found.empty() && !variant.empty())
    return failure("'", folder, "' holds no variant '", variant, "', only ",
                   listNames(all));
  // A dot need not start a variant: "wan2.1" is none of "lora".
  auto isUnrelated = [&](const Candidate &it) {
    return !found.front().isIndex && it.stem != found.front().stem;
  };
  if (variant.empty() &&
      (found.empty() || std::ranges::any_of(all, isUnrelated)))
    found = all;
  if (found.size() > 1)
    return failure("'", folder, "' holds several checkpoints (",
                   listNames(found),
                   "); name the one to use, or the index of the shards");
  return (fs::path(folder) / found.front().name).string();
}
