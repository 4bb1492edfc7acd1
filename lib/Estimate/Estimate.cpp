//===- Estimate.cpp - The cost of a module on each mesh -------------------===//
//
// There is no formula for a model. Each way to share the ranks among the axes
// is compiled by the real pipeline, as far as buffers, so the estimate sees the
// exchanges and fusions that a run would have. ProgramWalk.cpp then follows the
// first and the last rank through it, and Meter.cpp prices their ops. The
// slower of the two gives the time, and the fuller the memory.
//
//===----------------------------------------------------------------------===//

#include "Estimate.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "seqpar/Analysis/Communication.h"
#include "seqpar/Pipelines/Pipeline.h"
#include "seqpar/Transforms/Passes.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/thread.h"

#include <atomic>

using namespace mlir;
using namespace seqpar;

using Axes = std::vector<std::pair<std::string, int64_t>>;

std::vector<std::string> MeshEstimate::getItems() const {
  std::vector<std::string> items;
  items.reserve(axes.size());
  for (const auto &[axis, size] : axes)
    items.push_back(axis + "=" + std::to_string(size));
  return items;
}

static DialectRegistry makeRegistry() {
  DialectRegistry registry;
  seqpar::registerAllDialects(registry);
  return registry;
}

static LogicalResult record(Diagnostic &diagnostic, MeshEstimate &estimate) {
  std::string text =
      describeLocation(diagnostic.getLocation()) + ": " + diagnostic.str();
  if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
    estimate.warnings.insert(text);
  if (diagnostic.getSeverity() == DiagnosticSeverity::Error &&
      estimate.error.empty())
    estimate.error = text;
  return success();
}

static OwningOpRef<ModuleOp> parse(llvm::MemoryBufferRef source,
                                   MLIRContext &context) {
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source, false),
                             SMLoc());
  return parseSourceFile<ModuleOp>(sources, &context);
}

CompiledForEstimate::CompiledForEstimate(llvm::MemoryBufferRef source,
                                         MeshEstimate &estimate,
                                         ArrayRef<std::string> sequence)
    : estimate(estimate),
      context(makeRegistry(), MLIRContext::Threading::DISABLED),
      handler(&context, [&](Diagnostic &it) { return record(it, estimate); }),
      module(parse(source, context)) {
  PipelineOptions options;
  options.mesh = estimate.getItems();
  options.sequence = sequence;
  PassManager manager(&context);
  steps::buildLoweringToBuffers(manager, options);
  if (module && failed(manager.run(*module)))
    module = nullptr;
}

void CompiledForEstimate::walk(StringRef name, const ArgumentSizes &sizes,
                               const Hardware &hardware) {
  if (!module)
    return;
  SmallVector<func::FuncOp> entries = getEntries(*module);
  auto *entry = llvm::find_if(entries, [&](func::FuncOp it) {
    return name.empty() ? entries.size() == 1 || it.getName() == "forward"
                        : it.getName() == name;
  });
  if (entry == entries.end()) {
    estimate.error =
        "choose one of the module's entries with --entry: " +
        llvm::join(llvm::map_range(
                       entries, [](func::FuncOp it) { return it.getName(); }),
                   ", ");
    return;
  }
  // The first rank has the largest shares, and the last the most to look back
  // on.
  MeshAttr mesh = MeshAttr::lookup(*module);
  Cost &worst = estimate.cost = {};
  for (int64_t rank :
       std::set<int64_t>{0, llvm::product_of(mesh.getSizes()) - 1}) {
    Meter meter(hardware, mesh);
    if (failed(ProgramWalk(*entry, sizes, rank).run(meter)))
      return;
    Cost cost = meter.finish();
    Cost fullest = cost.memory > worst.memory ? cost : worst;
    worst = cost.getSeconds() > worst.getSeconds() ? cost : worst;
    std::tie(worst.memory, worst.weights, worst.fits) =
        std::tie(fullest.memory, fullest.weights, fullest.fits);
  }
}

