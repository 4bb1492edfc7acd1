//===- Ramps.cpp - Arithmetic on the indices of neighbours ----------------===//
//
// Eight neighbouring columns are a multiple of 8, plus 0 to 7. Slices, reshapes
// and joins add to that, divide it and compare it. Where the result is again
// one value plus constants, an access at it is a vector's, and a branch on it
// is one that all lanes take together.
//
//===----------------------------------------------------------------------===//

#include "Ramps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace seqpar;

/// Arithmetic on two numbers that are this small does not overflow.
static bool isSmall(int64_t number) { return llvm::isInt<31>(number); }

static std::optional<Ramp> keepIfSmall(const Ramp &ramp) {
  return llvm::all_of(ramp.offsets, isSmall) ? std::optional(ramp)
                                             : std::nullopt;
}

static std::optional<int64_t> getConstant(const Ramp &ramp) {
  return !ramp.base && ramp.isUniform() ? std::optional(ramp.offsets.front())
                                        : std::nullopt;
}

std::optional<Ramp> seqpar::getRamp(LaneBuilder &builder, const Lanes &index) {
  if (const auto *ramp = std::get_if<Ramp>(&index))
    return *ramp;
  Value uniform = builder.getUniform(index);
  if (!uniform || !uniform.getType().isIndex())
    return std::nullopt;
  Ramp ramp{uniform, 1, {}};
  std::optional<int64_t> constant = getConstantIntValue(uniform);
  if (constant && isSmall(*constant))
    ramp = {nullptr, Ramp::maxFactor, {}};
  ramp.offsets.assign(builder.numLanes, ramp.base ? 0 : *constant);
  return ramp;
}

std::optional<Ramp> seqpar::add(LaneBuilder &builder, const Ramp &a,
                                const Ramp &b) {
  Ramp sum{a.base ? a.base : b.base, std::min(a.factor, b.factor), {}};
  if (a.base && b.base)
    sum.base = builder.make<arith::AddIOp>(a.base, b.base);
  for (auto [ofA, ofB] : llvm::zip_equal(a.offsets, b.offsets))
    sum.offsets.push_back(ofA + ofB);
  return keepIfSmall(sum);
}

std::optional<Ramp> seqpar::multiply(LaneBuilder &builder, const Ramp &ramp,
                                     int64_t constant) {
  if (!isSmall(constant))
    return std::nullopt;
  Ramp product = ramp;
  if (ramp.base)
    product.base =
        builder.make<arith::MulIOp>(ramp.base, builder.getIndex(constant));
  product.factor = std::gcd(ramp.factor * constant, Ramp::maxFactor);
  for (int64_t &offset : product.offsets)
    offset *= constant;
  return keepIfSmall(product);
}

/// Moves a part of the offsets into the base, so that they are below a power of
/// two that divides it. Returns the least such span.
static std::optional<int64_t> confine(LaneBuilder &builder, Ramp &ramp) {
  int64_t low = *llvm::min_element(ramp.offsets);
  int64_t high = *llvm::max_element(ramp.offsets);
  int64_t span = llvm::NextPowerOf2(low ^ high);
  if ((low ^ high) < 0 || span > ramp.factor)
    return std::nullopt;
  int64_t shift = low & -span;
  ramp.base = builder.getLane(Ramp{ramp.base, 1, {shift}}, 0);
  ramp.factor = std::gcd(ramp.factor, shift);
  for (int64_t &offset : ramp.offsets)
    offset -= shift;
  return span;
}

static std::optional<Ramp> divide(LaneBuilder &builder, Ramp ramp,
                                  int64_t divisor, bool givesRemainder) {
  std::optional<int64_t> span = confine(builder, ramp);
  if (!span || divisor <= 0 || (divisor % *span != 0 && *span % divisor != 0))
    return std::nullopt;
  bool dividesBase = ramp.factor % divisor == 0;
  for (int64_t &offset : ramp.offsets)
    offset = givesRemainder ? offset % divisor : offset / divisor;
  Value by = builder.getIndex(divisor);
  if (!givesRemainder)
    return Ramp{builder.make<arith::DivUIOp>(ramp.base, by),
                dividesBase ? ramp.factor / divisor : 1, ramp.offsets};
  if (dividesBase)
    return Ramp{nullptr, Ramp::maxFactor, ramp.offsets};
  return Ramp{builder.make<arith::RemUIOp>(ramp.base, by),
              std::gcd(ramp.factor, divisor), ramp.offsets};
}

