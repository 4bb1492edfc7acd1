//===- Meter.cpp - The time and memory of a walk --------------------------===//
//
// A kernel takes as long as its bytes or its arithmetic do, whichever is
// longer, and a product takes the sum of both. The work of an attention is its
// visible scores, which are counted for a sample of its queries. Memory is what
// a model of the runtime's pool holds at the end, beside the weights and the
// arguments. On a CPU, the ranks of a node share its rates.
//
//===----------------------------------------------------------------------===//

#include "Meter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

Meter::Meter(const Hardware &hardware, MeshAttr mesh)
    : hardware(hardware), mesh(mesh),
      ranks(static_cast<double>(llvm::product_of(mesh.getSizes()))) {
  if (hardware.isGpu())
    return;
  double sharing = std::min(ranks, hardware.ranksPerNode);
  double threads = std::floor(hardware.processors / sharing);
  share = threads >= 1 ? threads / hardware.processors : 1 / sharing;
}

double Meter::getRate(const FloatRates &rates, Value buffer) const {
  Type type = getElementTypeOrSelf(buffer);
  return share * (type.isBF16()  ? rates.bf16
                  : type.isF16() ? rates.f16
                                 : rates.f32);
}

/// The time of a kernel that reads and writes this much in all.
double Meter::move(double bytes) const {
  return hardware.launchSeconds +
         bytes / (hardware.memoryBytesPerSecond * share);
}

void Meter::addWeight(StringRef key, ValueRange numbers, Value buffer,
                      const ProgramWalk &walk) {
  auto known = llvm::map_to_vector(
      numbers, [&](Value it) { return walk.getInteger(it).value_or(-1); });
  if (!weights.emplace(key, known).second)
    return;
  double bytes = walk.getBuffer(buffer).getBytes();
  cost.weights += bytes;
  mapped += buffer.getDefiningOp<BufferParameterPieceOp>() ? 0 : bytes;
}

/// How often the body of `op` runs for each time that `op` does.
static double countIterations(Operation *op, const ProgramWalk &walk) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (std::optional<int64_t> trips =
          loop ? walk.countTrips(loop) : std::nullopt)
    return static_cast<double>(*trips);
  if (isa<scf::ForOp, scf::WhileOp>(op))
    emitWarning(op->getLoc(),
                "the trips of this loop are not known, so one is counted");
  double count = 1;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  for (unsigned i = 0; structured && i < structured.getNumLoops(); ++i) {
    Value operand;
    unsigned dim = 0;
    if (succeeded(structured.mapIterationSpaceDimToOperandDim(i, operand, dim)))
      count *= static_cast<double>(walk.getBuffer(operand).sizes[dim]);
  }
  return count;
}

void Meter::addKernel(Operation *op, const ProgramWalk &walk) {
  // A function such as exp takes about this many instructions.
  constexpr double opsOfFunction = 12;
  double iterations = countIterations(op, walk), ops = 0;
  llvm::SmallMapVector<Value, double, 8> accesses;
  op->walk([&](Operation *it) {
    double times = iterations;
    for (Operation *around = it->getParentOp(); it != op && around != op;
         around = around->getParentOp())
      times *= countIterations(around, walk);
    // Indices are computed once for a vector, or for a row.
    if (llvm::any_of(it->getResultTypes(), llvm::IsaPred<FloatType>))
      ops += times *
             (isa<math::MathDialect>(it->getDialect()) ? opsOfFunction : 1);
    for (Value operand : it->getOperands())
      if (isa<MemRefType>(operand.getType()) &&
          !op->isAncestor(operand.getParentBlock()->getParentOp()))
        accesses[operand] += times;
  });
  double bytes = 0;
  for (auto [buffer, times] : accesses) {
    const BufferView &view = walk.getBuffer(buffer);
    bytes += std::min(times, view.getElements()) * view.elementBytes;
  }
  cost.kernels +=
      std::max(move(bytes), ops / (hardware.kernelOpsPerSecond * share));
}

