//===- MatchAttention.cpp - Attention among products and a softmax --------===//
//
// An element of the result must be a sum over keys, of a softmax times a value.
// The division by the softmax's sum may come before or after that sum. What
// each axis stands for then follows from which of query, key and value depend
// on it, and so no layout is special.
//
//===----------------------------------------------------------------------===//

#include "MatchAttention.h"

#include "DeadOps.h"
#include "Softmax.h"

#include <cmath>

using namespace mlir;
using namespace seqpar;

static constexpr double infinity = std::numeric_limits<double>::infinity();

namespace {
class Matcher {
public:
  Matcher(TermReader &reader, AttentionMatch &match,
          function_ref<void(Refusal)> report)
      : reader(reader), axes(reader.axes), match(match), report(report) {}

  bool takeMasks(ArrayRef<Condition> zeroing, const Softmax &softmax);
  bool findReplacedOps();
  bool checkFillings();
  bool assignAxes();
  bool checkLimits(int64_t maxHeadSize);

private:
  bool refuse(const Twine &reason, Operation *cause = nullptr) {
    report({match.scores.product, reason.str(), cause});
    return false;
  }
  Operation *findUseOfScores(const Term &given);
  Axes chooseQueries(const Axes &candidates);

  TermReader &reader;
  AxisTable &axes;
  AttentionMatch &match;
  function_ref<void(Refusal)> report;
};
} // namespace

static Axes getAxes(TermReader &reader, ArrayRef<Term> terms) {
  Axes all;
  for (const Term &term : terms)
    all.append(reader.axes.subtract(reader.getAxes(term), all));
  return all;
}

//===----------------------------------------------------------------------===//
// Masks
//===----------------------------------------------------------------------===//

/// A weight that is zeroed must also be left out of the sum, and the reverse.
bool Matcher::takeMasks(ArrayRef<Condition> zeroing, const Softmax &softmax) {
  auto &steps = match.scores.adjustments;
  size_t numWritten = steps.size();
  auto findMask = [&](const Condition &condition) {
    return llvm::find_if(steps, [&](const Adjustment &it) {
      return it.isMask() && isAmong(reader, condition, it.visible);
    });
  };
  for (const Condition &condition : softmax.summed) {
    Adjustment *mask = findMask(condition);
    if (mask != steps.end() && mask->filling == -infinity)
      continue;
    if (!isAmong(reader, condition, zeroing))
      return refuse(
          "the sum of its softmax leaves out keys that have a weight");
    steps.push_back({{}, condition, -infinity});
  }
  for (const Condition &condition : zeroing) {
    Adjustment *mask = findMask(condition);
    if (mask == steps.end())
      return refuse("some of its weights are zeroed after the softmax");
    if (mask->filling <= -1e4)
      mask->filling = -infinity;
  }
  for (const Condition &condition : softmax.assumedMasks)
    if (Adjustment *mask = findMask(condition);
        mask >= steps.begin() + numWritten || mask->filling != -infinity)
      return refuse("the guard of its sum can act on a query that sees a key");
  return true;
}

/// A bias is added, where a mask writes. The two agree for a number that leaves
/// no trace of a score, so that takes the place of a moderate one.
bool Matcher::checkFillings() {
  constexpr double hiding = -1e4, swamping = -1e9, absorbing = -1e30F;
  std::optional<double> moderate;
  for (Adjustment &step : match.scores.adjustments) {
    if (!step.isMask()) {
      if (moderate > swamping)
        return refuse("a term is added to the number that its mask writes");
    } else if (!(step.filling <= hiding)) {
      return refuse("its mask writes a number above -10000, which does not "
                    "hide a key");
    } else if (step.filling >= absorbing) {
      if (moderate && moderate != step.filling)
        return refuse("its masks write different numbers, which compete");
      moderate = std::exchange(step.filling, absorbing);
    }
  }
  return true;
}

//===----------------------------------------------------------------------===//
// Other uses of the scores
//===----------------------------------------------------------------------===//

Operation *Matcher::findUseOfScores(const Term &given) {
  SmallVector<Term> pending{given};
  DenseSet<Value> seen;
  while (!pending.empty()) {
    Term term = reader.skipMoves(pending.pop_back_val());
    if (!seen.insert(term.value).second)
      continue;
    if (isInBody(term.value))
      pending.append(reader.read(term).operands);
    else if (match.replaced.contains(term.value.getDefiningOp()))
      return term.value.getDefiningOp();
  }
  return nullptr;
}

