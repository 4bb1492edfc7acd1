//===- SeqparOps.h - The ops of the dialect ---------------------*- C++ -*-===//

#ifndef SEQPAR_DIALECT_SEQPAROPS_H
#define SEQPAR_DIALECT_SEQPAROPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "seqpar/Dialect/SeqparDialect.h"

namespace seqpar {

/// What collectives write.
struct CommunicationResource
    : mlir::SideEffects::Resource::Base<CommunicationResource> {
  llvm::StringRef getName() final { return "Communication"; }
};

/// A length that a plan gathers.
struct PlanLength {
  mlir::Value length;
  AxesAttr group;
};

/// A value that a plan compares, unless there is a condition and it is false.
struct PlanAgreement {
  mlir::Value value;
  AxesAttr group;
  mlir::Value condition;
  mlir::StringAttr label;
  /// Whether the values are shares, which even mode wants equal.
  bool isEven = false;
};

/// A dimension, and the length along it of each rank's piece.
struct Partition {
  uint64_t dim;
  mlir::Value lengths;
  /// Whether the lengths are of query heads, while the dimension has key heads.
  bool isKeyHeads = false;
};

/// Dimensions that an op runs along together, with no row depending on another.
struct RowwiseDim {
  static constexpr int none = -1;

  /// For each operand and result, its dimension. An operand with `none` is
  /// needed whole.
  llvm::SmallVector<int> operands;
  llvm::SmallVector<int> results;
};

llvm::LogicalResult verifyExchangeOp(mlir::Operation *op);

/// Where an attention layout puts each dimension.
struct AttentionDims {
  explicit AttentionDims(Layout layout)
      : batch(layout == Layout::SBHD ? 1 : 0),
        heads(layout == Layout::BHSD ? 1 : 2), rows(3 - batch - heads) {}

  unsigned batch;
  unsigned heads;
  unsigned rows;
  unsigned channels = 3;
};

/// The operands `masks` of an attention, in their order. Any may be null.
struct AttentionMasks {
  /// The key mask is the one of rank 2.
  static AttentionMasks read(mlir::ValueRange masks, bool hasBlockMask);
  llvm::SmallVector<mlir::Value, 3> list() const;

  bool hasTables() const { return bias || blockMask; }

  mlir::Value keyMask = nullptr;
  mlir::Value bias = nullptr;
  mlir::Value blockMask = nullptr;
};

} // namespace seqpar

#include "seqpar/Dialect/SeqparInterfaces.h.inc"

#define GET_OP_CLASSES
#include "seqpar/Dialect/SeqparOps.h.inc"

#endif // SEQPAR_DIALECT_SEQPAROPS_H
