//===- AttentionEngines.cpp - Choosing cuDNN or our kernels ---------------===//
//
// The host chooses by shapes alone, since it must not wait for the contents of
// a mask. So cuDNN may be given rows that it gets wrong: it knows a key mask
// only as a length, it lets a hidden NaN through, and it does not say what a
// row that sees no key gets. A kernel of ours therefore follows it wherever
// there is a mask or a ring. It merges the rows that are right into the result,
// and marks the others, which our attention kernels then compute. Their blocks
// end at once if they find no mark.
//
//===----------------------------------------------------------------------===//

#include "cuda/CudaDevice.h"

using namespace seqpar::runtime;
using namespace seqpar::runtime::cuda;

Result<std::string> CudaDevice::attendWithCudnn(CudnnEngine &engine,
                                                const Attention &attention) {
  if (Status attached = engine.attach(compute, architecture); attached.failed())
    return attached.message();
  CudnnProblem problem = getCudnnProblem(attention);
  Result<CudnnGraph> graph = engine.getGraph(problem);
  if (graph.failed())
    return graph.status().message();

  Scratch scratch(memory);
  SEQPAR_LET(workspace,
             scratch.allocate(DType::U8, {graph->getWorkspaceBytes()}));
  const CudnnKind &kind = problem.kind;
  const Shape &sizes = attention.output.sizes;
  CudnnResult result{attention.output};
  if (kind.hasLogSumExp) {
    SEQPAR_LET(output, scratch.allocate(attention.query.dtype, sizes));
    SEQPAR_LET(logSumExp,
               scratch.allocate(DType::F32, {sizes.begin(), sizes.end() - 1}));
    result = {output, reinterpret_cast<float *>(logSumExp.data)};
  }
  result.mayHaveEmptyRows = mayHaveEmptyRows(kind);
  if (kind.hasLengths) {
    SEQPAR_LET(lengths, measureKeyMask(scratch, attention));
    result.lengths = lengths;
  }
  SEQPAR_TRY(
      graph->run(engine.getHandle(),
                 {attention.query.data, attention.key.data,
                  attention.value.data, result.output.data,
                  kind.biasBroadcast ? getOwnBias(attention).data : nullptr,
                  result.lengths.ofQueries, result.lengths.ofKeys,
                  result.logSumExp, workspace.data, attention.scale}));
  if (kind.hasLeftBound || kind.hasRightBound || kind.hasLengths ||
      kind.hasLogSumExp)
    SEQPAR_TRY(completeCudnn(attention, result));
  ++attentionCounts.cudnn;
  return std::string();
}

Result<std::string> CudaDevice::tryCudnn(const Attention &attention) {
  if (const char *obstacle = findCudnnObstacle(attention))
    return std::string(obstacle);
  CudnnKind kind = getCudnnProblem(attention).kind;
  auto known = cudnnVerdicts.find(kind);
  if (known == cudnnVerdicts.end()) {
    if (!checker) {
      SEQPAR_LET(opened, open({.localRank = ordinal}));
      checker = std::move(opened);
    }
    Status verdict =
        checker->compareEngines(cudnn, kind).within("cuDNN failed its check");
    bool isNews = std::ranges::none_of(cudnnVerdicts, [&](const auto &it) {
      return it.second.message() == verdict.message();
    });
    if (verdict.failed() && isNews && options.warn &&
        options.engine != AttentionEngine::Cudnn)
      options.warn(verdict.message() + "; using our own attention kernel");
    known = cudnnVerdicts.emplace(kind, verdict).first;
  }
  if (known->second.failed())
    return known->second.message();
  return attendWithCudnn(cudnn, attention);
}

Status CudaDevice::attend(const Attention &attention,
                          const std::function<void()> &) {
  if (options.engine == AttentionEngine::Automatic ||
      options.engine == AttentionEngine::Cudnn) {
    SEQPAR_LET(refusal, tryCudnn(attention));
    if (refusal.empty())
      return success();
    if (options.engine == AttentionEngine::Cudnn)
      return failure("cuDNN was asked for, but cannot take this attention: ",
                     refusal);
  }
  return attendWithOwnKernels(attention);
}

Status CudaDevice::setAttentionEngine(AttentionEngine engine) {
  if (engine == AttentionEngine::Hopper && !hopper) {
    if (architecture != 90)
      return failure("the attention engine 'hopper' needs a GPU of sm_90, such "
                     "as an H100 or H200, and this one is sm_",
                     architecture);
    SEQPAR_LET(selection, selectGpu(ordinal));
    SEQPAR_LET(loaded, HopperEngine::load(ordinal, compute));
    hopper = std::move(loaded);
  }
  options.engine = engine;
  return success();
}

Result<AttentionCounts> CudaDevice::takeAttentionCounts() {
  AttentionCounts counts = std::exchange(attentionCounts, {});
  if (Memory flag = std::exchange(wasCudnnCorrected, {})) {
    SEQPAR_LET(copy, download({flag.get(), 1}));
    counts.wasCudnnCorrected = *copy != std::byte{0};
  }
  return counts;
}
