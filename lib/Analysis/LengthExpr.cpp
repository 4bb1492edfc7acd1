//===- LengthExpr.cpp - Symbolic lengths ----------------------------------===//
//
// Each expression is brought into a normal form as it is made, and then looked
// up among those that exist. A sum is flat, with its terms in the order of
// their ids and equal terms merged, and so are the factors of a product. So to
// prove two lengths equal is to compare two pointers. Products are not
// multiplied out, and other ops stay opaque, which can miss an equality but not
// invent one.
//
// Two rules spare gathers. The shares of a total sum to that total, and a term
// that is the same across a group sums to a multiple of itself.
//
//===----------------------------------------------------------------------===//

#include "seqpar/Analysis/LengthExpr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <numeric>

using namespace mlir;
using namespace seqpar;

bool seqpar::isWord(Type type) {
  return type.isIndex() || type.isSignlessInteger(64);
}

static bool isSize(LengthExpr expr, int depthLeft) {
  if (expr->kind == LengthNode::Leaf)
    return isa<TensorType>(expr->value.getType());
  auto isSmall = [](int64_t it) { return llvm::isUInt<32>(it); };
  return (expr->kind == LengthNode::Sum || expr->kind == LengthNode::Product) &&
         depthLeft > 0 && isSmall(expr->constant) &&
         llvm::all_of(expr->coefficients, isSmall) &&
         llvm::all_of(expr->operands,
                      [&](LengthExpr it) { return isSize(it, depthLeft - 1); });
}

bool seqpar::isSize(LengthExpr expr) { return ::isSize(expr, /*depthLeft=*/4); }

/// Returns `a + b * c` as `index` arithmetic does.
static int64_t wrappingMulAdd(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) +
                              static_cast<uint64_t>(b) *
                                  static_cast<uint64_t>(c));
}

void LengthNode::Profile(llvm::FoldingSetNodeID &key) const {
  key.AddInteger(static_cast<unsigned>(kind));
  key.AddInteger(constant);
  key.AddPointer(group.getAsOpaquePointer());
  key.AddInteger(operands.size());
  for (LengthExpr operand : operands)
    key.AddPointer(operand);
  for (int64_t coefficient : coefficients)
    key.AddInteger(coefficient);
  if (prototype) {
    key.AddPointer(type.getAsOpaquePointer());
    key.AddPointer(prototype->getName().getAsOpaquePointer());
    key.AddPointer(prototype->getAttrDictionary().getAsOpaquePointer());
  }
}

AxisMask LengthExprBuilder::getMask(AxesAttr group) const {
  AxisMask mask = 0;
  for (StringAttr name : group.getNames())
    mask |= 1U << mesh.getPosition(name);
  return mask;
}

AxesAttr LengthExprBuilder::getAxes(AxisMask mask) const {
  SmallVector<StringAttr> names;
  for (auto [position, name] : llvm::enumerate(mesh.getAxes().getNames()))
    if (mask & 1U << position)
      names.push_back(name);
  return AxesAttr::get(mesh.getContext(), names);
}

LengthNode LengthExprBuilder::describe(LengthNode::Kind kind,
                                       ArrayRef<LengthExpr> operands,
                                       AxesAttr group) const {
  LengthNode node;
  node.kind = kind;
  node.operands.assign(operands);
  node.group = group;
  if (llvm::is_contained(
          {LengthNode::Compare, LengthNode::Not, LengthNode::And}, kind))
    node.type = IntegerType::get(mesh.getContext(), 1);
  else
    node.type = IndexType::get(mesh.getContext());
  return node;
}

