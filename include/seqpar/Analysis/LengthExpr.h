//===- LengthExpr.h - Symbolic lengths --------------------------*- C++ -*-===//

#ifndef SEQPAR_ANALYSIS_LENGTHEXPR_H
#define SEQPAR_ANALYSIS_LENGTHEXPR_H

#include "mlir/IR/Value.h"
#include "seqpar/Dialect/SeqparDialect.h"
#include "llvm/ADT/FoldingSet.h"

#include <deque>

namespace seqpar {

struct Frame;
struct LengthNode;

/// A scalar as a function of this rank and of values that nothing more is known
/// about. Expressions are uniqued: if two are the same pointer, they are equal
/// on every rank, wherever both are defined.
using LengthExpr = const LengthNode *;

/// A set of mesh axes, one bit for each position.
using AxisMask = uint32_t;

struct LengthNode : llvm::FoldingSetNode {
  enum Kind : uint8_t {
    /// Fact number `slot` of `value`; see `Facts`.
    Leaf,
    /// `constant` plus each operand times its coefficient, modulo 2^64.
    Sum,
    Product,
    /// This rank's place in `group`, and the size of `group`.
    Rank,
    Size,
    /// This rank's entry of `split_lengths` over `group`. The operands are the
    /// total, the rank and the size.
    Share,
    /// The sum of the operand over the ranks of `group`.
    Total,
    /// What `prototype` computes from the operands.
    Apply,
    /// `arith.cmpi` with the predicate `constant`.
    Compare,
    Not,
    And,
    Select,
  };

  // NOLINTNEXTLINE(readability-identifier-naming): FoldingSet's name for it.
  void Profile(llvm::FoldingSetNodeID &key) const;

  bool isConstant() const { return kind == Sum && operands.empty(); }

  /// Whether this rank can compute the value on entry, without communication.
  bool isLocalAtEntry() const { return !anchor && !hasTotal; }

  Kind kind = Leaf;
  /// `index` stands for `i64` too.
  mlir::Type type;
  llvm::SmallVector<LengthExpr, 3> operands;
  llvm::SmallVector<int64_t, 3> coefficients;
  int64_t constant = 0;
  AxesAttr group;
  mlir::Operation *prototype = nullptr;
  mlir::Value value;
  unsigned slot = 0;
  const Frame *frame = nullptr;

  /// Counts the expressions made before this one.
  unsigned id = 0;
  /// The last leaf that this depends on, among those that are not arguments of
  /// the entry. The value is known from there on, or from the start if null.
  LengthExpr anchor = nullptr;
  bool hasTotal = false;
  /// The axes along which the value may differ between ranks.
  AxisMask varying = 0;
};

llvm::raw_ostream &operator<<(llvm::raw_ostream &stream,
                              const LengthNode &node);

/// Returns a group as ops write it: "<ring, ulysses>".
std::string describeGroup(AxesAttr group);

/// Whether `expr` only adds and multiplies dimensions of tensors and small
/// numbers, so that it is not negative and does not wrap around.
bool isSize(LengthExpr expr);

/// Whether `type` is `index` or `i64`, which expressions treat as one.
bool isWord(mlir::Type type);

/// Makes, simplifies and owns expressions.
class LengthExprBuilder {
public:
  explicit LengthExprBuilder(MeshAttr mesh) : mesh(mesh) {}

  MeshAttr getMesh() const { return mesh; }
  AxisMask getMask(AxesAttr group) const;
  AxesAttr getAxes(AxisMask mask) const;

  /// Expressions with this id or a higher one are yet to be made.
  unsigned getNextId() const { return nodes.size(); }

  /// Each call makes a new leaf. `replication` is the group, if any, that an
  /// argument of the entry is the same across.
  LengthExpr argument(mlir::Value value, unsigned slot, AxesAttr replication);
  LengthExpr unknown(mlir::Value value, unsigned slot, const Frame &frame);

  LengthExpr constant(int64_t value);
  /// Returns `a + factor * b`.
  LengthExpr add(LengthExpr a, LengthExpr b, int64_t factor = 1);
  LengthExpr subtract(LengthExpr a, LengthExpr b) { return add(a, b, -1); }
  LengthExpr multiply(LengthExpr a, LengthExpr b);
  LengthExpr multiply(llvm::ArrayRef<LengthExpr> factors);
  /// Returns the `q` for which `q * b` is `a`, or null if there is no plain
  /// one.
  LengthExpr divide(LengthExpr a, LengthExpr b);
  LengthExpr rank(AxesAttr group);
  LengthExpr size(AxesAttr group);
  LengthExpr share(LengthExpr total, AxesAttr group);
  /// Returns null if the sum is known only once `value` has been gathered, and
  /// `value` is not known on entry.
  LengthExpr total(LengthExpr value, AxesAttr group);
  LengthExpr apply(mlir::Operation *prototype,
                   llvm::ArrayRef<LengthExpr> operands);
  LengthExpr select(LengthExpr condition, LengthExpr a, LengthExpr b);

  /// As a condition, null means "always".
  LengthExpr compare(int64_t predicate, LengthExpr a, LengthExpr b);
  LengthExpr negate(LengthExpr condition);
  LengthExpr both(LengthExpr a, LengthExpr b);

  /// The operands of a sum with their coefficients, by id. Anything else is its
  /// own only term.
  using Terms = llvm::SmallVector<std::pair<LengthExpr, int64_t>, 4>;
  static Terms getTerms(LengthExpr expr);
  static int64_t getConstantTerm(LengthExpr expr) {
    return expr->kind == LengthNode::Sum ? expr->constant : 0;
  }
  LengthExpr sum(int64_t constant, Terms terms);

private:
  LengthNode describe(LengthNode::Kind kind,
                      llvm::ArrayRef<LengthExpr> operands = {},
                      AxesAttr group = {}) const;
  LengthNode &addLeaf(mlir::Value value, unsigned slot);
  LengthExpr unique(LengthNode node);

  MeshAttr mesh;
  std::deque<LengthNode> nodes;
  llvm::FoldingSet<LengthNode> uniqued;
};

/// Orders expressions by when they are first known.
inline unsigned getAnchorOrder(LengthExpr expr) {
  return expr->anchor ? expr->anchor->id + 1 : 0;
}

} // namespace seqpar

#endif // SEQPAR_ANALYSIS_LENGTHEXPR_H