void Meter::addProduct(BufferMatmulOp op, const ProgramWalk &walk) {
  const BufferView &lhs = walk.getBuffer(op.getLhs());
  const BufferView &rhs = walk.getBuffer(op.getRhs());
  const BufferView &output = walk.getBuffer(op.getOutput());
  ArrayRef<int64_t> sizes = rhs.sizes;
  auto multiply = [](ArrayRef<int64_t> factors) {
    return BufferView{llvm::to_vector(factors)}.getElements();
  };
  double depth = multiply(sizes.slice(op.getBatchRank(), op.getDepthRank()));
  cost.products += 2 * output.getElements() * depth /
                       getRate(hardware.products, op.getLhs()) +
                   move(lhs.getBytes() + rhs.getBytes() + output.getBytes());

  Type type = getElementTypeOrSelf(op.getLhs());
  if (hardware.isGpu() || type.isF32() || output.getElements() == 0 ||
      (type.isBF16() && !hardware.widensBFloat16))
    return;
  auto getTile = [](double size) {
    constexpr double longest = 2048;
    return std::ceil(size / std::ceil(size / longest));
  };
  double columns =
      multiply(sizes.drop_front(op.getBatchRank() + op.getDepthRank()));
  double rows = output.getElements() / columns /
                multiply(sizes.take_front(op.getBatchRank()));
  for (double elements : {getTile(columns) * depth, getTile(rows) * depth,
                          getTile(rows) * getTile(columns)})
    borrow(elements * sizeof(float));
}

//===----------------------------------------------------------------------===//
// Attention
//===----------------------------------------------------------------------===//

/// The time of this rank's queries, if they were spread evenly over `queries`
/// positions from `firstQuery` on. Masks that are data hide nothing here.
template <typename AttentionOp>
double Meter::attend(AttentionOp op, const ProgramWalk &walk, double firstQuery,
                     double queries, double keys) const {
  constexpr int samples = 64;
  auto getBound = [&](std::optional<uint64_t> bound) {
    return bound ? static_cast<double>(*bound) : INFINITY;
  };
  double before = getBound(op.getBefore());
  double after = op.getCausal() ? 0 : getBound(op.getAfter());
  double seen = 0;
  for (int i = 0; i < samples; ++i) {
    double position = std::floor(firstQuery + queries * (i + 0.5) / samples);
    seen += std::max(0.0, std::min(keys, position + after + 1) -
                              std::max(0.0, position - before));
  }

  AttentionDims dims(op.getLayout());
  const BufferView &query = walk.getBuffer(op.getQuery());
  const BufferView &output = walk.getBuffer(op.getOutput());
  auto getSize = [&](unsigned dim) {
    return static_cast<double>(query.sizes[dim]);
  };
  double heads = getSize(dims.batch) * getSize(dims.heads);
  double rows = heads * getSize(dims.rows);
  if (hardware.isGpu()) {
    // A multiprocessor takes a tile of queries at a time, full or not.
    constexpr double tile = 128;
    double tiles = heads * std::ceil(getSize(dims.rows) / tile);
    rows = std::ceil(tiles / hardware.processors) * hardware.processors * tile;
  }
  double width =
      getSize(dims.channels) + static_cast<double>(output.sizes[dims.channels]);
  double bytes = query.getBytes() + output.getBytes() +
                 walk.getBuffer(op.getKey()).getBytes() +
                 walk.getBuffer(op.getValue()).getBytes();
  double scores = rows * seen / samples;
  double products =
      2 * scores * width / getRate(hardware.attention, op.getQuery());
  double softmax = scores / (hardware.scoresPerSecond * share);
  // A GPU has other units for each.
  return std::max(move(bytes), hardware.isGpu() ? std::max(products, softmax)
                                                : products + softmax);
}

template <typename AttentionOp>
static double countRows(AttentionOp op, Value buffer, const ProgramWalk &walk) {
  return static_cast<double>(
      walk.getBuffer(buffer).sizes[AttentionDims(op.getLayout()).rows]);
}

