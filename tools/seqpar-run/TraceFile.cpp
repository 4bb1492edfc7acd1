//===- TraceFile.cpp - The file that --trace writes -----------------------===//

#include "TraceFile.h"

#include "core/io/Files.h"

#include <nlohmann/json.hpp>

using namespace seqpar;
using namespace seqpar::runtime;
using nlohmann::json;

/// In the order of `Activity`.
static constexpr std::array names{"forward",   "lengths", "kernel",   "matmul",
                                  "attention", "copy",    "exchange", "wait"};

std::string run::formatEvents(const Trace &trace, int rank,
                              Trace::Clock::time_point origin) {
  std::string name = concat(
      "rank ", rank,
      trace.isFull() ? concat(" (only its first ", Trace::maxSpans, " events)")
                     : "");
  std::string text = json{
      {"ph", "M"},
      {"pid", rank},
      {"name", "process_name"},
      {"args",
       {{"name", name}}}}.dump();
  using Microseconds = std::chrono::duration<double, std::micro>;
  for (const auto &[activity, site, begin, end] : trace.getSpans()) {
    const char *kind = names.at(static_cast<size_t>(activity));
    json event{{"ph", "X"},
               {"pid", rank},
               {"tid", rank},
               {"cat", kind},
               {"name", kind},
               {"ts", Microseconds(begin - origin).count()},
               {"dur", Microseconds(end - begin).count()}};
    if (site)
      event["args"] = {{activity == Activity::Wait ? "for" : "op", site}};
    // A site can quote a file name that is not Unicode.
    text += ",\n" + event.dump(-1, ' ', false, json::error_handler_t::replace);
  }
  return text;
}

Status run::writeTrace(const std::string &path,
                       std::span<const std::string> events) {
  std::vector<std::string_view> pieces{"{\"traceEvents\": [\n"};
  for (const std::string &ofRank : events)
    pieces.insert(pieces.end(), {ofRank, ",\n"});
  pieces.back() = "\n]}\n";
  return writeFile(path, pieces);
}