LengthExpr LengthExprBuilder::unique(LengthNode node) {
  llvm::FoldingSetNodeID key;
  node.Profile(key);
  void *position = nullptr;
  if (LengthNode *known = uniqued.FindNodeOrInsertPos(key, position))
    return known;

  node.id = getNextId();
  for (LengthExpr operand : node.operands) {
    if (getAnchorOrder(operand) > getAnchorOrder(&node))
      node.anchor = operand->anchor;
    node.hasTotal |= operand->hasTotal;
    node.varying |= operand->varying;
  }
  if (node.kind == LengthNode::Rank)
    node.varying = getMask(node.group);
  if (node.kind == LengthNode::Total) {
    node.hasTotal = true;
    node.varying &= ~getMask(node.group);
  }
  LengthNode &stored = nodes.emplace_back(std::move(node));
  uniqued.InsertNode(&stored, position);
  return &stored;
}

LengthNode &LengthExprBuilder::addLeaf(Value value, unsigned slot) {
  LengthNode leaf = describe(LengthNode::Leaf);
  if (value.getType().isIntOrFloat() && !isWord(value.getType()))
    leaf.type = value.getType();
  leaf.value = value;
  leaf.slot = slot;
  leaf.id = getNextId();
  leaf.varying = getMask(mesh.getAxes());
  return nodes.emplace_back(std::move(leaf));
}

LengthExpr LengthExprBuilder::argument(Value value, unsigned slot,
                                       AxesAttr replication) {
  LengthNode &leaf = addLeaf(value, slot);
  if (replication)
    leaf.varying &= ~getMask(replication);
  return &leaf;
}

LengthExpr LengthExprBuilder::unknown(Value value, unsigned slot,
                                      const Frame &frame) {
  LengthNode &leaf = addLeaf(value, slot);
  leaf.frame = &frame;
  leaf.anchor = &leaf;
  return &leaf;
}

LengthExprBuilder::Terms LengthExprBuilder::getTerms(LengthExpr expr) {
  if (expr->kind != LengthNode::Sum)
    return {{expr, 1}};
  Terms terms;
  for (auto [term, factor] : llvm::zip(expr->operands, expr->coefficients))
    terms.emplace_back(term, factor);
  return terms;
}

LengthExpr LengthExprBuilder::sum(int64_t constant, Terms terms) {
  llvm::sort(terms, [](auto a, auto b) { return a.first->id < b.first->id; });
  LengthNode node = describe(LengthNode::Sum);
  node.constant = constant;
  for (auto [term, factor] : terms) {
    if (!node.operands.empty() && node.operands.back() == term) {
      node.operands.pop_back();
      factor = wrappingMulAdd(factor, node.coefficients.pop_back_val(), 1);
    }
    if (factor == 0)
      continue;
    node.operands.push_back(term);
    node.coefficients.push_back(factor);
  }
  if (constant == 0 && node.operands.size() == 1 && node.coefficients[0] == 1)
    return node.operands.front();
  return unique(std::move(node));
}

LengthExpr LengthExprBuilder::constant(int64_t value) { return sum(value, {}); }

LengthExpr LengthExprBuilder::add(LengthExpr a, LengthExpr b, int64_t factor) {
  Terms terms = getTerms(a);
  for (auto [term, coefficient] : getTerms(b))
    terms.emplace_back(term, wrappingMulAdd(0, coefficient, factor));
  return sum(wrappingMulAdd(getConstantTerm(a), getConstantTerm(b), factor),
             std::move(terms));
}

LengthExpr LengthExprBuilder::multiply(LengthExpr a, LengthExpr b) {
  if (a->isConstant())
    std::swap(a, b);
  if (b->isConstant())
    return add(constant(0), a, b->constant);

  // Flattening makes the order and grouping of the factors irrelevant. The
  // limit keeps repeated squaring from growing without end.
  constexpr size_t maxFlattened = 8;
  int64_t scale = 1;
  SmallVector<LengthExpr> factors;
  for (LengthExpr factor : {a, b}) {
    if (factor->kind == LengthNode::Sum && factor->constant == 0 &&
        factor->operands.size() == 1) {
      scale = wrappingMulAdd(0, scale, factor->coefficients.front());
      factor = factor->operands.front();
    }
    if (factor->kind == LengthNode::Product &&
        factor->operands.size() < maxFlattened)
      llvm::append_range(factors, factor->operands);
    else
      factors.push_back(factor);
  }
  llvm::sort(factors, [](LengthExpr x, LengthExpr y) { return x->id < y->id; });
  return sum(0, {{unique(describe(LengthNode::Product, factors)), scale}});
}

