//===- MeterExchanges.cpp - The time and memory of collectives ------------===//
//
// An exchange takes the latency of a link, plus its bytes to all peers over
// that link's rate. Peers on this node and on others use different links. To
// that come the copies which the runtime makes: of this rank's own piece, and
// of each piece that does not lie as its message does.
//
//===----------------------------------------------------------------------===//

#include "Meter.h"
#include "seqpar/Analysis/Evaluation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

double Meter::countRemotePeers(AxesAttr group) {
  auto [known, isNew] = remotePeers.try_emplace(group);
  if (!isNew || ranks <= hardware.ranksPerNode)
    return known->second;
  auto perNode = static_cast<int64_t>(hardware.ranksPerNode);
  for (int64_t first = 0; first < static_cast<int64_t>(ranks); ++first) {
    if (getPlace(mesh, group, first) != 0)
      continue;
    SmallVector<int64_t> members = getMembers(mesh, group, first);
    llvm::SmallDenseMap<int64_t, size_t> onNode;
    for (int64_t member : members)
      ++onNode[member / perNode];
    for (size_t near : llvm::make_second_range(onNode))
      known->second =
          std::max(known->second, static_cast<double>(members.size() - near));
  }
  return known->second;
}

/// The two kinds of link work at the same time.
double Meter::send(AxesAttr group, double bytesToEach) {
  double far = countRemotePeers(group);
  double near = static_cast<double>(*mesh.getGroupSize(group) - 1) - far;
  auto getTime = [&](const Link &link, double peers) {
    return peers == 0
               ? 0
               : link.seconds + peers * bytesToEach / link.bytesPerSecond;
  };
  return std::max(getTime(hardware.insideNode, near),
                  getTime(hardware.betweenNodes, far));
}

/// Whether the pieces of `buffer` along `dim` are messages as they lie.
static bool isInPlace(const BufferView &buffer, std::optional<uint64_t> dim,
                      size_t parts) {
  return buffer.isInMessage ||
         (parts == 1 &&
          llvm::all_of(ArrayRef(buffer.sizes).take_front(dim.value_or(0)),
                       [](int64_t size) { return size == 1; }));
}

void Meter::addExchange(AxesAttr group, ArrayRef<Part> parts) {
  int64_t peers = *mesh.getGroupSize(group) - 1;
  auto members = static_cast<double>(peers + 1);
  bool isGather = !parts.front().cut;
  double sent = 0, received = 0;
  bool packs = false, unpacks = false;
  for (const Part &part : parts) {
    sent += part.input.getBytes() / (isGather ? 1 : members);
    received += part.output.getBytes() / members;
    packs |= !isInPlace(part.input, part.cut, parts.size());
    unpacks |= !isInPlace(part.output, part.joined, parts.size());
  }
  cost.exchanges += send(group, std::max(sent, received)) + move(2 * sent);
  for (int64_t peer = 0; peer < peers; ++peer) {
    for (double bytes : {packs && (!isGather || peer == 0) ? sent : 0,
                         unpacks ? received : 0}) {
      if (bytes == 0)
        continue;
      borrow(bytes);
      cost.exchanges += move(2 * bytes);
    }
  }
}

/// Each rank gets its piece from all, and folds those.
void Meter::addReduction(AxesAttr group, const Part &part) {
  double all = part.input.getBytes();
  double piece = all / static_cast<double>(*mesh.getGroupSize(group));
  borrow(all);
  addExchange(group, Part{part.input, part.input, part.cut.value_or(0), 0});
  cost.exchanges += move(all + piece);
  if (part.cut)
    return;
  borrow(piece);
  cost.exchanges += send(group, piece) + move(2 * piece);
}

void Meter::visitCollective(CollectiveOpInterface op, const ProgramWalk &walk) {
  auto getPart = [&](std::optional<Partition> cut,
                     std::optional<Partition> joined) {
    Part part{walk.getBuffer(op->getOperand(0)),
              walk.getBuffer(op->getOperand(1)), std::nullopt, std::nullopt};
    if (cut)
      part.cut = cut->dim;
    if (joined)
      part.joined = joined->dim;
    return part;
  };
  TypeSwitch<Operation *>(op)
      .Case([&](BufferAllReduceOp) {
        addReduction(op.getGroup(), getPart(std::nullopt, std::nullopt));
      })
      .Case([&](BufferReduceScatterOp it) {
        addReduction(op.getGroup(), getPart(it.getCut(), std::nullopt));
      })
      .Case([&](ExchangeOpInterface it) {
        addExchange(op.getGroup(), getPart(it.getCut(), it.getJoined()));
      })
      .Case([&](BufferPackedExchangeOp it) {
        std::optional<uint64_t> cut;
        if (!it.getSplitLengths().empty())
          cut = it.getSplitDim();
        SmallVector<Part> parts;
        for (auto [input, output] :
             llvm::zip_equal(it.getInputs(), it.getOutputs()))
          parts.push_back({walk.getBuffer(input), walk.getBuffer(output), cut,
                           it.getConcatDim()});
        addExchange(op.getGroup(), parts);
      })
      .Default([&](Operation *) { cost.exchanges += send(op.getGroup(), 0); });
}