bool Matcher::findReplacedOps() {
  Operation *last = match.result.value.getDefiningOp();
  StringRef reason = "its scores have another use";
  // With the first op that leads away from the result.
  SmallVector<std::pair<Operation *, Operation *>> pending{
      {match.scores.product, nullptr}};
  while (!pending.empty()) {
    auto [op, cause] = pending.pop_back_val();
    while (isa<linalg::LinalgOp>(op->getParentOp()))
      op = op->getParentOp();
    if (op == last || !match.replaced.insert(op))
      continue;
    if (!cause && op->getBlock() == last->getBlock() &&
        last->isBeforeInBlock(op))
      cause = op;
    if (!wouldOpBeTriviallyDead(op))
      return refuse(reason, cause ? cause : op);
    for (OpOperand &use : op->getUses())
      if (!readsOnlySize(use))
        pending.emplace_back(use.getOwner(), cause);
  }
  for (Value other : last->getResults())
    if (other != match.result.value && !other.use_empty())
      return refuse(reason, last);

  // What is the same for all keys cancels, as the maximum does.
  llvm::erase_if(match.scores.adjustments, [&](const Adjustment &step) {
    SmallVector<Term> terms = step.getTerms();
    return !step.isMask() &&
           !axes.overlap(getAxes(reader, terms), match.keys) &&
           llvm::any_of(terms,
                        [&](const Term &it) { return findUseOfScores(it); });
  });
  SmallVector<Term> kept(match.start.value ? 1 : 0, match.start);
  for (const Product *product :
       {&match.scores.query, &match.scores.key, &match.value, &match.gate})
    kept.append(product->getTerms());
  for (const Adjustment &step : match.scores.adjustments)
    kept.append(step.getTerms());
  for (const Term &term : kept)
    if (Operation *cause = findUseOfScores(term))
      return refuse(reason, cause);
  return true;
}

//===----------------------------------------------------------------------===//
// Axes
//===----------------------------------------------------------------------===//

/// Any choice gives the right result, but only the sequence can be sharded.
Axes Matcher::chooseQueries(const Axes &candidates) {
  for (size_t first = 0; first < candidates.size(); ++first)
    for (size_t count = 1; first + count <= candidates.size(); ++count)
      if (auto run = ArrayRef(candidates).slice(first, count);
          axes.getSize(run) == axes.getSize(match.keys))
        return Axes(run);
  auto getRank = [&](const Axes &index) {
    LengthExpr size = axes.getSize(index);
    return std::pair(!size->isConstant(), size->constant);
  };
  Axes best;
  for (Axis axis : candidates)
    if (Axes whole = axes.intersect(axes.getRoot(axis), candidates);
        getRank(whole) >= getRank(best))
      best = whole;
  return best;
}

bool Matcher::assignAxes() {
  Scores &scores = match.scores;
  Axes ofQuery = getAxes(reader, scores.query.getTerms());
  Axes ofKey = getAxes(reader, scores.key.getTerms());
  Axes ofValue = getAxes(reader, match.value.getTerms());
  Axes ofWeights = llvm::to_vector<2>(llvm::concat<Axis>(ofQuery, ofKey));
  for (const Adjustment &step : scores.adjustments)
    ofWeights.append(getAxes(reader, step.getTerms()));

  Axes all = axes.flatten(match.result.place);
  match.valueChannels = axes.subtract(all, ofWeights);
  Axes shared = axes.intersect(ofKey, all);
  Axes own = axes.subtract(axes.intersect(all, ofWeights), shared);
  if (axes.overlap(own, ofValue))
    return refuse("its queries do not share their values, or something comes "
                  "between the softmax and the second product");

  // In the order of the query, in which a group comes after its key head.
  Term query = reader.skipMoves(scores.query.factors.front().term);
  auto sort = [&](Axes &some) {
    Axes sorted = axes.intersect(axes.flatten(query.place), some);
    sorted.append(axes.subtract(some, sorted));
    some = sorted;
  };
  sort(own);
  sort(shared);
  match.queries = chooseQueries(own);
  match.group = axes.subtract(own, match.queries);
  // A key head is the last of several. Alone, it may be a sample that has one.
  bool hasKeyHeads = shared.size() > 1;
  if (shared.size() == 1)
    hasKeyHeads = axes.getSize(shared)->isConstant() &&
                  (match.group.empty() || query.place.empty() ||
                   !axes.overlap(shared, query.place.front()));
  match.keyHeads.assign(shared.end() - hasKeyHeads, shared.end());
  match.batch = axes.subtract(shared, match.keyHeads);
  return true;
}