LengthExpr LengthExprBuilder::multiply(ArrayRef<LengthExpr> factors) {
  LengthExpr product = constant(1);
  for (LengthExpr factor : factors)
    product = multiply(product, factor);
  return product;
}

/// Returns `expr` as a positive number times other factors.
static std::pair<int64_t, SmallVector<LengthExpr>>
factorize(LengthExprBuilder &exprs, LengthExpr expr) {
  LengthExprBuilder::Terms terms = LengthExprBuilder::getTerms(expr);
  int64_t constant = LengthExprBuilder::getConstantTerm(expr);
  int64_t common = constant;
  for (int64_t factor : llvm::make_second_range(terms))
    common = std::gcd(common, factor);
  if (terms.empty())
    return {common, {}};
  for (int64_t &factor : llvm::make_second_range(terms))
    factor /= common;
  LengthExpr rest = exprs.sum(constant / common, terms);
  if (rest->kind != LengthNode::Product)
    return {common, {rest}};
  SmallVector<LengthExpr> factors;
  for (LengthExpr operand : rest->operands) {
    auto [number, others] = factorize(exprs, operand);
    common = wrappingMulAdd(0, common, number);
    factors.append(others);
  }
  return {common, factors};
}

LengthExpr LengthExprBuilder::divide(LengthExpr a, LengthExpr b) {
  if (a == b && !b->isConstant())
    return constant(1);
  auto isTame = [](LengthExpr it) {
    auto isPositive = [](int64_t number) { return number > 0; };
    return it->constant >= 0 && llvm::all_of(it->coefficients, isPositive);
  };
  if (!isTame(a) || !isTame(b))
    return nullptr;
  auto [dividend, factors] = factorize(*this, a);
  auto [divisor, divisors] = factorize(*this, b);
  if (divisor <= 0 || dividend % divisor != 0)
    return nullptr;
  for (LengthExpr factor : divisors) {
    auto *found = llvm::find(factors, factor);
    if (found == factors.end())
      return nullptr;
    factors.erase(found);
  }
  return multiply(multiply(factors), constant(dividend / divisor));
}

LengthExpr LengthExprBuilder::rank(AxesAttr group) {
  return unique(describe(LengthNode::Rank, {}, group));
}

LengthExpr LengthExprBuilder::size(AxesAttr group) {
  return unique(describe(LengthNode::Size, {}, group));
}

LengthExpr LengthExprBuilder::share(LengthExpr total, AxesAttr group) {
  return unique(
      describe(LengthNode::Share, {total, rank(group), size(group)}, group));
}

LengthExpr LengthExprBuilder::total(LengthExpr value, AxesAttr group) {
  AxisMask mask = getMask(group);
  LengthExpr result = multiply(size(group), constant(getConstantTerm(value)));
  for (auto [term, factor] : getTerms(value)) {
    LengthExpr summed = nullptr;
    if (term->kind == LengthNode::Share && getMask(term->group) == mask)
      summed = term->operands.front();
    else if ((term->varying & mask) == 0)
      summed = multiply(term, size(group));
    else if (!term->anchor)
      summed = unique(describe(LengthNode::Total, term, group));
    else
      return nullptr;
    result = add(result, summed, factor);
  }
  return result;
}

LengthExpr LengthExprBuilder::apply(Operation *prototype,
                                    ArrayRef<LengthExpr> operands) {
  LengthNode node = describe(LengthNode::Apply, operands);
  node.prototype = prototype;
  if (Type type = prototype->getResult(0).getType(); !isWord(type))
    node.type = type;
  return unique(std::move(node));
}

