//===- Degrees.cpp - Which meshes even mode allows ------------------------===//
//
// Each attention makes two demands, that the size of a group divides a count:
// the alignment, and its heads. Under tensor parallelism the heads depend on
// the mesh themselves, so a count is a symbolic length, and is evaluated for
// the mesh at hand.
//
// That also lets other meshes be tried. To suggest some, this goes through the
// ways to factor the number of ranks over the axes that matter, and keeps those
// that meet all demands. If none does, it tries fewer and more ranks.
//
//===----------------------------------------------------------------------===//

#include "Degrees.h"

#include "seqpar/Analysis/Communication.h"
#include "seqpar/Analysis/Division.h"
#include "seqpar/Analysis/Evaluation.h"
#include "seqpar/Analysis/LengthAnalysis.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace seqpar;

namespace {
/// The size of `group` must divide `count`.
struct Demand {
  Operation *op;
  AxesAttr group;
  LengthExpr count;
  bool isHeads;
};

class DegreeChecker {
public:
  DegreeChecker(ModuleOp module, MeshAttr written, int64_t alignment);

  LogicalResult check();

private:
  void addDemands(Operation *op, const Frame *frame);
  void addDemand(const Demand &demand);

  /// Returns a count that the group of `demand` does not divide in `candidate`.
  std::optional<int64_t> findViolation(const Demand &demand,
                                       MeshAttr candidate) const;
  bool works(MeshAttr candidate) const;
  SmallVector<MeshAttr> findMeshes(int64_t ranks) const;
  std::string suggestDegrees() const;

  MeshAttr mesh;
  MeshAttr written;
  int64_t alignment;
  LengthExprBuilder exprs;
  /// These own the expressions of the demands.
  std::deque<LengthAnalysis> analyses;
  SmallVector<Demand> demands;
  /// The numbers of heads and all that they are computed from. The program may
  /// rely on even splits of these, so a suggestion keeps to such.
  SetVector<LengthExpr> headParts;
  /// The axes that a suggestion may change: those that a demand involves.
  AxisMask freeAxes = 0;
  /// Those whose sizes decide the heads.
  AxisMask headAxes = 0;
};
} // namespace

/// Calls `visit` with one rank for each combination of places along `axes`,
/// until it returns false.
static bool allRanks(MeshAttr mesh, AxisMask axes,
                     function_ref<bool(int64_t)> visit, int64_t rank = 0,
                     size_t position = 0) {
  if (position == mesh.getSizes().size())
    return visit(rank);
  int64_t size = mesh.getSizes()[position];
  for (int64_t place = 0; place < (axes >> position & 1 ? size : 1); ++place)
    if (!allRanks(mesh, axes, visit, rank * size + place, position + 1))
      return false;
  return true;
}

static int64_t countRanks(MeshAttr mesh, AxesAttr group) {
  return mesh.getGroupSize(group).value_or(1);
}

/// As `--mesh` takes them: "ring=2,ulysses=4".
static std::string describeDegrees(MeshAttr mesh, AxesAttr axes) {
  auto describe = [&](StringAttr axis) {
    return axis.str() + "=" +
           std::to_string(mesh.getSizes()[mesh.getPosition(axis)]);
  };
  return llvm::join(llvm::map_range(axes.getNames(), describe), ",");
}

DegreeChecker::DegreeChecker(ModuleOp module, MeshAttr written,
                             int64_t alignment)
    : mesh(MeshAttr::lookup(module)), written(written), alignment(alignment),
      exprs(mesh) {
  module.walk([&](Operation *op) { addDemands(op, nullptr); });

  // A share of tensor parallelism has a dynamic type, but follows from the
  // mesh.
  SymbolTableCollection symbols;
  for (func::FuncOp entry : getEntries(module)) {
    SetVector<const Frame *> frames;
    frames.insert(&analyses.emplace_back(entry, symbols).getEntryFrame());
    for (size_t next = 0; next < frames.size(); ++next) {
      const Frame *frame = frames[next];
      func::FuncOp(frame->function).walk([&](Operation *op) {
        if (const Frame *callee = frame->callees.lookup(op))
          frames.insert(callee);
        if (frame->conditions.contains(op->getBlock()))
          addDemands(op, frame);
      });
    }
  }
  for (size_t next = 0; next < headParts.size(); ++next) {
    LengthExpr part = headParts[next];
    headParts.insert_range(part->operands);
    if (part->kind == LengthNode::Size)
      headAxes |= exprs.getMask(part->group);
  }
  freeAxes |= headAxes;
}

