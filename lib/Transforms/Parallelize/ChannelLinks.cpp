//===- ChannelLinks.cpp - How an op passes on a split of channels ---------===//
//
// Unlike rows, channels are sliced, joined and reshaped into heads, so a split
// has other numbers on each side of an op. A link lays all dimensions that
// belong together along one line. A run is spread from one member onto the
// line, and read from there by each other member. The read fails if a rank's
// share would end inside one of that member's elements, such as a head. All
// sizes here are static.
//
//===----------------------------------------------------------------------===//

#include "ChannelLinks.h"

#include "PartialSums.h"
#include "RowRules.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace seqpar;

using Found = std::optional<ChannelLink>;

/// Each repeat is a segment, and so a slice or a gather of its own.
static constexpr int64_t maxRepeats = 16;

Value seqpar::getValue(Operation *op, Port port) {
  return port < op->getNumOperands()
             ? op->getOperand(port)
             : op->getResult(port - op->getNumOperands());
}

int64_t seqpar::getKnownSize(const Placements &facts, Value tensor,
                             unsigned dim) {
  LengthExpr size = facts.getLength(tensor, dim);
  return size->isConstant() ? std::max<int64_t>(size->constant, 0) : 0;
}

bool seqpar::isProduct(Operation *op) {
  auto structured = dyn_cast_or_null<linalg::LinalgOp>(op);
  return structured && structured.getNumDpsInputs() == 2 &&
         structured.getNumReductionLoops() != 0 && isSum(structured) &&
         llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
}

std::optional<ChannelRun> LinkMember::read(const ChannelRun &run) const {
  int64_t first = run.offset - offset;
  if (first < 0 || first % inner != 0 || run.unit % inner != 0)
    return std::nullopt;
  ChannelRun own{first / inner % extent, run.count, run.unit / inner};
  return own.getEnd() <= extent ? std::optional(own) : std::nullopt;
}

SmallVector<ChannelRun, 3> LinkMember::spread(const ChannelRun &run) const {
  SmallVector<ChannelRun, 3> runs;
  for (int64_t repeat = 0; repeat < repeats; ++repeat)
    runs.push_back({offset + (repeat * extent + run.offset) * inner, run.count,
                    run.unit * inner});
  return runs;
}

const LinkMember *ChannelLink::find(Port port, unsigned dim) const {
  const auto *found = llvm::find_if(members, [&](const LinkMember &it) {
    return it.port == port && it.dim == dim;
  });
  return found == members.end() ? nullptr : found;
}

namespace {
class LinkFinder {
public:
  LinkFinder(const Placements &facts, Operation *op, Port port, unsigned dim,
             const ChannelRun &run)
      : facts(facts), op(op), port(port), result(op->getNumOperands()),
        dim(dim), run(run) {}

  Found find();

private:
  int64_t getSize(Port at, unsigned along) const {
    return getKnownSize(facts, getValue(op, at), along);
  }
  Found ofFactor(const Factor &factor);
  Found ofSum(linalg::LinalgOp sum);
  Found ofAttention(AttentionOp attention);
  Found ofConcat(tensor::ConcatOp concat);
  Found ofSlice(OffsetSizeAndStrideOpInterface slice, Port part,
                ArrayRef<Port> wholes);
  Found ofReshape(ArrayRef<ReassociationIndices> groups, Port collapsed,
                  Port expanded);

  const Placements &facts;
  Operation *op;
  Port port, result;
  unsigned dim;
  ChannelRun run;
};
} // namespace

Found LinkFinder::ofFactor(const Factor &factor) {
  ChannelLink link{getSize(port, dim), {}};
  for (auto [at, along] : llvm::enumerate(
           llvm::concat<const int>(factor.operands, factor.results)))
    if (along != Factor::none)
      link.members.push_back(
          {static_cast<Port>(at), static_cast<unsigned>(along), link.size});
  return link.find(port, dim) ? Found(link) : std::nullopt;
}

Found LinkFinder::ofSum(linalg::LinalgOp sum) {
  if (port >= sum.getNumDpsInputs() || !isSum(sum))
    return std::nullopt;
  auto loop = dyn_cast<AffineDimExpr>(
      sum.getMatchingIndexingMap(&op->getOpOperand(port)).getResult(dim));
  std::optional<Factor> factor =
      loop ? getLoopFactor(sum, loop.getPosition()) : std::nullopt;
  Found link = factor ? ofFactor(*factor) : std::nullopt;
  if (link)
    link->isSummed = true;
  return link;
}

