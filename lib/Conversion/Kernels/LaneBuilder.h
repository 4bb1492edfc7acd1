//===- LaneBuilder.h - Values of neighbouring iterations --------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_KERNELS_LANEBUILDER_H
#define SEQPAR_LIB_CONVERSION_KERNELS_LANEBUILDER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

#include <variant>

namespace seqpar {

/// An index that is `base + offsets[lane]`.
struct Ramp {
  static constexpr int64_t maxFactor = 1 << 20;

  bool isUniform() const { return llvm::all_equal(offsets); }

  /// Null stands for zero.
  mlir::Value base;
  /// A power of two that is known to divide `base`.
  int64_t factor;
  llvm::SmallVector<int64_t, 16> offsets;
};

/// What a scalar is in each of the iterations that run together: one scalar for
/// all or a vector, a ramp, or a scalar for each.
using Lanes = std::variant<mlir::Value, Ramp, llvm::SmallVector<mlir::Value>>;

/// Builds code from first op to last, and no op twice. So a row that is read
/// for a sum, and then for the result, stays in registers.
class LaneBuilder {
public:
  LaneBuilder(mlir::OpBuilder &builder, mlir::Location loc, unsigned numLanes)
      : builder(builder), loc(loc), numLanes(numLanes) {}

  template <typename Op, typename... Arguments>
  mlir::Value make(Arguments &&...arguments) {
    return finish(
               Op::create(builder, loc, std::forward<Arguments>(arguments)...))
        .front();
  }
  /// Takes the op that was built last, and returns its results. If it folds or
  /// is there already, it is erased. No load may follow a store to its place.
  llvm::SmallVector<mlir::Value> finish(mlir::Operation *op);

  mlir::Value getIndex(int64_t value);
  mlir::VectorType getVectorType(mlir::Type element) const {
    return mlir::VectorType::get(numLanes, element);
  }

  /// Returns null unless all lanes are known to be equal.
  mlir::Value getUniform(const Lanes &lanes);
  mlir::Value getLane(const Lanes &lanes, unsigned lane);
  mlir::Value getVector(const Lanes &lanes);

  /// Lane i of the result is lane `order[i]`.
  Lanes permute(const Lanes &lanes, llvm::ArrayRef<unsigned> order);
  /// Returns a vector of the given elements of other vectors.
  mlir::Value pick(llvm::ArrayRef<std::pair<mlir::Value, int64_t>> elements);

  /// Most CPUs would move 16-bit floats one by one, but not their bits.
  mlir::Value toBits(mlir::Value vector);
  mlir::Value fromBits(mlir::Value vector, mlir::Type element);

  mlir::OpBuilder &builder;
  mlir::Location loc;
  const unsigned numLanes;

private:
  mlir::Operation *findOrRemember(mlir::Operation *op);

  llvm::DenseMap<llvm::hash_code, llvm::SmallVector<mlir::Operation *, 1>>
      built;
};

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_KERNELS_LANEBUILDER_H
