//===- Accesses.h - Loads and stores of neighbours --------------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_KERNELS_ACCESSES_H
#define SEQPAR_LIB_CONVERSION_KERNELS_ACCESSES_H

#include "LaneBuilder.h"
#include "llvm/ADT/MapVector.h"

namespace seqpar {

/// The most that a GPU thread moves at once.
constexpr int64_t gpuAccessBytes = 16;

/// The elements that a kernel moves together in some of its buffers. The
/// address and the dynamic offset and strides must be multiples of that.
using Alignments = llvm::MapVector<mlir::Value, int64_t>;

/// Builds the accesses of all lanes to a buffer, as few chunks of it if they
/// lie close together, and otherwise one by one.
class Accesses {
public:
  /// With `areAligned`, chunks are those that a GPU can move.
  Accesses(LaneBuilder &builder, bool areAligned)
      : builder(builder), areAligned(areAligned) {}

  Lanes load(mlir::Value buffer, llvm::ArrayRef<Lanes> indices);
  void store(const Lanes &value, mlir::Value buffer,
             llvm::ArrayRef<Lanes> indices);

  bool splitsLoads() const { return hasSplitLoads; }
  bool splitsStores() const { return hasSplitStores; }
  const Alignments &getAlignments() const { return alignments; }

private:
  /// Lane i is at `start + offsets[i]` of `flat`. Chunks begin at multiples of
  /// their size from `start`.
  struct Chunks {
    mlir::Value flat;
    mlir::Value start;
    llvm::SmallVector<int64_t, 16> offsets;
    int64_t size;
    llvm::Align alignment;
    bool areConsecutive;
  };

  std::optional<Chunks> findChunks(mlir::Value buffer,
                                   llvm::ArrayRef<Lanes> indices);
  mlir::Value getChunkStart(const Chunks &chunks, int64_t offset);
  llvm::SmallVector<mlir::Value> getLane(llvm::ArrayRef<Lanes> indices,
                                         unsigned lane);
  bool areUniform(llvm::ArrayRef<Lanes> indices);

  LaneBuilder &builder;
  bool areAligned;
  bool hasSplitLoads = false;
  bool hasSplitStores = false;
  Alignments alignments;
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_KERNELS_ACCESSES_H
