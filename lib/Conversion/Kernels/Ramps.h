//===- Ramps.h - Arithmetic on the indices of neighbours --------*- C++ -*-===//

#ifndef SEQPAR_LIB_CONVERSION_KERNELS_RAMPS_H
#define SEQPAR_LIB_CONVERSION_KERNELS_RAMPS_H

#include "LaneBuilder.h"

namespace seqpar {

/// Each of these gives nothing if it cannot keep the offsets constant.
std::optional<Ramp> getRamp(LaneBuilder &builder, const Lanes &index);
std::optional<Ramp> add(LaneBuilder &builder, const Ramp &a, const Ramp &b);
std::optional<Ramp> multiply(LaneBuilder &builder, const Ramp &ramp,
                             int64_t constant);
/// For the binary op of `arith` that has this name.
std::optional<Ramp> computeOnRamps(LaneBuilder &builder, llvm::StringRef name,
                                   const Lanes &a, const Lanes &b);
/// For any op that computes with indices.
std::optional<Lanes> computeOnRamps(LaneBuilder &builder, mlir::Operation *op,
                                    llvm::ArrayRef<Lanes> operands);

template <typename Op>
Lanes computeIndex(LaneBuilder &builder, const Lanes &a, const Lanes &b) {
  if (std::optional<Ramp> ramp =
          computeOnRamps(builder, Op::getOperationName(), a, b))
    return *ramp;
  llvm::SmallVector<mlir::Value> each;
  for (unsigned lane = 0; lane < builder.numLanes; ++lane) {
    mlir::Value ofA = builder.getLane(a, lane), ofB = builder.getLane(b, lane);
    each.push_back(builder.make<Op>(ofA, ofB));
  }
  return each;
}

} // namespace seqpar

#endif // SEQPAR_LIB_CONVERSION_KERNELS_RAMPS_H
