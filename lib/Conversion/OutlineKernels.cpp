//===- OutlineKernels.cpp - Turn linalg ops into threaded CPU kernels -----===//

#include "Captures.h"
#include "KernelLoops.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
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
  OwningOpRef<func::FuncOp> createKernel(linalg::LinalgOp op,
                                         ArrayRef<Value> captures,
                                         ArrayRef<Value> constants);
  func::FuncOp addKernel(OwningOpRef<func::FuncOp> kernel);

  SymbolTable symbols;
  DominanceInfo dominance;
  llvm::StringMap<func::FuncOp> kernelsByText;
};
} // namespace

OwningOpRef<func::FuncOp> Outliner::createKernel(linalg::LinalgOp op,
                                                 ArrayRef<Value> captures,
                                                 ArrayRef<Value> constants) {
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
  KernelLoops(builder, copy).build(body->getArgument(0), body->getArgument(1));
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

void Outliner::outline(linalg::LinalgOp op) {
  auto [captures, constants] = Captures(op);
  func::FuncOp kernel = addKernel(createKernel(op, captures, constants));

  OpBuilder builder(op);
  KernelLoops loops(builder, op);
  Value count = loops.buildCount();
  LaunchOp::create(builder, op.getLoc(), kernel.getName(), count,
                   loops.buildCost(), captures);
  op.erase();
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
