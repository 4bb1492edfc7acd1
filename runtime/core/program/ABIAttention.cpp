//===- ABIAttention.cpp - The attention functions of the ABI --------------===//

#include "core/collectives/MergedAttention.h"
#include "core/collectives/Ring.h"
#include "core/io/Manifest.h"
#include "core/program/ABISupport.h"

#include <cmath>
#include <cstring>

using namespace seqpar::runtime;

static Status readMask(const SeqparTensor *given, std::optional<Tensor> &mask) {
  if (!given)
    return success();
  SEQPAR_LET(view, getView(given));
  mask = view;
  return success();
}

static Result<Masks> getMasks(const SeqparAttentionOptions &options) {
  Masks masks{.isCausal = options.masks.isCausal != 0,
              .window = makeWindow(options.before, options.after),
              .blockSize = options.blockSize};
  SEQPAR_TRY(readMask(options.masks.documents, masks.documents));
  SEQPAR_TRY(readMask(options.masks.keys, masks.keys));
  SEQPAR_TRY(readMask(options.bias, masks.bias));
  SEQPAR_TRY(readMask(options.blockMask, masks.blocks));
  return masks;
}

static Status attend(Forward &forward, Attention own,
                     const SeqparAttentionOptions &options) {
  if (options.mergingGroup)
    return attendAndMerge(forward, forward.getGroup(*options.mergingGroup),
                          std::move(own));
  const SeqparRing *ring = options.ring;
  if (!ring)
    return attend(forward.getDevice(), std::move(own));
  const Group &members = forward.getGroup(ring->group);
  return attendOnRing(forward, members, std::move(own),
                      {getList(members, ring->queryRows),
                       getList(members, ring->keyRows), ring->firstHead,
                       ring->queryHeads, ring->keyHeads,
                       options.isBalanced != 0});
}

SeqparStatus seqparAttend(SeqparForward *forward, SeqparSite site,
                          const SeqparTensor *query, const SeqparTensor *key,
                          const SeqparTensor *value, const SeqparTensor *output,
                          const SeqparAttentionOptions *options) {
  return traced(forward, Activity::Attention, site, [&](Forward &state) {
    SeqparAttentionOptions known{};
    if (options->size > static_cast<int64_t>(sizeof known))
      return failure("it has options of a later release", rebuildAdvice);
    std::memcpy(&known, options, options->size);
    SEQPAR_LET(q, getView(query));
    SEQPAR_LET(k, getView(key));
    SEQPAR_LET(v, getView(value));
    SEQPAR_LET(o, getView(output));
    SEQPAR_LET(masks, getMasks(known));
    auto headSize = static_cast<double>(q.sizes[Attention::Channels]);
    float scale = known.scale ? *known.scale
                              : static_cast<float>(1 / std::sqrt(headSize));
    return attend(state, {q, k, v, o, scale, masks}, known);
  });
}

SeqparStatus seqparRingAttention(SeqparForward *forward, SeqparSite site,
                                 const SeqparTensor *query,
                                 const SeqparTensor *key,
                                 const SeqparTensor *value,
                                 const SeqparTensor *output, const float *scale,
                                 const SeqparMasks *masks,
                                 const SeqparRing *ring) {
  SeqparAttentionOptions options{};
  options.size = sizeof options;
  options.scale = scale;
  options.masks = *masks;
  options.before = options.after = -1;
  options.ring = ring;
  return seqparAttend(forward, site, query, key, value, output, &options);
}

SeqparStatus
seqparMaskedAttention(SeqparForward *forward, SeqparSite site,
                      const SeqparTensor *query, const SeqparTensor *key,
                      const SeqparTensor *value, const SeqparTensor *output,
                      const float *scale, const SeqparMasks *masks) {
  return seqparRingAttention(forward, site, query, key, value, output, scale,
                             masks, /*ring=*/nullptr);
}

SeqparStatus seqparAttention(SeqparForward *forward, SeqparSite site,
                             const SeqparTensor *query, const SeqparTensor *key,
                             const SeqparTensor *value,
                             const SeqparTensor *output, const float *scale) {
  SeqparMasks none{};
  return seqparMaskedAttention(forward, site, query, key, value, output, scale,
                               &none);
}
