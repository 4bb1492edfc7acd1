//===- FuseRows.cpp - Fuse all that happens to a row into one op ----------===//
//
// A kernel starts from an op whose result is needed, and goes back through the
// program. Each producer that it meets is either inlined at the places that
// read it, or stays a tensor. Slices, reshapes and joins become arithmetic on
// indices. A reduction of the kernel's own row becomes a `reduce_row`. A
// producer that later ops need too, such as a residual, becomes another result.
//
// Inlining repeats work where an element is read in several places: a norm
// reads its input for the sum and for the result. So only cheap producers are
// repeated.
//
//===----------------------------------------------------------------------===//

#include "KernelBody.h"
#include "Utils/Elements.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"
#include "seqpar/Dialect/SeqparOps.h"
#include "seqpar/Transforms/Passes.h"

namespace seqpar {
#define GEN_PASS_DEF_FUSEROWSPASS
#include "seqpar/Transforms/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

/// Costs count additions for each element. This much is less than a pass over
/// memory, even for an element that is computed over and over.
static constexpr int64_t cheapCost = 16;
/// What a kernel may spend on an element again, to spare storing it.
static constexpr int64_t maxRepeatedCost = 64;
/// These keep compiling linear, and a GPU kernel's parameters within 4 KB.
static constexpr size_t maxReads = 8;
static constexpr size_t maxTensors = 20;
static constexpr int64_t maxKernelCost = 2048;

static int64_t estimateCost(Operation *producer) {
  int64_t cost = 0;
  producer->walk([&](Operation *op) {
    if (op == producer || op->hasTrait<OpTrait::IsTerminator>() ||
        isa<linalg::IndexOp, arith::IndexCastOp, tensor::DimOp>(op))
      return;
    if (isa<math::ExpOp, math::TanhOp, math::ErfOp, math::SqrtOp, math::RsqrtOp,
            arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
            arith::RemUIOp, arith::FloorDivSIOp>(op))
      cost += cheapCost + 1;
    else if ((isa<arith::ArithDialect>(op->getDialect()) &&
              !isa<arith::RemFOp>(op)) ||
             isa<math::AbsFOp, scf::IfOp, tensor::ExtractOp, GuardOp>(op))
      cost += 1;
    else // A call of libm, or a loop.
      cost += maxRepeatedCost + 1;
  });
  return cost;
}

static bool hasGuards(Operation *op) {
  return op->walk([](GuardOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

namespace {
/// How a kernel reads a tensor.
struct Use {
  void merge(const Use &other) {
    isOnce &= other.isOnce;
    isWhole |= other.isWhole;
    isAligned |= other.isAligned;
  }

  /// No read comes to an element twice, as that of a broadcast does.
  bool isOnce = true;
  /// Some read comes to each element.
  bool isWhole = true;
  /// It has the kernel's shape, and is read at the kernel's indices.
  bool isAligned = true;
};

/// Decides which producers join the kernel of one op.
class RowFusion {
public:
  /// `absorbed` holds the ops that earlier kernels have made needless.
  RowFusion(Operation *root, DenseSet<Operation *> &absorbed)
      : root(root), absorbed(absorbed), body(root) {
    uses[root->getResult(0)] = Use();
  }

  void run();

private:
  void consider(Operation *op, size_t numTensors);
  bool fitsReduction(linalg::GenericOp op, unsigned rank);
  bool canCopy(Operation *op, const Use &use);
  SmallVector<Operation *> findOtherUsers(Operation *op);
  void passOnUse(Operation *op, const Use &use);

  Operation *root;
  DenseSet<Operation *> &absorbed;
  KernelBody body;
  DenseMap<Value, Use> uses;
  DenseSet<Operation *> members;
  /// The leading loops that select a row, once a reduction has joined.
  std::optional<unsigned> rowRank;
  int64_t totalCost = 0;
  bool isWorthIt = false;
};
} // namespace

/// The threads of one GPU block compute a row, so it must not be all the work.
bool RowFusion::fitsReduction(linalg::GenericOp op, unsigned rank) {
  constexpr int64_t minTermsAlone = 16, maxTerms = 1 << 16, smallRow = 1024;
  ArrayRef<int64_t> columns = body.getShape().drop_front(rank);
  int64_t terms = countTerms(op);
  if (rowRank.value_or(rank) != rank || terms == 0)
    return false;
  if (llvm::all_of(columns, [](int64_t size) { return size == 1; }))
    return ShapedType::isDynamic(terms) || terms >= minTermsAlone;
  if (ShapedType::isDynamic(terms))
    return rank != 0 && columns.size() == 1;
  return terms <= maxTerms && ShapedType::isStaticShape(columns) &&
         ShapedType::getNumElements(columns) <= std::max(4 * terms, smallRow);
}

/// Whether the kernel should compute `op` though it stays for others. It must
/// not come to read more than it would have.
bool RowFusion::canCopy(Operation *op, const Use &use) {
  auto map = dyn_cast<linalg::GenericOp>(op);
  if (!isMap(map) || estimateCost(op) > cheapCost)
    return false;
  auto getBits = [](Value tensor) -> unsigned {
    Type type = getElementTypeOrSelf(tensor);
    return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  };
  unsigned bitsRead = 0;
  for (OpOperand *input : map.getDpsInputOperands())
    if (map.getMatchingIndexingMap(input).isPermutation())
      bitsRead += getBits(input->get());
  // What is read over and over comes from the cache.
  return bitsRead <= getBits(map.getResult(0)) * (use.isOnce ? 1 : 2);
}

/// Returns them as ops of the kernel's block. Sizes follow from other sizes.
SmallVector<Operation *> RowFusion::findOtherUsers(Operation *op) {
  SmallVector<Operation *> others;
  for (Operation *user : op->getUsers()) {
    Operation *outer = root->getBlock()->findAncestorOpInBlock(*user);
    if (!isa<tensor::DimOp>(user) && outer != body.getOp() &&
        !members.contains(outer) && !absorbed.contains(outer))
      others.push_back(outer);
  }
  return others;
}

void RowFusion::passOnUse(Operation *op, const Use &use) {
  auto add = [&](Value tensor, Use own) {
    uses.try_emplace(tensor, own).first->second.merge(own);
  };
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic) {
    for (auto [position, operand] : llvm::enumerate(op->getOperands())) {
      bool isInPart = isa<tensor::ExtractSliceOp>(op) ||
                      (isa<tensor::InsertSliceOp>(op) && position == 1);
      add(operand, {use.isOnce, use.isWhole && !isInPart, /*isAligned=*/false});
    }
    return;
  }
  // What the body looks up.
  visitUsedValuesDefinedAbove(generic.getRegion(), [&](OpOperand *operand) {
    add(operand->get(), {false, false, false});
  });
  SmallVector<int64_t> ranges = generic.getStaticLoopRanges();
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = generic.getMatchingIndexingMap(&operand);
    bool hasAllLoops =
        llvm::all_of(llvm::seq<unsigned>(ranges.size()), [&](unsigned loop) {
          return ranges[loop] == 1 || map.isFunctionOfDim(loop);
        });
    bool isWhole = llvm::all_of(
        llvm::zip_equal(map.getResults(), generic.getShape(&operand)),
        [](auto it) {
          return isa<AffineDimExpr>(std::get<0>(it)) || std::get<1>(it) == 1;
        });
    if (generic.payloadUsesValueFromOperand(&operand))
      add(operand.get(),
          {use.isOnce && (hasAllLoops || generic.isDpsInit(&operand)),
           use.isWhole && isWhole,
           use.isAligned && isMap(generic) &&
               map == generic.getIndexingMapsArray().back()});
  }
}

/// A collapse costs divisions, and is free as a view of a buffer.
static bool isOnlyViewOfBuffer(Operation *op) {
  if (!isa<tensor::CollapseShapeOp>(op))
    return false;
  Operation *source = op->getOperand(0).getDefiningOp();
  return !source || getElementKind(source) == ElementKind::Opaque;
}

void RowFusion::consider(Operation *op, size_t numTensors) {
  ElementKind kind = getElementKind(op);
  Value tensor = op->getResult(0);
  Use use = uses.lookup(tensor);
  // An index that the kernel does not come to must still be checked.
  if (kind == ElementKind::Opaque || isOnlyViewOfBuffer(op) ||
      (!use.isWhole && hasGuards(op)))
    return;
  if (kind != ElementKind::View)
    body.mergeReadsOfArms(tensor);
  KernelBody::Reads reads = body.findReads()[tensor];

  std::optional<unsigned> rank = body.findRowRank(reads);
  int64_t cost = estimateCost(op);
  bool isOfRow = false;
  if (kind == ElementKind::Reduction) {
    if (!rank || !fitsReduction(cast<linalg::GenericOp>(op), *rank))
      return;
    isOfRow = true;
  } else if (kind == ElementKind::Map && rank && !use.isOnce) {
    isOfRow = cost <= maxRepeatedCost;
  }
  int64_t copies = isOfRow ? 1 : reads.size();
  bool isAffordable =
      (isOfRow || use.isOnce ? (copies - 1) * cost <= maxRepeatedCost
                             : cost <= cheapCost) &&
      reads.size() <= maxReads && totalCost + copies * cost <= maxKernelCost &&
      (kind == ElementKind::View ||
       numTensors + op->getNumOperands() <= maxTensors);
  if (op != root && !isAffordable)
    return;

  SmallVector<Operation *> others = findOtherUsers(op);
  if (op == root || others.empty()) {
    members.insert(op);
  } else if (kind != ElementKind::View && !canCopy(op, use)) {
    auto isLater = [&](Operation *user) { return root->isBeforeInBlock(user); };
    if (!use.isAligned || !llvm::all_of(others, isLater))
      return;
    body.addResult(tensor);
    members.insert(op);
    reads = body.findReads()[tensor];
  }

  if (isOfRow)
    reads = {body.hoist(reads)};
  if (kind == ElementKind::Reduction) {
    rowRank = rank;
    use.isOnce = true;
  }
  body.inlineProducer(reads);
  passOnUse(op, use);
  totalCost += copies * (cost + 1);
  isWorthIt |= kind == ElementKind::Reduction ||
               (op != root && kind != ElementKind::View);
}

void RowFusion::run() {
  // In reverse order, all users of an op are decided before it.
  for (Operation *last = nullptr;;) {
    auto reads = body.findReads();
    Operation *next = nullptr;
    for (Value tensor : reads.keys()) {
      Operation *op = tensor.getDefiningOp();
      if (op && op->getBlock() == root->getBlock() &&
          (!last || op->isBeforeInBlock(last)) &&
          (!next || next->isBeforeInBlock(op)))
        next = op;
    }
    if (!next)
      break;
    consider(next, reads.size() + members.size() / maxReads);
    last = next;
    if (!members.contains(root))
      return;
  }
  if (!isWorthIt)
    return;
  body.replaceResults();
  absorbed.insert_range(members);
}

/// A guard on the channel of a looked-up row is the usual case. It would keep
/// neighbouring channels from being read together.
static LogicalResult foldLoopBound(arith::CmpIOp op,
                                   PatternRewriter &rewriter) {
  auto index = op.getLhs().getDefiningOp<linalg::IndexOp>();
  std::optional<int64_t> bound = getConstantIntValue(op.getRhs());
  if (!index || !bound || op.getPredicate() != arith::CmpIPredicate::ult)
    return failure();
  int64_t range = index->getParentOfType<linalg::LinalgOp>()
                      .getStaticLoopRanges()[index.getDim()];
  if (ShapedType::isDynamic(range) || range > *bound)
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantIntOp>(op, 1, /*width=*/1);
  return success();
}

static void simplify(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  patterns.add(foldLoopBound);
  // An op whose size is asked for would stay, though a kernel computes it.
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  tensor::DimOp::getCanonicalizationPatterns(patterns, module.getContext());
  std::ignore = applyPatternsGreedily(module, std::move(patterns));
}

static bool canBeRoot(Operation *op) {
  ElementKind kind = getElementKind(op);
  return kind != ElementKind::Opaque && kind != ElementKind::View &&
         !llvm::is_contained(
             cast<ShapedType>(op->getResult(0).getType()).getShape(), 0);
}

namespace {
struct FuseRows : seqpar::impl::FuseRowsPassBase<FuseRows> {
  void runOnOperation() override {
    simplify(getOperation());
    SmallVector<Operation *> roots;
    getOperation().walk([&](Operation *op) {
      if (canBeRoot(op))
        roots.push_back(op);
    });
    DenseSet<Operation *> absorbed;
    for (Operation *root : llvm::reverse(roots))
      if (!absorbed.contains(root))
        RowFusion(root, absorbed).run();
    simplify(getOperation());
  }
};
} // namespace
