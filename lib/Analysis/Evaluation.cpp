//===- Evaluation.cpp - The value of a length on one rank -----------------===//
//
// Puts the sizes of a mesh and the number of a rank into an expression, and
// folds it. A total is the sum of its operand, evaluated for each member of the
// group. Other arithmetic is left to the folder of the op that it came from. An
// expression that needs an argument or data has no value.
//
//===----------------------------------------------------------------------===//

#include "seqpar/Analysis/Evaluation.h"

#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OwningOpRef.h"

using namespace mlir;
using namespace seqpar;

/// The distance in ranks between neighbours along `axis`, and its size.
static std::pair<int64_t, int64_t> getStrideAndSize(MeshAttr mesh,
                                                    StringAttr axis) {
  ArrayRef<int64_t> sizes = mesh.getSizes().drop_front(mesh.getPosition(axis));
  return {llvm::product_of(sizes.drop_front()), sizes.front()};
}

int64_t seqpar::getPlace(MeshAttr mesh, AxesAttr group, int64_t rank) {
  int64_t place = 0;
  for (StringAttr axis : group.getNames()) {
    auto [stride, size] = getStrideAndSize(mesh, axis);
    place = place * size + rank / stride % size;
  }
  return place;
}

SmallVector<int64_t> seqpar::getMembers(MeshAttr mesh, AxesAttr group,
                                        int64_t rank) {
  SmallVector<int64_t> members{rank};
  for (StringAttr axis : group.getNames()) {
    auto [stride, size] = getStrideAndSize(mesh, axis);
    for (int64_t member : std::exchange(members, {}))
      for (int64_t step = 0; step < size; ++step)
        members.push_back(member + (step - rank / stride % size) * stride);
  }
  return members;
}

static std::optional<int64_t> fold(Operation *prototype,
                                   ArrayRef<int64_t> operands) {
  SmallVector<Attribute> constants;
  for (auto [type, value] : llvm::zip(prototype->getOperandTypes(), operands)) {
    if (!type.isIntOrIndex())
      return std::nullopt;
    constants.push_back(IntegerAttr::get(type, value));
  }
  // A folder may change its op.
  OwningOpRef<Operation *> op = prototype->clone();
  SmallVector<OpFoldResult> results;
  if (failed(op->fold(constants, results)) || results.empty())
    return std::nullopt;
  auto folded = dyn_cast<Attribute>(results.front());
  for (auto [operand, constant] : llvm::zip(op->getOperands(), constants))
    if (results.front() == OpFoldResult(operand))
      folded = constant;
  if (auto integer = dyn_cast_or_null<IntegerAttr>(folded))
    return integer.getValue().getSExtValue();
  return std::nullopt;
}

namespace {
class Evaluator {
public:
  explicit Evaluator(MeshAttr mesh) : mesh(mesh) {}

  std::optional<int64_t> get(LengthExpr expr, int64_t rank) {
    // A count of heads is shallow, and an expression may be as deep as its
    // program is long.
    constexpr unsigned maxDepth = 64;
    if (auto known = values.find({expr, rank}); known != values.end())
      return known->second;
    if (expr->anchor || depth == maxDepth)
      return std::nullopt;
    ++depth;
    std::optional<int64_t> value =
        expr->kind == LengthNode::Total ? sum(expr, rank) : compute(expr, rank);
    --depth;
    return values[{expr, rank}] = value;
  }

private:
  std::optional<int64_t> sum(LengthExpr total, int64_t rank);
  std::optional<int64_t> compute(LengthExpr expr, int64_t rank);

  MeshAttr mesh;
  unsigned depth = 0;
  DenseMap<std::pair<LengthExpr, int64_t>, std::optional<int64_t>> values;
};
} // namespace

std::optional<int64_t> Evaluator::sum(LengthExpr total, int64_t rank) {
  uint64_t result = 0;
  for (int64_t member : getMembers(mesh, total->group, rank)) {
    std::optional<int64_t> term = get(total->operands.front(), member);
    if (!term)
      return std::nullopt;
    result += *term;
  }
  return result;
}

std::optional<int64_t> Evaluator::compute(LengthExpr expr, int64_t rank) {
  SmallVector<int64_t> operands;
  for (LengthExpr operand : expr->operands) {
    std::optional<int64_t> value = get(operand, rank);
    if (!value)
      return std::nullopt;
    operands.push_back(*value);
  }
  // Unsigned, to wrap around as `index` does.
  uint64_t result = expr->kind == LengthNode::Product ? 1 : expr->constant;
  switch (expr->kind) {
  case LengthNode::Sum:
    for (auto [term, factor] : llvm::zip_equal(operands, expr->coefficients))
      result += static_cast<uint64_t>(term) * factor;
    return result;
  case LengthNode::Product:
    for (int64_t factor : operands)
      result *= factor;
    return result;
  case LengthNode::Rank:
    return getPlace(mesh, expr->group, rank);
  case LengthNode::Size:
    return mesh.getGroupSize(expr->group);
  case LengthNode::Share:
    return operands[0] / operands[2] +
           (operands[1] < operands[0] % operands[2]);
  case LengthNode::Apply:
    return fold(expr->prototype, operands);
  case LengthNode::Select:
    return operands[0] ? operands[1] : operands[2];
  default:
    return std::nullopt;
  }
}

std::optional<int64_t> seqpar::evaluate(LengthExpr expr, MeshAttr mesh,
                                        int64_t rank) {
  return Evaluator(mesh).get(expr, rank);
}