void Meter::addRing(BufferRingAttentionOp op, const ProgramWalk &walk) {
  ArrayRef<int64_t> queryRows = walk.getList(op.getQueryRows());
  auto all = static_cast<double>(llvm::sum_of(queryRows));
  auto keys = static_cast<double>(llvm::sum_of(walk.getList(op.getKeyRows())));
  double own = countRows(op, op.getQuery(), walk);
  // All wait for the member that sees most, which is at the end or the middle.
  double work = op.getBalanced()
                    ? attend(op, walk, 0, all, keys)
                    : std::max(attend(op, walk, all - own, own, keys),
                               attend(op, walk, (all - own) / 2, own, keys));
  cost.attention += work;
  auto hops = static_cast<double>(queryRows.size() - 1);
  if (hops == 0)
    return;

  double block = walk.getBuffer(op.getKey()).getBytes() +
                 walk.getBuffer(op.getValue()).getBytes();
  double partial = walk.getBuffer(op.getOutput()).getElements() * sizeof(float);
  for (double bytes : {partial, block, block})
    borrow(bytes);
  cost.attention += hops * move(2 * partial);
  bool isRemote = countRemotePeers(op.getGroup()) != 0;
  const Link &link = isRemote ? hardware.betweenNodes : hardware.insideNode;
  double hop = link.seconds + block / link.bytesPerSecond;
  double hidden = hardware.isGpu() ? std::min(hop, work / (hops + 1)) : 0;
  // To fill NVLink, NCCL takes up to this many multiprocessors meanwhile.
  constexpr double channels = 32;
  if (!isRemote)
    hidden *= std::max(0.0, 1 - channels / hardware.processors);
  cost.exchanges += move(2 * block) + hops * (hop - hidden);
}

void Meter::addMerge(BufferMergedAttentionOp op, const ProgramWalk &walk) {
  auto members = static_cast<double>(*mesh.getGroupSize(op.getGroup()));
  double partial = walk.getBuffer(op.getOutput()).getElements() * sizeof(float);
  cost.attention += attend(op, walk, 0, countRows(op, op.getQuery(), walk),
                           countRows(op, op.getKey(), walk));
  if (members == 1)
    return;
  borrow(partial);
  borrow(members * partial);
  cost.attention += move(members * partial);
  cost.exchanges += send(op.getGroup(), partial);
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

void Meter::visit(Operation *op, const ProgramWalk &walk) {
  auto getBytes = [&](Value buffer) {
    return walk.getBuffer(buffer).getBytes();
  };
  TypeSwitch<Operation *>(op)
      .Case([&](func::FuncOp entry) {
        for (Value argument : entry.getArguments())
          if (isa<MemRefType>(argument.getType()))
            cost.memory += getBytes(argument);
      })
      .Case([&](memref::AllocOp it) {
        blocks[walk.getBuffer(it).address] = pool.allocate(getBytes(it));
      })
      .Case([&](memref::DeallocOp it) {
        auto found = blocks.find(walk.getBuffer(it.getMemref()).address);
        if (found == blocks.end())
          return;
        pool.release(found->second);
        blocks.erase(found);
      })
      .Case([&](memref::GetGlobalOp it) {
        addWeight(it.getName(), {}, it, walk);
      })
      .Case<BufferParameterOp, BufferParameterPieceOp>(
          [&](auto it) { addWeight(it.getKey(), it->getOperands(), it, walk); })
      .Case<memref::CopyOp, BufferSplitOp>([&](auto it) {
        cost.kernels += move(2 * getBytes(it->getOperand(1)));
      })
      .Case([&](BufferMatmulOp it) { addProduct(it, walk); })
      .Case([&](BufferAttentionOp it) {
        cost.attention +=
            attend(it, walk, 0, countRows(it, it.getQuery(), walk),
                   countRows(it, it.getKey(), walk));
      })
      .Case([&](BufferRingAttentionOp it) { addRing(it, walk); })
      .Case([&](BufferMergedAttentionOp it) { addMerge(it, walk); })
      .Case([&](CollectiveOpInterface it) { visitCollective(it, walk); })
      .Default([&](Operation *) {
        if (op->getNumRegions() != 0 && !isa<MapLengthsOp>(op))
          addKernel(op, walk);
      });
  for (size_t block : std::exchange(scratch, {}))
    pool.release(block);
}

Cost Meter::finish() const {
  Cost total = cost;
  total.memory += cost.weights + pool.getBytes(!hardware.isGpu()) +
                  hardware.processBytes +
                  (ranks > 1 ? hardware.communicatorBytes : 0);
  double sharing =
      hardware.isGpu() ? 1 : std::min(ranks, hardware.ranksPerNode);
  total.fits =
      (total.memory - mapped) * sharing + mapped <= hardware.memoryBytes;
  return total;
}
