//===- Pipeline.h - From a tensor program to the LLVM dialect ---*- C++ -*-===//

#ifndef SEQPAR_PIPELINES_PIPELINE_H
#define SEQPAR_PIPELINES_PIPELINE_H

#include "mlir/Pass/PassOptions.h"
#include "seqpar/Conversion/Passes.h"

namespace mlir {
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace seqpar {

struct PipelineOptions : mlir::PassPipelineOptions<PipelineOptions> {
  Option<Device> device{*this, "device",
                        llvm::cl::desc("Where the program runs"),
                        llvm::cl::init(Device::CPU), getDeviceNames()};
  ListOption<int64_t> sizes{*this, "sizes",
                            llvm::cl::desc("As for --seqpar-bind-mesh")};
  ListOption<std::string> mesh{*this, "mesh",
                               llvm::cl::desc("The same, as AXIS=SIZE")};
  ListOption<std::string> sequence{
      *this, "sequence", llvm::cl::desc("As for --seqpar-parallelize")};
  Option<bool> hoist{*this, "hoist",
                     llvm::cl::desc("Replace gathers of lengths with plans"),
                     llvm::cl::init(true)};
  Option<bool> pack{
      *this, "pack",
      llvm::cl::desc("After hoisting, give neighbouring exchanges one message"),
      llvm::cl::init(true)};
};

/// Adds all of the lowering to a pass manager on modules.
void buildPipeline(mlir::OpPassManager &manager,
                   const PipelineOptions &options);

namespace steps {
/// Adds the passes up to those that make kernels. Not stable.
void buildLoweringToBuffers(mlir::OpPassManager &manager,
                            const PipelineOptions &options);
} // namespace steps

/// Registers our dialect and its external interfaces.
void registerDialect(mlir::DialectRegistry &registry);

/// Also registers upstream's dialects and extensions, which the pipeline needs.
void registerAllDialects(mlir::DialectRegistry &registry);

/// Makes the passes and `--seqpar-pipeline` known by name. Further calls do
/// nothing.
void registerPasses();

} // namespace seqpar

#endif // SEQPAR_PIPELINES_PIPELINE_H