/// Without a frame, only the types are known.
void DegreeChecker::addDemands(Operation *op, const Frame *frame) {
  if (auto attention = dyn_cast<ParallelAttentionOp>(op)) {
    unsigned dim = AttentionDims(attention.getLayout()).heads;
    int64_t heads = attention.getQuery().getType().getDimSize(dim);
    AxesAttr ulysses = attention.getUlyssesGroup();
    addDemand({op, attention.getGroup(), exprs.constant(alignment), false});
    if (ShapedType::isStatic(heads))
      addDemand({op, ulysses, exprs.constant(heads), true});
    else if (frame)
      addDemand(
          {op, ulysses, frame->getFacts(attention.getQuery())[dim], true});
    if (frame)
      headParts.insert(frame->getFacts(attention.getKey())[dim]);
  } else if (auto check = dyn_cast<CheckEvenOp>(op)) {
    // The attention was expanded before the mesh was bound.
    if (!check.getHeads())
      addDemand({op, check.getGroup(), exprs.constant(alignment), false});
    else if (frame)
      addDemand({op, check.getGroup(),
                 frame->getFacts(check.getShares())[TotalLength], true});
  }
}

void DegreeChecker::addDemand(const Demand &demand) {
  auto isSame = [&](const Demand &other) {
    return other.group == demand.group && other.count == demand.count;
  };
  // A count that the arguments decide is checked at run time.
  if (llvm::any_of(demands, isSame) || !evaluate(demand.count, mesh, 0))
    return;
  demands.push_back(demand);
  headParts.insert(demand.count);
  freeAxes |= exprs.getMask(demand.group) | demand.count->varying;
}

std::optional<int64_t> DegreeChecker::findViolation(const Demand &demand,
                                                    MeshAttr candidate) const {
  std::optional<int64_t> count;
  auto divides = [&](int64_t rank) {
    count = evaluate(demand.count, candidate, rank);
    return count.value_or(0) % countRanks(candidate, demand.group) == 0;
  };
  if (allRanks(candidate, demand.count->varying, divides))
    return std::nullopt;
  return count;
}

/// Whether two meshes have the same sizes along `axes`.
static bool agreeAlong(MeshAttr a, MeshAttr b, AxisMask axes) {
  for (auto [position, size] : llvm::enumerate(a.getSizes()))
    if ((axes >> position & 1) && size != b.getSizes()[position])
      return false;
  return true;
}

bool DegreeChecker::works(MeshAttr candidate) const {
  auto isExact = [&](LengthExpr part) {
    if (part->kind != LengthNode::Share &&
        !(part->prototype && isIntegerDivision(part->prototype)))
      return true;
    int64_t whole = evaluate(part->operands.front(), candidate, 0).value_or(0);
    int64_t parts = evaluate(part->operands.back(), candidate, 0).value_or(1);
    return parts > 0 && whole % parts == 0;
  };
  auto isMet = [&](const Demand &demand) {
    return !findViolation(demand, candidate);
  };
  return llvm::all_of(demands, isMet) &&
         (agreeAlong(candidate, mesh, headAxes) ||
          llvm::all_of(headParts, isExact));
}

