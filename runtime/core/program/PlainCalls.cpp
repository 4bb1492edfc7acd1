//===- PlainCalls.cpp - Plans and attention without a program -------------===//
//
// Each method opens a `Forward` of its own, so nothing of the caller's forward
// is kept here: the caller holds the plan, which is the number of queries and
// keys on each rank, and passes it to each attention. A plan is one all-gather
// of those numbers and of the values that must agree. A rank with a bad request
// still takes part, and sends a refusal, so that all fail together and none is
// left waiting. An attention works out the sizes of its messages from the plan,
// and so needs no gather of its own for them.
//
//===----------------------------------------------------------------------===//

#include "core/program/PlainCalls.h"

#include "core/collectives/Plan.h"

#include <algorithm>
#include <array>
#include <iomanip>

using namespace seqpar;
using namespace seqpar::runtime;

/// Every plan has one size, whatever a rank passes.
static constexpr size_t fixedItems = 3, maxAgreed = 16;

Result<PlainCalls> PlainCalls::create(Instance &instance, int ring, int ulysses,
                                      Seconds timeout) {
  Mesh mesh{{{"ring", ring}, {"ulysses", ulysses}}};
  std::string model = "plain calls on the mesh " + mesh.str();
  Forward forward(instance, {"loaded", model}, {timeout});
  SEQPAR_TRY(forward.run([&] {
    SEQPAR_TRY(forward.meet({}, forward.checkSize(mesh)).status());
    return forward.addUser(
        mesh, std::array{ringAxis, ulyssesAxis},
        std::max(countPlanWords(fixedItems + maxAgreed), maxWords));
  }));
  return PlainCalls(instance, instance.getGroups(mesh), {"called", model},
                    timeout);
}

static Status check(const PlainCalls::Request &request) {
  if (int64_t least = std::min(request.queries, request.keys); least < 0)
    return failure("a number of rows is negative: ", least);
  if (request.agreed.size() > maxAgreed)
    return failure("a plan compares at most ", maxAgreed, " values");
  return success();
}

static Status gatherShards(Forward &forward, const PlainCalls::Request &request,
                           Shards &shards) {
  std::string names;
  for (const auto &entry : request.agreed)
    names += entry.first + '\n';
  std::vector<SeqparPlanItem> items{
      {SeqparPlanLength, bothAxes, request.queries, 1, ""},
      {SeqparPlanLength, bothAxes, request.keys, 1, ""},
      {SeqparPlanDigest, bothAxes, static_cast<int64_t>(digestText(names)), 1,
       "the names of the values to compare"}};
  for (const auto &[name, value] : request.agreed)
    items.push_back({SeqparPlanInteger, bothAxes, value, 1, name.c_str()});
  SEQPAR_LET(lists, makePlan(forward, bothAxes, /*isFirst=*/true, items));
  int64_t size = forward.getGroup(bothAxes).size();
  shards = {{lists[0], lists[0] + size}, {lists[1], lists[1] + size}};
  return success();
}

Result<Shards> PlainCalls::plan(const Request &request) {
  Forward forward = open();
  Shards plan;
  SEQPAR_TRY(forward.run([&] {
    forward.resetMemory();
    if (Status own = check(request); own.failed())
      return forward.meet({}, own).status();
    return gatherShards(forward, request, plan);
  }));
  return plan;
}

Result<std::vector<std::vector<int64_t>>>
PlainCalls::meet(const std::string &model, std::span<const int64_t> words) {
  if (words.size() > maxWords)
    return failure("a plan has at most ", maxWords, " words");
  Forward forward(*instance, *groups, {subject.action, model}, {timeout});
  std::vector<std::vector<int64_t>> ofRanks;
  SEQPAR_TRY(forward.run([&] {
    forward.resetMemory();
    SEQPAR_LET(gathered, forward.meet(words));
    for (int64_t place = 0; place < forward.getWorld().size(); ++place) {
      std::span<const int64_t> theirs = gathered.getWords(place);
      ofRanks.emplace_back(theirs.begin(), theirs.end());
    }
    return success();
  }));
  return ofRanks;
}

std::string runtime::describeShared(const Attention &own) {
  auto get = [](const Tensor &tensor, int dim) { return tensor.sizes[dim]; };
  const Masks &masks = own.masks;
  return concat(
      getName(own.query.dtype), ", batch ", get(own.query, Attention::Batch),
      ", ", get(own.query, Attention::Heads), " heads of ",
      get(own.query, Attention::Channels), ", ",
      get(own.value, Attention::Heads), " value heads of ",
      get(own.value, Attention::Channels), ", scale ", std::setprecision(9),
      own.scale, masks.isCausal ? ", causal" : "",
      masks.documents ? ", documents" : "", masks.keys ? ", key mask" : "",
      masks.hasWindow()
          ? concat(", window ", masks.window.before, " to ", masks.window.after)
          : "",
      masks.bias ? ", bias" : "",
      masks.blocks ? concat(", block mask by ", masks.blockSize) : "");
}

Result<Traffic> PlainCalls::attend(const Shards &plan, const Attention &own) {
  Forward forward = open();
  SEQPAR_TRY(forward.run([&] {
    forward.getDevice().setSite("parallel_attention");
    return attendInParallel(forward, plan, own);
  }));
  return forward.getTraffic();
}

Status PlainCalls::exchange(const Bundles &sends, const Bundles &receives) {
  Forward forward = open();
  return forward.run([&] {
    forward.getDevice().setSite("an exchange");
    return trade(forward, forward.getWorld(), sends, receives);
  });
}

Status PlainCalls::finish(int64_t signature) {
  Forward forward = open();
  if (!forward.getDevice().isAsynchronous())
    return success();
  return forward.run([&] {
    forward.getDevice().setSite("the end of the plan");
    const Group &world = forward.getWorld();
    SEQPAR_LET(signatures, forward.gatherWords(world, {&signature, 1}));
    SEQPAR_TRY(checkEqual(world, signatures, SeqparPlanDigest,
                          "the plan, batch, dtype, scale, kind of mask or "
                          "heads of an attention"));
    return forward.finish(/*isCollective=*/true);
  });
}
