//===- PlainCalls.cpp - Plans, attention and exchanges --------------------===//

#include "PlainCalls.h"

#include "Rank.h"
#include "Tensors.h"
#include "core/program/PlainCalls.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

using namespace seqpar;
using namespace seqpar::python;
using namespace seqpar::runtime;
namespace nb = nanobind;

namespace {
struct BoundPlainCalls {
  Rank &rank;
  PlainCalls calls;
};

/// It has passed `checkOperands`.
struct PlannedAttention {
  Shards plan;
  Attention own;
};
} // namespace

/// `masks` are the documents, the key mask, the bias and the block mask.
static void createAttention(PlannedAttention *attention,
                            const std::vector<int64_t> &queries,
                            const std::vector<int64_t> &keys, int place,
                            const std::array<View, 4> &operands, float scale,
                            bool isCausal,
                            const std::array<std::optional<View>, 4> &masks,
                            int64_t before, int64_t after, int64_t blockSize) {
  auto getMask = [&](size_t index) {
    return masks[index] ? std::optional(toTensor(*masks[index])) : std::nullopt;
  };
  Shards plan{queries, keys};
  Attention own{toTensor(operands[0]),
                toTensor(operands[1]),
                toTensor(operands[2]),
                toTensor(operands[3]),
                scale,
                {isCausal, getMask(0), getMask(1), makeWindow(before, after),
                 getMask(2), getMask(3), blockSize}};
  raiseIfFailed(checkOperands(plan, own, place));
  new (attention) PlannedAttention{std::move(plan), std::move(own)};
}

using ViewsByRank = std::vector<std::vector<View>>;

static Bundles toBundles(const ViewsByRank &ofRanks) {
  Bundles bundles;
  for (const std::vector<View> &views : ofRanks)
    std::ranges::transform(views, std::back_inserter(bundles.emplace_back()),
                           toTensor);
  return bundles;
}

void python::definePlainCalls(nb::module_ &module) {
  module.attr("MAX_PLAN_WORDS") = PlainCalls::maxWords;
  nb::class_<PlannedAttention>(module, "Attention")
      .def("__init__", createAttention)
      .def_prop_ro("signature", [](const PlannedAttention &attention) {
        return describeShared(attention.own);
      });
  nb::class_<BoundPlainCalls>(module, "PlainCalls")
      .def(
          "__init__",
          [](BoundPlainCalls *bound, Rank &rank, int ring, int ulysses,
             double timeout) {
            PlainCalls calls = rank.call([&] {
              return PlainCalls::create(rank.getInstance(), ring, ulysses,
                                        Seconds(timeout));
            });
            new (bound) BoundPlainCalls{rank, std::move(calls)};
          },
          nb::keep_alive<1, 2>())
      .def("plan",
           [](BoundPlainCalls &bound, int64_t queries, int64_t keys,
              const std::map<std::string, int64_t> &agreed) {
             Shards plan = bound.rank.call(
                 [&] { return bound.calls.plan({queries, keys, agreed}); });
             return std::pair(plan.queries, plan.keys);
           })
      .def("meet",
           [](BoundPlainCalls &bound, const std::string &model,
              const std::vector<int64_t> &words) {
             return bound.rank.call(
                 [&] { return bound.calls.meet(model, words); });
           })
      .def("attend",
           [](BoundPlainCalls &bound, const PlannedAttention &attention) {
             return countCollectives(bound.rank.call([&] {
               return bound.calls.attend(attention.plan, attention.own);
             }));
           })
      .def("exchange",
           [](BoundPlainCalls &bound, const ViewsByRank &sends,
              const ViewsByRank &receives) {
             Bundles from = toBundles(sends), to = toBundles(receives);
             bound.rank.call([&] { return bound.calls.exchange(from, to); });
           })
      .def("finish", [](BoundPlainCalls &bound, int64_t signature) {
        bound.rank.call([&] { return bound.calls.finish(signature); });
      });
}
