//===- EstimateOptions.h - What an estimate needs to know -------*- C++ -*-===//

#ifndef SEQPAR_TOOLS_COMMON_ESTIMATEOPTIONS_H
#define SEQPAR_TOOLS_COMMON_ESTIMATEOPTIONS_H

#include "Estimate/Estimate.h"
#include "llvm/Support/CommandLine.h"

namespace seqpar {

struct SequenceOption : llvm::cl::list<std::string> {
  explicit SequenceOption(llvm::cl::OptionCategory &category);
};

/// The options that seqpar-estimate and `--mesh auto` have in common.
struct EstimateOptions {
  explicit EstimateOptions(llvm::cl::OptionCategory &category);

  bool isAnyGiven() const;

  /// Without --hardware, it takes a description that is usual for `device`.
  llvm::Expected<Hardware> loadHardware(llvm::StringRef device) const;

  /// Prints the warnings, as those of `tool`.
  llvm::Expected<std::vector<MeshEstimate>>
  estimate(llvm::StringRef tool, llvm::MemoryBufferRef source,
           const Hardware &machine, llvm::ArrayRef<std::string> pinned,
           llvm::ArrayRef<std::string> sequence) const;

  llvm::cl::opt<int64_t> ranks;
  llvm::cl::opt<std::string> hardware, input, entry;
  llvm::cl::list<std::string> sizes;
};

} // namespace seqpar

#endif // SEQPAR_TOOLS_COMMON_ESTIMATEOPTIONS_H