bool Matcher::checkLimits(int64_t maxHeadSize) {
  auto isNarrow = [](Value it) {
    return isa<Float32Type, BFloat16Type, Float16Type>(
        getElementTypeOrSelf(it));
  };
  if (!isNarrow(match.result.value) ||
      !llvm::all_of(match.scores.product->getResults(), isNarrow))
    return refuse("it is not in f32, bf16 or f16");
  if (!(std::abs(match.scores.scale) <= std::numeric_limits<float>::max()))
    return refuse("its scale is not finite");
  for (const Axes &channels : {match.scores.channels, match.valueChannels}) {
    LengthExpr size = axes.getSize(channels);
    if (size->isConstant() && size->constant == 0)
      return refuse("its head size is 0");
    if (maxHeadSize != 0 &&
        (!size->isConstant() || size->constant > maxHeadSize))
      return refuse("its head size is not known to be at most " +
                    Twine(maxHeadSize));
  }
  return true;
}

//===----------------------------------------------------------------------===//
// The sum over the keys
//===----------------------------------------------------------------------===//

static std::optional<AttentionMatch>
matchSum(TermReader &reader, const Term &result, const Accumulation &sum,
         const Product &outside, int64_t maxHeadSize,
         function_ref<void(Refusal)> refuse) {
  auto isSought = [&](const Multiplier &it) { return isOfSoftmax(reader, it); };
  auto isOfKeys = [&](const Term &it) {
    return reader.dependsOn(it, sum.over);
  };
  Product terms = readTerms(reader, sum, isSought);
  terms *= outside;
  for (size_t weight = 0; weight < terms.factors.size(); ++weight) {
    Product gate = terms;
    std::optional<Softmax> softmax =
        takeSoftmax(reader, gate, weight, sum.over);
    if (!softmax)
      continue;
    Product value = gate.take(isOfKeys);
    Axes ofValues = getAxes(reader, Product{1, value.factors}.getTerms());
    std::optional<Scores> scores = readScores(
        reader, softmax->operand, softmax->scale, sum.over, ofValues);
    if (!scores || value.factors.empty())
      continue;

    // Padding may be zeroed in the values, and not in the weights.
    Product zeroing{1, {}, std::exchange(value.conditions, {})};
    value *= zeroing.take([&](const Term &it) {
      return softmax->summed.empty() &&
             reader.axes.includes(ofValues, reader.getAxes(it));
    });
    AttentionMatch match{result, *scores, value, gate};
    match.keys = sum.over;
    if (reader.readNumber(sum.start) != 0)
      match.start = sum.start;
    Matcher matcher(reader, match, refuse);
    if (matcher.takeMasks(zeroing.conditions, *softmax) &&
        matcher.findReplacedOps() && matcher.checkFillings() &&
        matcher.assignAxes() && matcher.checkLimits(maxHeadSize))
      return match;
  }
  return std::nullopt;
}

std::optional<AttentionMatch>
seqpar::matchAttention(TermReader &reader, Value tensor, int64_t maxHeadSize,
                       function_ref<void(Refusal)> refuse) {
  Term result = reader.getElement(tensor);
  Product whole = readProduct(reader, result, [&](const Multiplier &it) {
    return it.isDivisor ? isOfSoftmax(reader, it)
                        : reader.readReduction(it.term).has_value();
  });
  for (auto [number, factor] : llvm::enumerate(whole.factors)) {
    std::optional<Accumulation> sum =
        factor.isDivisor ? std::nullopt : reader.readReduction(factor.term);
    if (!sum || !isa<arith::AddFOp>(sum->combiner) || sum->over.empty())
      continue;
    Product outside = whole;
    outside.factors.erase(&outside.factors[number]);
    bool isAlone = outside.number == 1 && outside.getTerms().empty();
    if (isAlone ? sum->op != tensor.getDefiningOp()
                : reader.readNumber(sum->start) != 0)
      continue;
    if (auto match =
            matchSum(reader, result, *sum, outside, maxHeadSize, refuse))
      return match;
  }
  return std::nullopt;
}
