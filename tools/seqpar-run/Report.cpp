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
  for (const auto &[seconds, traffic, status] : calls)
    list.push_back(
        {{"seconds", getMedian(seconds)},
         {"error", status.failed() ? Json(status.message()) : Json()},
         {"bytes_sent", traffic.bytesSent},
         {"collectives",
          {{"lengths", traffic.lengths},
           {"all_to_all", traffic.allToAll},
           {"all_gather", traffic.allGather},
           {"all_reduce", traffic.allReduce},
           {"shift", traffic.shift}}}});
  // A message can quote a file name that is not Unicode.
  std::string text =
      Json{{"calls", list}}.dump(2, ' ', false, Json::error_handler_t::replace);
  return runtime::writeFile(path, std::array<std::string_view, 2>{text, "\n"});
}
