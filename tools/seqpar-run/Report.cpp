//===- Report.cpp - The record that --report writes -----------------------===//

#include "Report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

using namespace seqpar;
using namespace seqpar::run;
using Json = nlohmann::ordered_json;

static double getMedian(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Status run::writeReport(const std::string &path,
                        const std::vector<CallRecord> &calls) {
  Json list = Json::array();
  for (const auto &[seconds, traffic, status] : calls) {
    Json collectives;
    for (const auto &[name, count] : traffic.getCollectives())
      collectives[name] = count;
    list.push_back(
        {{"seconds", getMedian(seconds)},
         {"error", status.failed() ? Json(status.message()) : Json()},
         {"bytes_sent", traffic.bytesSent},
         {"collectives", collectives}});
  }
  // A message can quote a file name that is not Unicode.
  std::string text =
      Json{{"calls", list}}.dump(2, ' ', false, Json::error_handler_t::replace);
  return runtime::writeFile(path, std::array<std::string_view, 2>{text, "\n"});
}
