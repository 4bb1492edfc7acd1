//===- ChannelSharding.cpp - Splitting heads, channels and weights --------===//
//
// A product whose columns are split needs no message, and one whose depth is
// split needs a sum over the ranks. So the aim is pairs of these two, with only
// ops between them that treat each channel on its own. This file picks seeds
// and runs, has ChannelSearch.cpp find the ops that each would reach, and
// accepts or drops the outcome as a whole. What is accepted is final, and later
// searches stop at it.
//
//===----------------------------------------------------------------------===//

#include "ChannelSharding.h"

#include "RowRules.h"

using namespace mlir;
using namespace seqpar;

/// Whether `tensor` is a parameter, after some conversions and views at most.
static bool isWeight(Value tensor, unsigned stepsLeft = 8) {
  Operation *op = tensor.getDefiningOp();
  if (!op || stepsLeft == 0 || isa<ParameterOp>(op))
    return isa_and_present<ParameterOp>(op);
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  auto inputs = llvm::filter_to_vector(
      structured ? structured.getDpsInputs()
                 : llvm::to_vector_of<Value>(op->getOperands()),
      [](Value it) { return isa<TensorType>(it.getType()); });
  return !inputs.empty() && llvm::all_of(inputs, [&](Value it) {
    return isWeight(it, stepsLeft - 1);
  });
}

/// Returns the dimensions of each loop of `product` that is plain.
static SmallVector<Factor> getLoops(linalg::LinalgOp product) {
  SmallVector<Factor> loops;
  for (unsigned loop = 0; loop < product.getNumLoops(); ++loop)
    if (std::optional<Factor> factor = getLoopFactor(product, loop))
      loops.push_back(*factor);
  return loops;
}

ChannelSharding::ChannelSharding(LengthAnalysis &lengths,
                                 const Placements &rows,
                                 std::optional<int64_t> ranks)
    : Placements(lengths), context(*this, rows, ranks) {
  SmallVector<AttentionOp> attentions;
  func::FuncOp(frame.function).walk<WalkOrder::PreOrder>([&](Operation *op) {
    context.positions.try_emplace(op, context.positions.size());
    if (!isAnalysed(op->getBlock()))
      return;
    if (auto attention = dyn_cast<AttentionOp>(op))
      attentions.push_back(attention);
    else if (isProduct(op))
      products.push_back(cast<linalg::LinalgOp>(op));
  });

  for (AttentionOp op : attentions) {
    batchSizes.insert(
        getLength(op.getQuery(), AttentionDims(op.getLayout()).batch));
    splitHeads(op);
  }
  SmallVector<std::tuple<int64_t, size_t, unsigned>> depths;
  for (auto [number, product] : llvm::enumerate(products))
    for (const Factor &loop : getLoops(product))
      if (int dim = loop.operands[0];
          dim != Factor::none && loop.results[0] == Factor::none)
        depths.emplace_back(-getKnownSize(*this, product->getOperand(0), dim),
                            number, dim);
  llvm::sort(depths);
  for (auto [size, number, dim] : depths)
    splitDepth(products[number], dim);
  for (linalg::LinalgOp product : products)
    splitColumns(product);
}

void ChannelSharding::accept(const ChannelSplit &split) {
  for (const auto &[op, placement] : split.ops)
    apply(op, placement);
  sums.append(split.sums);
}

int64_t ChannelSharding::countElements(Value tensor) const {
  uint64_t elements = 1;
  for (unsigned dim = 0; dim < getNumFacts(tensor.getType()); ++dim)
    elements *= getKnownSize(*this, tensor, dim);
  return static_cast<int64_t>(elements);
}

SmallVector<Operation *> ChannelSharding::getWholeWeights() const {
  auto getSize = [&](Operation *product) {
    Value weight =
        product->getOperand(isWeight(product->getOperand(1)) ? 1 : 0);
    return isWeight(weight) ? countElements(weight) : 0;
  };
  int64_t total = 0, count = 0;
  for (Operation *product : products)
    if (context.rows.isSharded(product) && isPlaced(product)) {
      total += getSize(product);
      ++count;
    }
  SmallVector<Operation *> whole;
  for (Operation *product : products)
    if (context.rows.isSharded(product) && !isPlaced(product) && total != 0 &&
        2 * getSize(product) >= total / count)
      whole.push_back(product);
  return whole;
}

StringRef ChannelSharding::getObstacle(AttentionOp op) const {
  if (isSharded(op))
    return {};
  if (!isAnalysed(op->getBlock()))
    return "nothing is known of the op around it";
  unsigned dim = AttentionDims(op.getLayout()).heads;
  int64_t heads = getKnownSize(*this, op.getQuery(), dim);
  if (heads == 0 || getKnownSize(*this, op.getKey(), dim) == 0)
    return "their number is not static";
  return heads == 1 ? "it has one head"
                    : "its operands cannot be split along with them";
}

