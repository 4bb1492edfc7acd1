//===- PlainCalls.cpp - Plans and attention without a program -------------===//

#include "PlainCalls.h"

#include "core/base/Lengths.h"
#include "core/collectives/Exchanges.h"
#include "core/collectives/Plan.h"
#include "core/collectives/Ring.h"

using namespace seqpar::python;
using namespace seqpar::runtime;

static constexpr SeqparGroup ringAxis = 0x1, ulyssesAxis = 0x2, bothAxes = 0x12;

/// Every plan has one size, whatever a rank passes.
static constexpr size_t maxAgreed = 16;

Status PlainCalls::load(int ring, int ulysses) {
  Program program;
  Manifest &manifest = program.manifest;
  manifest.fingerprint = "of plain calls";
  manifest.device = rank.getGpu() ? "cuda" : "cpu";
  manifest.mesh = {{{"ring", ring}, {"ulysses", ulysses}}};
  manifest.groups = {ringAxis, ulyssesAxis};
  manifest.isHoisted = true;
  manifest.firstPlanItems = 3 + maxAgreed;
  return rank.load(std::move(program), {});
}

static Result<Shards>
gatherShards(Forward &forward, int64_t queries, int64_t keys,
             const std::map<std::string, int64_t> &agreed) {
  if (std::min(queries, keys) < 0)
    return refuseFirstPlan(forward, failure("a number of rows is negative: ",
                                            std::min(queries, keys)));
  if (agreed.size() > maxAgreed)
    return refuseFirstPlan(
        forward, failure("a plan compares at most ", maxAgreed, " values"));
  std::vector<SeqparPlanItem> items{
      {SeqparPlanLength, bothAxes, queries, 1, ""},
      {SeqparPlanLength, bothAxes, keys, 1, ""}};
  std::string names;
  for (const auto &entry : agreed)
    names += entry.first + '\n';
  items.push_back({SeqparPlanDigest, bothAxes,
                   static_cast<int64_t>(std::hash<std::string>()(names)), 1,
                   "the names of the values to compare"});
  for (const auto &[name, value] : agreed)
    items.push_back({SeqparPlanInteger, bothAxes, value, 1, name.c_str()});
  SEQPAR_LET(lists, makePlan(forward, bothAxes, /*isFirst=*/true, items));
  int64_t size = forward.getGroup(bothAxes).size();
  return Shards{{lists[0], lists[0] + size}, {lists[1], lists[1] + size}};
}

Result<Shards> PlainCalls::plan(int64_t queries, int64_t keys,
                                const std::map<std::string, int64_t> &agreed) {
  SEQPAR_TRY(checkUsable());
  SEQPAR_TRY(rank.getDevice().activate());
  rank.getDevice().getMemory().recycle();
  Forward forward(rank.getContext(), 0);
  forward.getTraffic() = {};
  Result<Shards> shards = gatherShards(forward, queries, keys, agreed);
  if (shards.failed() && !forward.isRecoverable())
    poison = rank.finish(shards.status());
  return shards;
}

/// `prepare` would see these only after the exchanges, which would hide them.
static Status checkRows(const Shards &shards, const Attention &own,
                        int64_t place) {
  for (auto [name, tensor, planned] :
       {std::tuple("query", &own.query, shards.queries[place]),
        std::tuple("key", &own.key, shards.keys[place]),
        std::tuple("value", &own.value, shards.keys[place])})
    if (tensor->sizes[Attention::Rows] != planned)
      return failure("the ", name, " has ", tensor->sizes[Attention::Rows],
                     " rows, but the plan has ", planned, " for this rank");
  if (own.value.sizes[Attention::Heads] != own.key.sizes[Attention::Heads])
    return failure("the key and the value have different numbers of heads");
  return success();
}

static Status attendInParallel(Forward &forward, const Shards &shards,
                               const Attention &own) {
  const Group &all = forward.getGroup(bothAxes),
              &ring = forward.getGroup(ringAxis),
              &ulysses = forward.getGroup(ulyssesAxis);
  SEQPAR_TRY(checkRows(shards, own, all.place));
  const Mesh &mesh = forward.getManifest().mesh;
  auto regroup = [&](SeqparGroup summed, const Group &to) {
    return Shards{regroupLengths(mesh, all, summed, to, shards.queries),
                  regroupLengths(mesh, all, summed, to, shards.keys)};
  };
  Shards near = regroup(0, ulysses), far = regroup(ulyssesAxis, ring);
  int64_t allHeads = own.query.sizes[Attention::Heads],
          keyHeads = own.key.sizes[Attention::Heads];
  SEQPAR_LET(headsPerKey, countHeadsPerKey(allHeads, keyHeads));
  std::vector<int64_t> heads = splitLengths(allHeads, ulysses.size());
  int64_t firstHead = sumLengths(std::span(heads).first(ulysses.place));
  RingShards blocks{far.queries, far.keys, firstHead, allHeads, keyHeads};
  if (ulysses.size() == 1)
    return attendOnRing(forward, ring, own, blocks);

  Scratch scratch(forward.getDevice().getMemory());
  auto allocate = [&](const Tensor &like, std::span<const int64_t> rows,
                      int64_t count) {
    return scratch.allocate(like.dtype,
                            {like.sizes[Attention::Batch], sumLengths(rows),
                             count, like.sizes[Attention::Channels]});
  };
  int64_t ownHeads = heads[ulysses.place];
  int64_t ownKeyHeads = KeyHeads(firstHead, ownHeads, headsPerKey).count;
  SEQPAR_LET(query, allocate(own.query, near.queries, ownHeads));
  SEQPAR_LET(key, allocate(own.key, near.keys, ownKeyHeads));
  SEQPAR_LET(value, allocate(own.value, near.keys, ownKeyHeads));
  SEQPAR_LET(output, allocate(own.output, near.queries, ownHeads));
  Partition byHeads{Attention::Heads, heads},
      byQueries{Attention::Rows, near.queries},
      byKeys{Attention::Rows, near.keys};
  SEQPAR_TRY(allToAll(forward, ulysses, own.query, query, byHeads, byQueries));
  SEQPAR_TRY(keyHeadsAllToAll(forward, ulysses, own.key, key, byHeads, byKeys));
  SEQPAR_TRY(
      keyHeadsAllToAll(forward, ulysses, own.value, value, byHeads, byKeys));
  Attention traded{query, key, value, output, own.scale, own.masks};
  if (own.masks.keys) {
    SEQPAR_LET(mask, scratch.allocate(DType::Bool, {own.masks.keys->sizes[0],
                                                    sumLengths(near.keys)}));
    SEQPAR_TRY(
        allGather(forward, ulysses, *own.masks.keys, mask, {1, near.keys}));
    traded.masks.keys = mask;
  }
  SEQPAR_TRY(attendOnRing(forward, ring, traded, blocks));
  return allToAll(forward, ulysses, output, own.output, byQueries, byHeads);
}

Status PlainCalls::attend(const Shards &shards, const Attention &own) {
  SEQPAR_TRY(checkUsable());
  SEQPAR_TRY(rank.getDevice().activate());
  rank.getDevice().setSite("parallel_attention");
  Forward forward(rank.getContext(), 0);
  return poison = rank.finish(attendInParallel(forward, shards, own));
}
