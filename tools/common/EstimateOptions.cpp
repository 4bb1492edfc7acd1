//===- EstimateOptions.cpp - What an estimate needs to know ---------------===//

#include "EstimateOptions.h"

#include "Progress.h"

#include <regex>

using namespace llvm;
using namespace seqpar;

SequenceOption::SequenceOption(cl::OptionCategory &category)
    : list("sequence", cl::CommaSeparated, cl::value_desc("NAME=DIMENSION,..."),
           cl::desc("Arguments whose rows are sharded, such as arg0=1"),
           cl::cat(category)) {}

EstimateOptions::EstimateOptions(cl::OptionCategory &category)
    : ranks("ranks", cl::value_desc("N"), cl::desc("The number of ranks"),
            cl::cat(category)),
      hardware("hardware", cl::value_desc("NAME|FILE"),
               cl::desc("h100, h200, b200, cpu, or a description in JSON"),
               cl::cat(category)),
      input("input", cl::value_desc("FILE"),
            cl::desc("Arguments in safetensors, of which the sizes are read"),
            cl::cat(category)),
      entry("entry", cl::value_desc("NAME"),
            cl::desc("The function to estimate; by default the only one, or "
                     "'forward'"),
            cl::cat(category)),
      sizes("size", cl::CommaSeparated, cl::value_desc("NAME=AxBxC,..."),
            cl::desc("The shape of an argument, or the value of an integer"),
            cl::cat(category)) {}

bool EstimateOptions::isAnyGiven() const {
  return ranks.getNumOccurrences() != 0 || !hardware.empty() ||
         !input.empty() || !entry.empty() || !sizes.empty();
}

Expected<Hardware> EstimateOptions::loadHardware(StringRef device) const {
  StringRef usual = device == "cuda" ? "h100" : "cpu";
  return Hardware::load(hardware.empty() ? usual : StringRef(hardware));
}

static Error readSize(StringRef item, ArgumentSizes &sizes) {
  auto [name, text] = item.rsplit('=');
  ArgumentSize size;
  SmallVector<StringRef> parts;
  text.split(parts, 'x');
  for (StringRef digits : parts)
    if (digits.getAsInteger(10, size.shape.emplace_back()) ||
        size.shape.back() < 0)
      return createStringError("--size takes NAME=AxBxC or NAME=N, not '" +
                               item + "'");
  if (size.shape.size() == 1)
    size.value = size.shape.front();
  size.isRequired = true;
  sizes[name.str()] = size;
  return Error::success();
}

Expected<std::vector<MeshEstimate>>
EstimateOptions::estimate(StringRef tool, MemoryBufferRef source,
                          const Hardware &machine, ArrayRef<std::string> pinned,
                          ArrayRef<std::string> sequence) const {
  if (ranks < 1 || ranks > MeshAttr::maxRanks)
    return createStringError("give --ranks, from 1 to " +
                             Twine(MeshAttr::maxRanks));
  EstimateRequest request{source, entry,   ranks,         pinned.vec(),
                          {},     machine, sequence.vec()};
  std::string example =
      std::regex_replace(input.getValue(), std::regex(R"(\{rank\})"), "0");
  if (std::string error =
          input.empty() ? "" : readExample(example, request.sizes);
      !error.empty())
    return createStringError(error);
  for (const std::string &item : sizes)
    if (Error error = readSize(item, request.sizes))
      return error;

  Progress progress(findTerminal());
  auto report = [&](size_t done, size_t all) {
    progress.show(
        (tool + ": estimated " + Twine(done) + " of " + Twine(all) + " meshes")
            .str());
  };
  progress.show((tool + ": estimating").str());
  Expected<std::vector<MeshEstimate>> meshes = estimateMeshes(request, report);
  progress.hide();
  if (meshes)
    for (const std::string &warning : meshes->front().warnings)
      errs() << tool << ": warning: " << warning << '\n';
  return meshes;
}