Found LinkFinder::ofAttention(AttentionOp attention) {
  constexpr Port query = 0, key = 1, value = 2;
  unsigned heads = AttentionDims(attention.getLayout()).heads;
  int64_t all = getSize(query, heads), ofKeys = getSize(key, heads);
  if (all == 0 || ofKeys == 0 || all % ofKeys != 0)
    return std::nullopt;
  ChannelLink link{all, {{query, heads, all}, {result, heads, all}}};
  for (OpOperand &mask : attention.getMasksMutable()) {
    Port at = mask.getOperandNumber();
    if (mask.get() == attention.getKeyMask() || getSize(at, 1) <= 1)
      continue;
    if (getSize(at, 1) != all)
      return std::nullopt;
    link.members.push_back({at, 1, all});
  }
  // Either the key heads go with those that read them, or a rank has all key
  // heads, and some of the readers of each.
  int64_t readers = all / ofKeys;
  LinkMember keys{key, heads, ofKeys, 0, readers};
  if (port == key || port == value || keys.read(run))
    link.members.append({keys, {value, heads, ofKeys, 0, readers}});
  else if (ofKeys <= maxRepeats)
    link.members.push_back({LinkMember::none, 0, readers, 0, 1, ofKeys});
  else
    return std::nullopt;
  return link;
}

Found LinkFinder::ofConcat(tensor::ConcatOp concat) {
  ChannelLink link{0, {}};
  for (Port input = 0; input < result; ++input) {
    int64_t size = getSize(input, concat.getDim());
    if (size == 0)
      return std::nullopt;
    link.members.push_back({input, dim, size, link.size});
    link.size += size;
  }
  link.members.push_back({result, dim, link.size});
  return link;
}

Found LinkFinder::ofSlice(OffsetSizeAndStrideOpInterface slice, Port part,
                          ArrayRef<Port> wholes) {
  if (getNumFacts(getValue(op, part).getType()) !=
          getNumFacts(getValue(op, wholes.front()).getType()) ||
      !isOneInteger(slice.getMixedStrides()[dim]))
    return std::nullopt;
  LengthExpr offset =
      getFact(slice.getMixedOffsets()[dim], facts.frame, facts.exprs);
  LengthExpr size =
      getFact(slice.getMixedSizes()[dim], facts.frame, facts.exprs);
  ChannelLink link{getSize(wholes.front(), dim), {}};
  if (!offset->isConstant() || !size->isConstant() || offset->constant < 0 ||
      size->constant <= 0 || size->constant > link.size - offset->constant)
    return std::nullopt;
  link.members.push_back({part, dim, size->constant, offset->constant});
  for (Port whole : wholes)
    link.members.push_back({whole, dim, link.size});
  return link;
}

Found LinkFinder::ofReshape(ArrayRef<ReassociationIndices> groups,
                            Port collapsed, Port expanded) {
  for (auto [joined, group] : llvm::enumerate(groups)) {
    if (port == collapsed ? joined != dim : !llvm::is_contained(group, dim))
      continue;
    auto sizes = llvm::map_to_vector(
        group, [&](int64_t part) { return getSize(expanded, part); });
    int64_t size = llvm::product_of(sizes), repeats = 1;
    if (size <= 0 || size != getSize(collapsed, joined))
      return std::nullopt;
    for (auto [part, extent] : llvm::zip_equal(group, sizes)) {
      LinkMember member{expanded, static_cast<unsigned>(part), extent,
                        0,        size / repeats / extent,     repeats};
      if (repeats <= maxRepeats &&
          (port == collapsed ? member.read(run).has_value() : part == dim))
        return ChannelLink{
            size, {member, {collapsed, static_cast<unsigned>(joined), size}}};
      repeats *= extent;
    }
  }
  return std::nullopt;
}

Found LinkFinder::find() {
  if (getSize(port, dim) < run.getEnd())
    return std::nullopt;
  if (auto attention = dyn_cast<AttentionOp>(op))
    return ofAttention(attention);
  for (const Factor &factor : getFactors(op, facts.frame))
    if (Found link = ofFactor(factor))
      return link;
  return TypeSwitch<Operation *, Found>(op)
      .Case([&](linalg::LinalgOp it) { return ofSum(it); })
      .Case([&](tensor::ConcatOp it) { return ofConcat(it); })
      .Case([&](tensor::ExtractSliceOp it) { return ofSlice(it, result, 0); })
      .Case(
          [&](tensor::InsertSliceOp it) { return ofSlice(it, 0, {1, result}); })
      .Case([&](tensor::ExpandShapeOp it) {
        return ofReshape(it.getReassociationIndices(), 0, result);
      })
      .Case([&](tensor::CollapseShapeOp it) {
        return ofReshape(it.getReassociationIndices(), result, 0);
      })
      .Default([](Operation *) { return std::nullopt; });
}

Found seqpar::findLink(const Placements &facts, Operation *op, Port port,
                       unsigned dim, const ChannelRun &run) {
  Found link = LinkFinder(facts, op, port, dim, run).find();
  if (!link || !link->find(port, dim))
    return std::nullopt;
  // Sizes that differ are an error, which only the whole op reports.
  for (const LinkMember &member : link->members)
    if (member.port != LinkMember::none)
      if (LengthExpr size =
              facts.getLength(getValue(op, member.port), member.dim);
          size->isConstant() && size->constant != member.extent)
        return std::nullopt;
  return link;
}
