//===- Messages.cpp - Tensors in one run of bytes -------------------------===//
//
// The layout of a message follows from the sizes of its views alone, so both
// ends know it, and it needs no header. A bundle whose views already have those
// addresses and strides is sent or received in place. Any other gets stand-ins
// in scratch memory, which are copied before the exchange or after it. This
// rank's own piece never travels.
//
//===----------------------------------------------------------------------===//

#include "core/collectives/Messages.h"

#include <algorithm>

using namespace seqpar;
using namespace seqpar::runtime;

static int64_t countElements(const Bundle &bundle) {
  int64_t count = 0;
  for (const Tensor &tensor : bundle)
    count += tensor.getNumElements();
  return count;
}

/// Returns views like `bundle`, which is not empty, of a message at `data`.
static Bundle viewMessage(const Bundle &bundle, std::byte *data) {
  int64_t rows = bundle.front().sizes.front();
  bool takeTurns =
      rows != 0 && std::ranges::all_of(bundle, [&](const Tensor &it) {
        return it.sizes.front() == rows;
      });
  Bundle views;
  for (const Tensor &tensor : bundle) {
    Tensor &view = views.emplace_back(
        Tensor::contiguous(data, tensor.dtype, tensor.sizes));
    if (takeTurns)
      view.strides.front() = countElements(bundle) / rows;
    data += tensor.getNumBytes() / (takeTurns ? rows : 1);
  }
  return views;
}

Result<Bundle> runtime::allocateMessage(Scratch &scratch, const Bundle &like) {
  SEQPAR_LET(memory,
             scratch.allocate(like.front().dtype, {countElements(like)}));
  return viewMessage(like, memory.data);
}

static bool isSameMemory(const Tensor &a, const Tensor &b) {
  for (int64_t dim = 0; dim < a.getRank(); ++dim)
    if (a.sizes[dim] != 1 && a.strides[dim] != b.strides[dim])
      return false;
  return a.data == b.data;
}

namespace {
struct Message {
  std::span<std::byte> bytes;
  /// Empty if the bundle is the message.
  Bundle standIns;
};
} // namespace

static Result<Message> placeMessage(Scratch &scratch, const Bundle &bundle) {
  int64_t count = countElements(bundle);
  if (count == 0)
    return Message();
  const Tensor &first = bundle.front();
  auto size = static_cast<size_t>(count * getByteWidth(first.dtype));
  if (std::ranges::equal(bundle, viewMessage(bundle, first.data), isSameMemory))
    return Message{{first.data, size}, {}};
  SEQPAR_LET(standIns, allocateMessage(scratch, bundle));
  return Message{{standIns.front().data, size}, standIns};
}

static Status copyAll(Device &device, const Bundle &sources,
                      const Bundle &targets) {
  for (size_t i = 0; i < std::min(sources.size(), targets.size()); ++i)
    SEQPAR_TRY(device.copy(sources[i], targets[i]));
  return success();
}

Status runtime::trade(Forward &forward, const Group &group,
                      const Bundles &sends, const Bundles &receives) {
  Device &device = forward.getDevice();
  Scratch scratch(device.getMemory());
  absl::InlinedVector<Transfer, 8> transfers(group.size());
  Bundles landings(group.size());
  bool isBroadcast = sends.size() == 1;
  std::optional<std::span<std::byte>> packed;
  for (int64_t place = 0; place < group.size(); ++place) {
    if (place == group.place)
      continue;
    if (!isBroadcast || !packed) {
      const Bundle &bundle = sends[isBroadcast ? 0 : place];
      SEQPAR_LET(message, placeMessage(scratch, bundle));
      SEQPAR_TRY(copyAll(device, bundle, message.standIns));
      packed = message.bytes;
    }
    SEQPAR_LET(landing, placeMessage(scratch, receives[place]));
    transfers[place] = {*packed, landing.bytes};
    landings[place] = std::move(landing.standIns);
  }
  // Before the wait, in which another rank may still be busy.
  SEQPAR_TRY(copyAll(device, sends[isBroadcast ? 0 : group.place],
                     receives[group.place]));
  SEQPAR_TRY(forward.exchange(group, transfers));
  for (int64_t place = 0; place < group.size(); ++place)
    SEQPAR_TRY(copyAll(device, landings[place], receives[place]));
  return success();
}