/// Gives each axis of size 0 from `first` on a size, in all ways that use up
/// `ranks`.
static void listMeshes(Axes axes, size_t first, int64_t ranks,
                       std::vector<MeshEstimate> &meshes) {
  if (first == axes.size()) {
    if (ranks == 1)
      meshes.emplace_back().axes = axes;
    return;
  }
  int64_t fixed = axes[first].second;
  for (int64_t size = 1; size <= ranks; ++size) {
    if (ranks % size != 0 || (fixed != 0 && fixed != size))
      continue;
    axes[first].second = size;
    listMeshes(axes, first + 1, ranks / size, meshes);
  }
}

static llvm::Expected<std::vector<MeshEstimate>>
listMeshes(const EstimateRequest &request) {
  MLIRContext context(makeRegistry(), MLIRContext::Threading::DISABLED);
  MeshEstimate whole;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &it) { return record(it, whole); });
  OwningOpRef<ModuleOp> module = parse(request.source, context);
  if (!module)
    return llvm::createStringError(whole.error);
  context.loadDialect<SeqparDialect>();
  if (llvm::Error error = markSequences(*module, request.sequence))
    return llvm::createStringError("--sequence " +
                                   llvm::toString(std::move(error)));
  MeshAttr mesh = getSequenceMesh(*module, {"batch=1", "tp=1"});
  auto given = readMeshSizes(mesh, request.pinned);
  if (!given)
    return llvm::createStringError("--mesh " +
                                   llvm::toString(given.takeError()));
  Axes axes;
  for (auto [axis, size, chosen] :
       llvm::zip_equal(mesh.getAxes().getNames(), mesh.getSizes(), *given)) {
    bool isPinned = llvm::any_of(request.pinned, [axis = axis](StringRef item) {
      return item.rsplit('=').first == axis;
    });
    if (chosen < 1)
      return llvm::createStringError("--mesh takes sizes of at least 1");
    axes.emplace_back(axis.str(),
                      size == MeshAttr::unbound && !isPinned ? 0 : chosen);
  }
  std::vector<MeshEstimate> meshes;
  listMeshes(axes, 0, request.ranks, meshes);
  if (meshes.empty())
    return llvm::createStringError(
        "no mesh has " + Twine(request.ranks) + " ranks, since " +
        (axes.empty() ? "the module has no axes"
                      : "the sizes that are fixed do not allow it"));
  return meshes;
}

llvm::Expected<std::vector<MeshEstimate>>
seqpar::estimateMeshes(const EstimateRequest &request,
                       function_ref<void(size_t, size_t)> report) {
  llvm::Expected<std::vector<MeshEstimate>> listed = listMeshes(request);
  if (!listed)
    return listed;
  std::vector<MeshEstimate> &meshes = *listed;
  std::atomic<size_t> next = 0, done = 0;
  auto work = [&] {
    for (size_t i = next++; i < meshes.size(); i = next++) {
      CompiledForEstimate(request.source, meshes[i], request.sequence)
          .walk(request.entry, request.sizes, request.hardware);
      report(++done, meshes.size());
    }
  };
  // The passes recurse, and only the main thread reports a full stack.
  constexpr unsigned stackBytes = 256U << 20;
  constexpr unsigned mostThreads = 16;
  std::vector<llvm::thread> threads(std::min(
      llvm::hardware_concurrency().compute_thread_count(), mostThreads));
  for (llvm::thread &thread : threads)
    thread = llvm::thread(std::optional(stackBytes), work);
  for (llvm::thread &thread : threads)
    thread.join();

  auto getOrder = [](const MeshEstimate &it) {
    return std::tuple(!it.error.empty(), !it.cost.fits, it.cost.getSeconds(),
                      it.axes);
  };
  llvm::sort(meshes, [&](const MeshEstimate &a, const MeshEstimate &b) {
    return getOrder(a) < getOrder(b);
  });
  if (!meshes.front().error.empty())
    return llvm::createStringError(meshes.front().error);
  return listed;
}
