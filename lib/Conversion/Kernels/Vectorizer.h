//===- Vectorizer.h - Scalar ops for several iterations at once -*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_KERNELS_VECTORIZER_H
#define SEQPAR_LIB_CONVERSION_KERNELS_VECTORIZER_H

#include "Accesses.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace seqpar {

/// Builds the ops of a linalg op's body for all lanes. Unlike upstream's
/// vectoriser, it takes any body: what has no vector form runs for each lane in
/// turn. It also keeps branches, and reads at computed indices, whole where the
/// indices allow.
class Vectorizer {
public:
  Vectorizer(LaneBuilder &builder, Accesses &accesses)
      : builder(builder), accesses(accesses) {}

  /// A value that has not been set is from outside the body.
  Lanes get(mlir::Value scalar) const {
    auto found = values.find(scalar);
    return found == values.end() ? Lanes(scalar) : found->second;
  }
  llvm::SmallVector<Lanes> get(mlir::ValueRange scalars) const;
  void set(mlir::Value scalar, Lanes lanes) {
    values[scalar] = std::move(lanes);
  }

  void build(mlir::Operation *op);
  /// Returns what the terminator of `block` takes.
  llvm::SmallVector<Lanes> build(mlir::Block &block);

  /// Whether some op with regions runs for each lane in turn.
  bool splitsRegions() const { return hasSplitRegions; }

private:
  llvm::SmallVector<mlir::Value>
  clone(mlir::Operation *op, llvm::ArrayRef<mlir::Value> inputs, unsigned lane);
  void buildEachLane(mlir::Operation *op, llvm::ArrayRef<mlir::Value> inputs);
  void buildOnVectors(mlir::Operation *op);
  bool buildCommonBranch(mlir::scf::IfOp op);
  bool buildFixedBranches(mlir::scf::IfOp op,
                          llvm::ArrayRef<mlir::Value> inputs);

  LaneBuilder &builder;
  Accesses &accesses;
  llvm::DenseMap<mlir::Value, Lanes> values;
  bool hasSplitRegions = false;
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_KERNELS_VECTORIZER_H
