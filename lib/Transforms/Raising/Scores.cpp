//===- Scores.cpp - What a softmax is taken of ----------------------------===//
//
// The search goes back from the softmax, and tries each operand of a step as
// the one that holds the product. It carries along what the steps so far
// multiply by, which then scales each term that was added before them.
//
//===----------------------------------------------------------------------===//

#include "Scores.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace seqpar;

namespace {
struct ScoresReader {
  std::optional<Scores> read(const Term &term, const Product &scale,
                             int depthLeft);
  std::optional<Scores> readProductOfRows(const Term &term, Product scale);

  TermReader &reader;
  const Axes &keys;
  const Axes &ofValues;
};
} // namespace

static Product multiply(Product scale, double number) {
  scale.number *= number;
  return scale;
}

static Adjustment makeAddend(Product scale, const Term &term) {
  scale.factors.push_back({term});
  return {scale};
}

std::optional<Scores> ScoresReader::readProductOfRows(const Term &term,
                                                      Product scale) {
  std::optional<Accumulation> sum = reader.readReduction(term);
  if (!sum || !isa<arith::AddFOp>(sum->combiner))
    return std::nullopt;
  Scores scores{sum->op, sum->over};
  if (reader.readNumber(sum->start) != 0)
    scores.adjustments.push_back(makeAddend(scale, sum->start));

  auto isKey = [&](const Term &factor) {
    Axes found = reader.axes.subtract(reader.getAxes(factor), sum->over);
    return reader.axes.overlap(found, keys) &&
           reader.axes.includes(ofValues, found);
  };
  scale *= readTerms(reader, *sum);
  scores.scale = std::exchange(scale.number, 1);
  scores.key = scale.take(isKey);
  scores.query = scale;
  if (scores.key.factors.empty() || scale.factors.empty() ||
      llvm::any_of(scale.getTerms(),
                   [&](const Term &it) { return reader.dependsOn(it, keys); }))
    return std::nullopt;
  return scores;
}

std::optional<Scores> ScoresReader::read(const Term &term, const Product &scale,
                                         int depthLeft) {
  Computation step = reader.read(term);
  if (!step.op || depthLeft == 0)
    return readProductOfRows(term, scale);
  auto readOperand = [&](size_t i, const Product &by) {
    return read(step.operands[i], by, depthLeft - 1);
  };
  if (step.is<arith::NegFOp>())
    return readOperand(0, multiply(scale, -1));

  for (bool side : {false, true}) {
    std::optional<Scores> scores;
    if (step.is<arith::AddFOp, arith::SubFOp>()) {
      std::array by{scale, multiply(scale, step.is<arith::SubFOp>() ? -1 : 1)};
      scores = readOperand(side, by[side]);
      if (scores && reader.readNumber(step.operands[!side]) != 0)
        scores->adjustments.push_back(
            makeAddend(by[!side], step.operands[!side]));
    } else if (step.is<arith::MulFOp>() ||
               (step.is<arith::DivFOp>() && !side)) {
      Product by = scale;
      bool divides = step.is<arith::DivFOp>();
      if (std::optional<double> number =
              reader.readNumber(step.operands[!side]))
        by.number *= divides ? 1 / *number : *number;
      else
        by.factors.push_back({step.operands[!side], divides});
      scores = readOperand(side, by);
    } else if (step.is<arith::SelectOp>() && scale.factors.empty()) {
      std::optional<double> filling =
          reader.readNumber(step.operands[side ? 2 : 1]);
      scores = filling ? readOperand(side ? 1 : 2, scale) : std::nullopt;
      if (scores && filling)
        scores->adjustments.push_back(
            {{},
             readCondition(reader, {step.operands[0], side}),
             *filling * scale.number});
    }
    if (scores)
      return scores;
  }
  return std::nullopt;
}

std::optional<Scores> seqpar::readScores(TermReader &reader, const Term &term,
                                         double scale, const Axes &keys,
                                         const Axes &ofValues) {
  return ScoresReader{reader, keys, ofValues}.read(term, {scale},
                                                   TermReader::maxDepth);
}
