//===- Module.cpp - The module seqpar._native -----------------------------===//

#include "Arrays.h"
#include "PlainCalls.h"
#include "TransportCommunicator.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace seqpar::python;
using namespace seqpar::runtime;
namespace nb = nanobind;

static void raiseIfFailed(const Status &status) {
  if (!status.failed())
    return;
  nb::object type = nb::module_::import_("seqpar._errors").attr("Error");
  PyErr_SetString(type.ptr(), status.message().c_str());
  throw nb::python_error();
}

template <typename T>
static T orRaise(Result<T> result) {
  raiseIfFailed(result.status());
  return std::move(*result);
}

template <typename Body>
static auto withoutLock(Body body) {
  nb::gil_scoped_release released;
  return body();
}

static Result<std::vector<Tensor>> getViews(const std::vector<Array> &arrays,
                                            const Rank &rank) {
  std::vector<Tensor> views;
  for (const Array &array : arrays) {
    SEQPAR_LET(view, getView(array, rank.getGpu()));
    views.push_back(std::move(view));
  }
  return views;
}

static void load(Rank &rank, const std::string &artifact,
                 const std::map<std::string, Array> &weights) {
  std::unordered_map<std::string, Tensor> views;
  for (const auto &[name, array] : weights)
    views[name] = orRaise(getView(array, rank.getGpu()));
  raiseIfFailed(withoutLock([&] {
    return rank.load(loadArtifact(artifact), Checkpoint(std::move(views)));
  }));
}

static nb::list call(Rank &rank, const std::vector<Array> &arguments) {
  Result<std::vector<Tensor>> views = getViews(arguments, rank);
  nb::list results;
  for (const Tensor &it :
       orRaise(withoutLock([&] { return rank.getContext().call(0, views); })))
    results.append(toArray(it, rank.getGpu()));
  return results;
}

static std::map<std::string, int64_t> countCollectives(Rank &rank) {
  auto counts = rank.getContext().getTraffic().getCollectives();
  return {counts.begin(), counts.end()};
}

static void attendPlainly(PlainCalls &calls, const Shards &shards,
                          const std::vector<Array> &operands, float scale,
                          bool isCausal, const std::optional<Array> &documents,
                          const std::optional<Array> &keyMask) {
  std::vector<Tensor> views = orRaise(getViews(operands, calls.getRank()));
  Attention own{views.at(0), views.at(1), views.at(2),
                views.at(3), scale,       {isCausal}};
  if (documents)
    own.masks.documents =
        orRaise(getView(*documents, calls.getRank().getGpu()));
  if (keyMask)
    own.masks.keys = orRaise(getView(*keyMask, calls.getRank().getGpu()));
  raiseIfFailed(withoutLock([&] { return calls.attend(shards, own); }));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind declares it.
NB_MODULE(_native, module) {
  // A model may well live until the interpreter ends.
  nb::set_leak_warnings(false);
  nb::class_<Rank>(module, "Rank")
      .def("__init__",
           [](Rank *rank, const nb::object &transport, std::optional<int> gpu,
              int threads) {
             new (rank)
                 Rank(createTransportCommunicator(transport), gpu, threads,
                      Seconds(nb::cast<double>(transport.attr("timeout"))));
           })
      .def("load", load)
      .def("call", call)
      .def("count_collectives", countCollectives);
  nb::class_<Shards>(module, "Shards").def_ro("queries", &Shards::queries);
  nb::class_<PlainCalls>(module, "PlainCalls")
      .def(nb::init<Rank &>(), nb::keep_alive<1, 2>())
      .def("load",
           [](PlainCalls &calls, int ring, int ulysses) {
             raiseIfFailed(
                 withoutLock([&] { return calls.load(ring, ulysses); }));
           })
      .def("plan",
           [](PlainCalls &calls, int64_t queries, int64_t keys,
              const std::map<std::string, int64_t> &agreed) {
             return orRaise(withoutLock(
                 [&] { return calls.plan(queries, keys, agreed); }));
           })
      .def("attend", attendPlainly);
}