/// Finer units even out the ranks, but the keys may have been repeated from
/// fewer heads, or a view may group them. So this tries all.
void ChannelSharding::splitHeads(AttentionOp op) {
  unsigned dim = AttentionDims(op.getLayout()).heads;
  int64_t heads = getKnownSize(*this, op.getQuery(), dim);
  int64_t ofKeys = getKnownSize(*this, op.getKey(), dim);
  if (heads == 0 || ofKeys == 0 || isSharded(op))
    return;
  SmallVector<ChannelRun> runs;
  for (int64_t unit = 1; unit <= ofKeys / 2; ++unit)
    if (ofKeys % unit == 0)
      runs.push_back({0, ofKeys / unit, heads / ofKeys * unit});
  if (heads > ofKeys)
    runs.push_back({0, heads / ofKeys, 1});
  // The heads of the busiest rank.
  auto getLoad = [&](const ChannelRun &run) {
    return llvm::divideCeilSigned(run.count, context.ranks.value_or(1)) *
           (heads / run.count);
  };
  // Among equals, whole groups of heads come first, and then the finer ones.
  auto getOrder = [&](const ChannelRun &run) {
    return std::tuple(getLoad(run), -run.getEnd(), run.unit);
  };
  llvm::sort(runs, [&](const ChannelRun &a, const ChannelRun &b) {
    return getOrder(a) < getOrder(b);
  });

  auto getCost = [](const ChannelSplit &it) {
    return std::pair(it.gathers, -it.columnProducts);
  };
  std::optional<ChannelSplit> best;
  int64_t leastLoad = 0;
  for (const ChannelRun &run : runs) {
    if (best && getLoad(run) > leastLoad)
      break;
    ChannelSplit split =
        searchChannels(context, op, 0, dim, run, ChannelReach::Far);
    if (split.ops.contains(op) && (!best || getCost(split) < getCost(*best))) {
      best = std::move(split);
      leastLoad = getLoad(run);
    }
  }
  if (best)
    accept(*best);
}

void ChannelSharding::splitDepth(linalg::LinalgOp product, unsigned dim) {
  int64_t size = getKnownSize(*this, product->getOperand(0), dim);
  if (size < 2)
    return;
  ChannelSplit split =
      searchChannels(context, product, 0, dim, context.chooseRun(0, size),
                     ChannelReach::Closed);
  // A cut of rows would mean that these are the channels of the residual.
  if (split.columnProducts != 0 && split.gathers == 0 &&
      llvm::none_of(split.cutValues, [&](Value it) {
        return context.rows.get(it) || isProduct(it.getDefiningOp());
      }))
    accept(split);
}

/// Whether it has a row for each sample or timestep, and not for each token.
bool ChannelSharding::hasFewRows(linalg::LinalgOp product,
                                 unsigned columns) const {
  constexpr int64_t few = 16;
  const Facts &shape = frame.getFacts(product->getResult(0));
  return !context.rows.isSharded(product) &&
         llvm::all_of(llvm::seq(shape.size()), [&](size_t dim) {
           LengthExpr size = shape[dim];
           return dim == columns || batchSizes.contains(size) ||
                  (size->isConstant() ? size->constant <= few
                                      : shape.size() == 2);
         });
}

void ChannelSharding::splitColumns(linalg::LinalgOp product) {
  // From here on, a gather takes a GPU about as long as the arithmetic saves.
  constexpr int64_t largeWeight = int64_t{1} << 22;
  for (const Factor &loop : getLoops(product)) {
    Port port = loop.operands[0] == Factor::none ? 1 : 0;
    Value weight = product->getOperand(port);
    int dim = loop.operands[port], columns = loop.results[0];
    if (columns == Factor::none || dim == Factor::none ||
        loop.operands[1 - port] != Factor::none || !isWeight(weight))
      continue;
    int64_t size = getKnownSize(*this, weight, dim);
    int64_t elements = countElements(weight);
    bool widens = size * size >= elements;
    bool isLarge = widens && elements >= largeWeight;
    if (size < 2 || (!isLarge && !hasFewRows(product, columns)))
      continue;
    ChannelSplit split =
        searchChannels(context, product, port, dim, context.chooseRun(0, size),
                       ChannelReach::Back);
    if (split.gathers != 1 || !split.sums.empty())
      continue;
    accept(split);
    forWeight.insert_range(split.ops.keys());
  }
}