/// All lanes are on one side of a bound that their span divides.
static std::optional<Lanes> compare(LaneBuilder &builder, arith::CmpIOp op,
                                    Ramp ramp, int64_t bound) {
  using Predicate = arith::CmpIPredicate;
  if (!llvm::is_contained(
          {Predicate::ult, Predicate::uge, Predicate::slt, Predicate::sge},
          op.getPredicate()))
    return std::nullopt;
  std::optional<int64_t> span = confine(builder, ramp);
  if (!span || bound % *span != 0)
    return std::nullopt;
  return builder.make<arith::CmpIOp>(op.getPredicate(), ramp.base,
                                     builder.getIndex(bound));
}

static std::optional<Ramp> select(LaneBuilder &builder, const Lanes &condition,
                                  Ramp a, const Ramp &b) {
  if (Value uniform = builder.getUniform(condition)) {
    int64_t shift = b.offsets.front() - a.offsets.front();
    for (auto [ofA, ofB] : llvm::zip_equal(a.offsets, b.offsets))
      if (ofB - ofA != shift)
        return std::nullopt;
    return Ramp{builder.make<arith::SelectOp>(
                    uniform, builder.getLane(Ramp{a.base, 1, {0}}, 0),
                    builder.getLane(Ramp{b.base, 1, {shift}}, 0)),
                std::gcd(std::min(a.factor, b.factor), shift), a.offsets};
  }
  if (a.base != b.base)
    return std::nullopt;
  for (unsigned lane = 0; lane < builder.numLanes; ++lane) {
    Value choice = builder.getLane(condition, lane);
    if (!matchPattern(choice, m_Constant()))
      return std::nullopt;
    if (matchPattern(choice, m_Zero()))
      a.offsets[lane] = b.offsets[lane];
  }
  return a;
}

template <typename... Ops>
static bool isNameOf(StringRef name) {
  return ((name == Ops::getOperationName()) || ...);
}

std::optional<Ramp> seqpar::computeOnRamps(LaneBuilder &builder, StringRef name,
                                           const Lanes &a, const Lanes &b) {
  std::optional<Ramp> lhs = getRamp(builder, a), rhs = getRamp(builder, b);
  if (rhs && isNameOf<arith::SubIOp>(name))
    rhs = multiply(builder, *rhs, -1);
  if (!lhs || !rhs)
    return std::nullopt;
  if (isNameOf<arith::AddIOp, arith::SubIOp>(name))
    return add(builder, *lhs, *rhs);
  std::optional<int64_t> constant = getConstant(*rhs);
  if (constant && isNameOf<arith::MulIOp>(name))
    return multiply(builder, *lhs, *constant);
  if (constant && isNameOf<arith::DivUIOp, arith::RemUIOp>(name))
    return divide(builder, *lhs, *constant, isNameOf<arith::RemUIOp>(name));
  return std::nullopt;
}

std::optional<Lanes> seqpar::computeOnRamps(LaneBuilder &builder, Operation *op,
                                            ArrayRef<Lanes> operands) {
  if (operands.size() < 2 || !op->getOperands().back().getType().isIndex())
    return std::nullopt;
  const Lanes &a = operands.drop_back().back(), &b = operands.back();
  if (!isa<arith::CmpIOp, arith::SelectOp>(op))
    return computeOnRamps(builder, op->getName().getStringRef(), a, b);
  std::optional<Ramp> lhs = getRamp(builder, a), rhs = getRamp(builder, b);
  if (!lhs || !rhs)
    return std::nullopt;
  if (isa<arith::SelectOp>(op))
    return select(builder, operands.front(), *lhs, *rhs);
  if (std::optional<int64_t> bound = getConstant(*rhs))
    return compare(builder, cast<arith::CmpIOp>(op), *lhs, *bound);
  return std::nullopt;
}