LengthExpr LengthExprBuilder::select(LengthExpr condition, LengthExpr a,
                                     LengthExpr b) {
  if (a == b || !condition)
    return a;
  LengthNode node = describe(LengthNode::Select, {condition, a, b});
  node.type = a->type;
  return unique(std::move(node));
}

LengthExpr LengthExprBuilder::compare(int64_t predicate, LengthExpr a,
                                      LengthExpr b) {
  if (a->isConstant() && b->isConstant() &&
      arith::applyCmpPredicate(static_cast<arith::CmpIPredicate>(predicate),
                               APInt(64, a->constant), APInt(64, b->constant)))
    return nullptr;
  LengthNode node = describe(LengthNode::Compare, {a, b});
  node.constant = predicate;
  return unique(std::move(node));
}

LengthExpr LengthExprBuilder::negate(LengthExpr condition) {
  if (!condition)
    return compare(static_cast<int64_t>(arith::CmpIPredicate::ne), constant(0),
                   constant(0));
  return unique(describe(LengthNode::Not, condition));
}

LengthExpr LengthExprBuilder::both(LengthExpr a, LengthExpr b) {
  if (!a || !b || a == b)
    return a ? a : b;
  return unique(describe(LengthNode::And, {a, b}));
}

//===----------------------------------------------------------------------===//
// Printing
//===----------------------------------------------------------------------===//

std::string seqpar::describeGroup(AxesAttr group) {
  auto names = llvm::map_range(group.getNames(),
                               [](StringAttr name) { return name.strref(); });
  return "<" + llvm::join(names, ", ") + ">";
}

static void print(raw_ostream &stream, const LengthNode &node, unsigned depth);

static void printLeaf(raw_ostream &stream, const LengthNode &leaf) {
  if (leaf.anchor) {
    stream << '?' << leaf.id;
    return;
  }
  auto argument = cast<BlockArgument>(leaf.value);
  stream << getArgumentName(
      cast<FunctionOpInterface>(argument.getOwner()->getParentOp()),
      argument.getArgNumber());
  if (!argument.getType().isIntOrIndexOrFloat())
    stream << '.' << leaf.slot;
}

static void printSum(raw_ostream &stream, const LengthNode &sum,
                     unsigned depth) {
  llvm::ListSeparator plus(" + ");
  for (auto [term, factor] : llvm::zip(sum.operands, sum.coefficients)) {
    stream << plus;
    if (factor != 1)
      stream << factor << " * ";
    print(stream, *term, depth);
  }
  if (sum.constant != 0 || sum.operands.empty())
    stream << plus << sum.constant;
}

static void print(raw_ostream &stream, const LengthNode &node, unsigned depth) {
  // As a tree, an expression can be exponentially larger than it is as a graph.
  constexpr unsigned maxDepth = 6;
  static constexpr std::array names = {"",     "",      "product", "rank",
                                       "size", "share", "total",   "",
                                       "cmp",  "not",   "and",     "select"};
  if (node.kind == LengthNode::Leaf)
    return printLeaf(stream, node);
  if (node.kind == LengthNode::Sum)
    return printSum(stream, node, depth);

  stream << (node.prototype ? node.prototype->getName().getStringRef()
                            : names[node.kind]);
  if (node.group)
    stream << describeGroup(node.group);
  ArrayRef<LengthExpr> operands = node.operands;
  if (operands.empty())
    return;
  stream << '(';
  if (depth == maxDepth)
    stream << "...";
  else
    llvm::interleaveComma(
        node.kind == LengthNode::Share ? operands.take_front() : operands,
        stream, [&](LengthExpr it) { print(stream, *it, depth + 1); });
  stream << ')';
}

raw_ostream &seqpar::operator<<(raw_ostream &stream, const LengthNode &node) {
  print(stream, node, 0);
  return stream;
}
