//===- OutlineKernels.cpp - Turn linalg ops into threaded CPU kernels -----===//
//
// Each op becomes a function that does a range of its iterations, and a
// `seqpar.launch` with their number and cost, by which the runtime shares them
// among threads. An op that reduces rows or uses its indices is tried with our
// own vectors (CpuRows.cpp), from the widest down. All else gets plain loops
// for LLVM to vectorise (KernelLoops.cpp). Kernels that print alike are one.
//
//===----------------------------------------------------------------------===//

#include "CpuRows.h"
#include "KernelLoops.h"
#include "Kernels/Captures.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "seqpar/Conversion/Passes.h"
#include "seqpar/Dialect/SeqparOps.h"

namespace seqpar {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "seqpar/Conversion/Passes.h.inc"
} // namespace seqpar

using namespace mlir;
using namespace seqpar;

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module) {}

  void outline(linalg::LinalgOp op);

private:
  using LoopsBuilder = function_ref<LogicalResult(OpBuilder &, linalg::LinalgOp,
                                                  Value begin, Value end)>;

  /// Returns null if `buildLoops` fails.
  OwningOpRef<func::FuncOp> createKernel(linalg::LinalgOp op,
                                         LoopsBuilder buildLoops);
  template <typename Loops>
  void launch(linalg::LinalgOp op, OwningOpRef<func::FuncOp> kernel,
              Loops &&loops);
  func::FuncOp addKernel(OwningOpRef<func::FuncOp> kernel);

  SymbolTable symbols;
  DominanceInfo dominance;
  llvm::StringMap<func::FuncOp> kernelsByText;
};
} // namespace

OwningOpRef<func::FuncOp> Outliner::createKernel(linalg::LinalgOp op,
                                                 LoopsBuilder buildLoops) {
  auto [captures, constants] = Captures(op);
  OpBuilder builder(op.getContext());
  SmallVector<Type> types(2, builder.getIndexType());
  llvm::append_range(types, ValueRange(captures).getTypes());
  OwningOpRef<func::FuncOp> kernel = func::FuncOp::create(
      op.getLoc(), "seqpar.kernel", builder.getFunctionType(types, {}));
  kernel->setPrivate();
  Block *body = kernel->addEntryBlock();
  builder.setInsertionPointToStart(body);

  IRMapping values;
  values.map(captures, body->getArguments().drop_front(2));
  for (Value constant : constants)
    builder.clone(*constant.getDefiningOp(), values);
  // This spares the vectoriser its run-time tests for overlap.
  for (Value output : op.getDpsInits())
    if (isExclusive(output, captures, dominance))
      kernel->setArgAttr(
          cast<BlockArgument>(values.lookup(output)).getArgNumber(),
          LLVM::LLVMDialect::getNoAliasAttrName(), builder.getUnitAttr());

  auto copy = cast<linalg::LinalgOp>(builder.clone(*op, values));
  if (failed(buildLoops(builder, copy, body->getArgument(0),
                        body->getArgument(1))))
    return nullptr;
  copy.erase();
  func::ReturnOp::create(builder, op.getLoc());
  return kernel;
}

/// Each use of a helper function gives the same kernel, which LLVM should have
/// to compile only once.
func::FuncOp Outliner::addKernel(OwningOpRef<func::FuncOp> kernel) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  kernel->print(stream, OpPrintingFlags().printGenericOpForm().useLocalScope());
  // An error must name the right place.
  kernel->walk([&](Operation *op) {
    if (isa<GuardOp, CheckOp>(op))
      stream << describeLocation(op->getLoc());
  });

  auto [known, isNew] = kernelsByText.try_emplace(text, *kernel);
  if (isNew) {
    kernel->setName("seqpar.kernel." + std::to_string(kernelsByText.size()));
    symbols.insert(kernel.release());
  }
  return known->second;
}

template <typename Loops>
void Outliner::launch(linalg::LinalgOp op, OwningOpRef<func::FuncOp> kernel,
                      Loops &&loops) {
  Value count = loops.buildCount();
  Value cost = loops.buildCost();
  OpBuilder builder(op);
  LaunchOp::create(builder, op.getLoc(), addKernel(std::move(kernel)).getName(),
                   count, cost, Captures(op).passed);
  op.erase();
}

void Outliner::outline(linalg::LinalgOp op) {
  OpBuilder host(op);
  // LLVM's vectoriser does well with plain loops, but not with branches and
  // computed indices.
  bool mustUseRows = RowLoops::hasReductions(op);
  if (mustUseRows || (op.hasIndexSemantics() && RowLoops::fits(op))) {
    for (unsigned lanes : {16, 8, 4, 1}) {
      if (lanes == 1 && !mustUseRows)
        break;
      if (auto kernel = createKernel(
              op, [&](OpBuilder &builder, auto copy, Value begin, Value end) {
                return CpuRows(builder, copy, lanes).build(begin, end);
              }))
        return launch(op, std::move(kernel), CpuRows(host, op, lanes));
    }
  }
  auto kernel = createKernel(
      op, [](OpBuilder &builder, auto copy, Value begin, Value end) {
        KernelLoops(builder, copy).build(begin, end);
        return success();
      });
  launch(op, std::move(kernel), KernelLoops(host, op));
}

namespace {
struct OutlineKernels : seqpar::impl::OutlineKernelsPassBase<OutlineKernels> {
  void runOnOperation() override {
    SmallVector<linalg::LinalgOp> ops;
    getOperation().walk([&](linalg::LinalgOp op) {
      if (op.hasPureBufferSemantics())
        ops.push_back(op);
    });
    Outliner outliner(getOperation());
    for (linalg::LinalgOp op : ops)
      outliner.outline(op);
  }
};
} // namespace
