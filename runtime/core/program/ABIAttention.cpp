//===- ABIAttention.cpp - The attention functions of the ABI --------------===//

#include "core/collectives/Ring.h"
#include "core/program/ABISupport.h"

#include <cmath>

using namespace seqpar::runtime;

static Status readMask(const SeqparTensor *given, std::optional<Tensor> &mask) {
  if (!given)
    return success();
  SEQPAR_LET(view, getView(given));
  mask = view;
  return success();
}

static Result<Attention>
getAttention(const SeqparTensor *query, const SeqparTensor *key,
             const SeqparTensor *value, const SeqparTensor *output,
             const float *scale, const SeqparMasks *masks) {
  SEQPAR_LET(q, getView(query));
  SEQPAR_LET(k, getView(key));
  SEQPAR_LET(v, getView(value));
  SEQPAR_LET(o, getView(output));
  auto headSize = static_cast<double>(q.sizes[Attention::Channels]);
  float factor = scale ? *scale : static_cast<float>(1 / std::sqrt(headSize));
  Attention attention{q, k, v, o, factor, {masks->isCausal != 0}};
  SEQPAR_TRY(readMask(masks->documents, attention.masks.documents));
  SEQPAR_TRY(readMask(masks->keys, attention.masks.keys));
  return attention;
}

SeqparStatus seqparAttention(SeqparForward *forward, SeqparSite site,
                             const SeqparTensor *query, const SeqparTensor *key,
                             const SeqparTensor *value,
                             const SeqparTensor *output, const float *scale) {
  SeqparMasks none{};
  return seqparMaskedAttention(forward, site, query, key, value, output, scale,
                               &none);
}

SeqparStatus
seqparMaskedAttention(SeqparForward *forward, SeqparSite site,
                      const SeqparTensor *query, const SeqparTensor *key,
                      const SeqparTensor *value, const SeqparTensor *output,
                      const float *scale, const SeqparMasks *masks) {
  return traced(forward, Activity::Attention, site, [&](Forward &state) {
    SEQPAR_LET(whole, getAttention(query, key, value, output, scale, masks));
    return attend(state.getDevice(), std::move(whole));
  });
}

SeqparStatus seqparRingAttention(SeqparForward *forward, SeqparSite site,
                                 const SeqparTensor *query,
                                 const SeqparTensor *key,
                                 const SeqparTensor *value,
                                 const SeqparTensor *output, const float *scale,
                                 const SeqparMasks *masks,
                                 const SeqparRing *ring) {
  return traced(forward, Activity::Attention, site, [&](Forward &state) {
    SEQPAR_LET(own, getAttention(query, key, value, output, scale, masks));
    const Group &members = state.getGroup(ring->group);
    return attendOnRing(state, members, std::move(own),
                        {getList(members, ring->queryRows),
                         getList(members, ring->keyRows), ring->firstHead,
                         ring->queryHeads, ring->keyHeads});
  });
}
