//===- GatherCut.cpp - Where the gathers are narrowest --------------------===//
//
// Shards must be gathered somewhere between the last attention and the results,
// and the bytes depend on where: rows may be narrow after one projection and
// wide after the next. The best places are a minimum cut between the seeds and
// the uses that need whole tensors, in which a value costs the width of its
// rows. Edges without a limit keep the cut from splitting rows again that were
// gathered. It is found as a maximum flow, along shortest paths.
//
//===----------------------------------------------------------------------===//

#include "Sharding.h"

#include <limits>

using namespace mlir;
using namespace seqpar;

static constexpr int64_t unlimited = std::numeric_limits<int64_t>::max() / 2;

namespace {
class FlowGraph {
public:
  static constexpr size_t source = 0;
  static constexpr size_t sink = 1;

  size_t addNode() {
    edgesAt.emplace_back();
    return edgesAt.size() - 1;
  }

  /// Edge `i ^ 1` is the reverse of edge `i`.
  void addEdge(size_t from, size_t to, int64_t capacity) {
    edgesAt[from].push_back(edges.size());
    edges.push_back({to, capacity});
    edgesAt[to].push_back(edges.size());
    edges.push_back({from, 0});
  }

  /// Returns, for each node, whether it is on the sink's side of the minimum
  /// cut that is nearest to the sink.
  SmallVector<bool> cut() {
    while (true) {
      SmallVector<bool> reachesSink(edgesAt.size());
      SmallVector<size_t> onwards(edgesAt.size());
      SmallVector<size_t> queue{sink};
      reachesSink[sink] = true;
      for (size_t next = 0; next < queue.size() && !reachesSink[source];
           ++next) {
        for (size_t edge : edgesAt[queue[next]]) {
          size_t other = edges[edge].to;
          if (edges[edge ^ 1].capacity == 0 ||
              std::exchange(reachesSink[other], true))
            continue;
          onwards[other] = edge ^ 1;
          queue.push_back(other);
        }
      }
      if (!reachesSink[source])
        return reachesSink;
      push(onwards);
    }
  }

private:
  struct Edge {
    size_t to;
    int64_t capacity;
  };

  void push(ArrayRef<size_t> onwards) {
    int64_t flow = unlimited;
    for (size_t node = source; node != sink; node = edges[onwards[node]].to)
      flow = std::min(flow, edges[onwards[node]].capacity);
    for (size_t node = source; node != sink; node = edges[onwards[node]].to) {
      edges[onwards[node]].capacity -= flow;
      edges[onwards[node] ^ 1].capacity += flow;
    }
  }

  SmallVector<Edge> edges;
  SmallVector<SmallVector<size_t>> edgesAt{2};
};
} // namespace

/// The bits of a row, as far as the type tells, for each segment.
static int64_t getWidth(Value value, const Shard &rows) {
  auto type = cast<RankedTensorType>(value.getType());
  Type element = type.getElementType();
  uint64_t width =
      rows.segments.size() *
      (element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64);
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    if (dim != rows.dim && ShapedType::isStatic(size))
      width = llvm::SaturatingMultiply<uint64_t>(width, size);
  // So that no sum of widths overflows.
  constexpr uint64_t widest = uint64_t{1} << 40;
  return static_cast<int64_t>(std::min(width, widest));
}

SmallVector<Operation *>
seqpar::findOpsPastTheGathers(Block &body, const Sharding &sharding) {
  FlowGraph graph;
  llvm::MapVector<Operation *, size_t> nodes;
  // The operands of a partial sum are narrow only because they are split too.
  for (Operation &op : body)
    if (sharding.isSharded(&op) && !sharding.isSeed(&op) &&
        !isa<AllReduceOp, RegionBranchOpInterface>(op))
      nodes[&op] = graph.addNode();
  auto getNode = [&](Operation *op) {
    return nodes.contains(op) ? nodes[op] : FlowGraph::source;
  };

  for (Operation &op : body) {
    for (Value result : op.getResults()) {
      Placement rows = sharding.get(result);
      if (!rows)
        continue;
      // One gather serves all who need the value whole.
      size_t gather = graph.addNode();
      graph.addEdge(getNode(&op), gather, getWidth(result, *rows));
      for (OpOperand &use : result.getUses()) {
        if (Sharding::readsSize(use))
          continue;
        if (sharding.getWanted(use) != rows) {
          graph.addEdge(gather, FlowGraph::sink, unlimited);
          continue;
        }
        graph.addEdge(gather, getNode(use.getOwner()), unlimited);
        // Rows that were gathered are not split again.
        graph.addEdge(getNode(use.getOwner()), getNode(&op), unlimited);
      }
    }
  }

  SmallVector<bool> isWhole = graph.cut();
  return llvm::filter_to_vector(
      llvm::make_first_range(nodes),
      [&](Operation *op) { return isWhole[nodes[op]]; });
}