/// Returns the meshes of `ranks` that work, those nearest to ours first.
SmallVector<MeshAttr> DegreeChecker::findMeshes(int64_t ranks) const {
  SmallVector<MeshAttr> found;
  SmallVector<int64_t> sizes(mesh.getSizes());
  // Many free axes have too many combinations to try them all.
  int64_t budget = 100'000;
  auto choose = [&](auto &self, size_t position, int64_t rest) -> void {
    if (position == sizes.size()) {
      if (rest != 1)
        return;
      auto candidate = MeshAttr::get(mesh.getContext(), mesh.getAxes(), sizes);
      if (works(candidate))
        found.push_back(candidate);
      return;
    }
    bool isFree = freeAxes >> position & 1;
    for (int64_t size = 1; size <= rest && budget > 0; ++size) {
      if (rest % size != 0 || (!isFree && size != mesh.getSizes()[position]))
        continue;
      --budget;
      sizes[position] = size;
      self(self, position + 1, rest / size);
    }
  };
  choose(choose, 0, ranks);

  auto getDistance = [&](MeshAttr candidate) {
    double distance = 0;
    for (auto [a, b] : llvm::zip_equal(candidate.getSizes(), mesh.getSizes()))
      distance += std::abs(std::log2(a) - std::log2(b));
    return std::lround(distance * 1000);
  };
  llvm::sort(found, [&](MeshAttr a, MeshAttr b) {
    return getDistance(a) != getDistance(b) ? getDistance(a) < getDistance(b)
                                            : a.getSizes() < b.getSizes();
  });
  return found;
}

std::string DegreeChecker::suggestDegrees() const {
  AxisMask writtenAxes = 0;
  for (auto [position, size] : llvm::enumerate(written.getSizes()))
    writtenAxes |= AxisMask{size != MeshAttr::unbound} << position;
  auto needsEdit = [&](MeshAttr it) {
    return !agreeAlong(it, mesh, writtenAxes);
  };
  auto list = [&](int64_t ranks) -> std::string {
    SmallVector<MeshAttr> found = findMeshes(ranks);
    if (found.empty())
      return "";
    bool allNeedEdit = llvm::all_of(found, needsEdit);
    if (!allNeedEdit)
      llvm::erase_if(found, needsEdit);
    constexpr size_t maxListed = 8;
    auto degrees =
        llvm::map_range(ArrayRef(found).take_front(maxListed), [](MeshAttr it) {
          return describeDegrees(it, it.getAxes());
        });
    return "; on " + std::to_string(ranks) + (ranks == 1 ? " rank" : " ranks") +
           (allNeedEdit ? ", change the module's mesh to " : ", use ") +
           llvm::join(degrees, " or ");
  };
  int64_t ranks = countRanks(mesh, mesh.getAxes());
  if (std::string same = list(ranks); !same.empty())
    return same;

  std::string text = "; no degrees work on " + std::to_string(ranks) + " ranks";
  int64_t fixed = countRanks(mesh, exprs.getAxes(~freeAxes));
  constexpr int64_t maxTried = 1024;
  int64_t most = std::min(2 * ranks, MeshAttr::maxRanks);
  for (int64_t step : {-fixed, fixed}) {
    std::string nearest;
    for (int64_t tried = 1; nearest.empty() && tried <= maxTried; ++tried)
      if (int64_t other = ranks + tried * step; other > 0 && other <= most)
        nearest = list(other);
    text += nearest;
  }
  return text;
}

LogicalResult DegreeChecker::check() {
  for (const Demand &demand : demands) {
    std::optional<int64_t> count = findViolation(demand, mesh);
    if (!count)
      continue;
    return emitError(demand.op->getLoc())
           << "in even mode, "
           << (demand.isHeads
                   ? "the Ulysses size must divide the attention's heads"
                   : "ring x Ulysses must divide the alignment")
           << ", but " << countRanks(mesh, demand.group) << " does not divide "
           << *count << " (with " << describeDegrees(mesh, mesh.getAxes())
           << ")" << suggestDegrees();
  }
  return success();
}

LogicalResult seqpar::checkDegrees(ModuleOp module, MeshAttr written) {
  std::optional<int64_t> alignment = getAlignment(module);
  return alignment ? DegreeChecker(module, written, *alignment).check()
                   : success();
}
