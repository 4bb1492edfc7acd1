//===- Manifest.cpp - What an artifact says of itself ---------------------===//

#include "core/io/Manifest.h"

#include "core/io/Json.h"

using namespace seqpar::runtime;
using nlohmann::json;

static Result<std::vector<Port>> readPorts(const json &list) {
  std::vector<Port> ports;
  for (const json &port : list) {
    SEQPAR_LET(dtype, parseDType(port.at("dtype").get<std::string>()));
    SEQPAR_LET(sizes, readIntegers(port.at("shape")));
    ports.push_back({port.at("name"),
                     {dtype, sizes},
                     port.value("replicated", SeqparGroup{0}),
                     port.value("scalar", false)});
  }
  return ports;
}

Result<Manifest> Manifest::parse(std::string_view text) {
  Manifest manifest;
  SEQPAR_TRY(readJson(text, [&](const json &root) -> Status {
    int64_t version = root.at("abi_version");
    if (version != SEQPAR_ABI_VERSION)
      return failure("it has ABI version ", version,
                     ", and this runtime has version ", SEQPAR_ABI_VERSION,
                     rebuildAdvice);
    root.at("fingerprint").get_to(manifest.fingerprint);
    root.at("device").get_to(manifest.device);
    root.at("cpu_features").get_to(manifest.cpuFeatures);
    root.value("gpu_architectures", json::array())
        .get_to(manifest.gpuArchitectures);
    root.value("groups", json::array()).get_to(manifest.groups);
    root.value("sequence", json::array()).get_to(manifest.sequence);
    root.at("hoisted").get_to(manifest.isHoisted);
    root.at("first_plan_items").get_to(manifest.firstPlanItems);
    for (const json &axis : root.at("mesh"))
      manifest.mesh.axes.push_back({axis.at("name"), axis.at("size")});
    for (const json &entry : root.at("entries")) {
      SEQPAR_LET(arguments, readPorts(entry.at("arguments")));
      SEQPAR_LET(results, readPorts(entry.at("results")));
      manifest.entries.push_back({entry.at("name"), entry.at("symbol"),
                                  arguments, results, entry.at("communicates"),
                                  entry.at("begins_with_plan")});
    }
    return success();
  }));
  return manifest;
}

Result<size_t> Manifest::findEntry(const std::string &name) const {
  if (name.empty() && entries.size() == 1)
    return size_t{0};
  std::vector<std::string> names;
  for (const EntryInfo &entry : entries) {
    if (entry.name == (name.empty() ? "forward" : name))
      return names.size();
    names.push_back(entry.name);
  }
  if (name.empty())
    return failure("the program has several entries; choose one of: ",
                   join(names));
  return failure("the program has no entry '", name,
                 "'; it has: ", join(names));
}
