//===- SeqparInterfaces.td - What several ops share ---------*- tablegen -*-===//

#ifndef SEQPAR_DIALECT_SEQPARINTERFACES_TD
#define SEQPAR_DIALECT_SEQPARINTERFACES_TD

include "mlir/IR/OpBase.td"

def Seqpar_GroupOpInterface : OpInterface<"GroupOpInterface"> {
  let cppNamespace = "::seqpar";
  let description = [{
    An op over a group of ranks. The axes of the group are axes of the mesh.
  }];
  let methods = [
    InterfaceMethod<"Returns the group.", "::seqpar::AxesAttr", "getGroup">
  ];
  let verify = [{
    return ::seqpar::verifyGroup($_op, ::mlir::cast<ConcreteOp>($_op).getGroup());
  }];
}

def Seqpar_CollectiveOpInterface
    : OpInterface<"CollectiveOpInterface", [Seqpar_GroupOpInterface]> {
  let cppNamespace = "::seqpar";
  let description = [{
    An op that all ranks of its group run together, in the same order. It writes
    the communication resource, so that no generic pass moves, merges or drops
    it.

    An op of another dialect may have this interface, and must then have
    `GroupOpInterface` too. Its control flow is checked, and the plan compares
    the dimensions of its operands within its group.
  }];
  let methods = [
    InterfaceMethod<[{
      Returns the dimensions of an operand that may differ within the group.
    }], "::llvm::SmallVector<uint64_t>", "getUnevenDims",
    (ins "unsigned":$operand), "", "return {};">,
    InterfaceMethod<[{
      Returns whether the group gets equal results, which follow from its
      operands alone.
    }], "bool", "hasReplicatedResults", (ins), "", "return false;">
  ];
}

def Seqpar_RowwiseOpInterface : OpInterface<"RowwiseOpInterface"> {
  let cppNamespace = "::seqpar";
  let description = [{
    For ops of other dialects, whose results follow from their operands alone.
    Along a row-wise dimension, row i of each result follows from row i of each
    operand that has the dimension, and not from i itself.

    Sharding gives such an op fewer rows, and changes its types to match. So it
    must take any number of rows, dynamic or zero, and have no attribute or
    operand that says how many there are.
  }];
  let methods = [
    InterfaceMethod<"Returns its row-wise dimensions.",
                    "::llvm::SmallVector<::seqpar::RowwiseDim>", "getRowwiseDims">
  ];
}

def Seqpar_LengthsOpInterface : OpInterface<"LengthsOpInterface"> {
  let cppNamespace = "::seqpar";
  let description = [{
    For ops of other dialects that change lengths, so that what follows them can
    be sharded and planned. Upstream's `ReifyRankedShapedTypeOpInterface` does as
    well.
  }];
  let methods = [
    InterfaceMethod<[{
      Returns the sizes of a result that is a ranked tensor, or null. The map's
      inputs are, in the order of the operands, each dimension of a ranked tensor
      and each `index` or `i64`. A size that divides counts as unknown.
    }], "::mlir::AffineMap", "getResultSizes", (ins "unsigned":$result)>
  ];
}

def Seqpar_ExchangeOpInterface
    : OpInterface<"ExchangeOpInterface", [Seqpar_GroupOpInterface]> {
  let cppNamespace = "::seqpar";
  let description = [{
    An op that may cut one dimension of its input among its group, and may join
    the group's pieces along another. All other sizes stay, and if the op is a
    collective, the group must agree on them.
  }];
  defvar partition = "::std::optional<::seqpar::Partition>";
  let methods = [
    InterfaceMethod<"Returns the dimension that it cuts.", partition, "getCut">,
    InterfaceMethod<"Returns the dimension that it joins.", partition,
                    "getJoined">
  ];
  let extraSharedClassDeclaration = [{
    ::mlir::Value getExchanged() { return $_op->getOperand(0); }
  }];
  let verify = [{ return ::seqpar::verifyExchangeOp($_op); }];
}

def Seqpar_AttentionOpInterface : OpInterface<"AttentionOpInterface"> {
  let cppNamespace = "::seqpar";
  let description = [{
    An attention on tensors, with the constraints that `seqpar.attention` lists.
  }];
  defvar tensor = "::mlir::TypedValue<::mlir::RankedTensorType>";
  let methods = [
    InterfaceMethod<"", "::seqpar::Layout", "getLayout">,
    InterfaceMethod<"", tensor, "getQuery">,
    InterfaceMethod<"", tensor, "getKey">,
    InterfaceMethod<"", tensor, "getValue">,
    InterfaceMethod<"Returns null if there are none.", tensor, "getDocuments">,
    InterfaceMethod<"Returns null if there is none.", tensor, "getKeyMask">,
    InterfaceMethod<"Returns null for the default.", "::mlir::FloatAttr",
                    "getScaleAttr">,
    InterfaceMethod<"", "bool", "getCausal">,
    InterfaceMethod<"", "::seqpar::AttentionMasks", "getNamedMasks", (ins), "",
                    "return {$_op.getKeyMask()};">,
    InterfaceMethod<"Returns whether the window has any bound.", "bool",
                    "hasWindow", (ins), "", "return false;">
  ];
  let extraSharedClassDeclaration = [{
    /// Whether any mask needs the global position of a query or a key.
    bool dependsOnPositions() {
      return dependsOnOrder() || $_op.getNamedMasks().bias;
    }
    /// The same but for the bias, which can be put in any order of the rows.
    bool dependsOnOrder() {
      return $_op.getCausal() || $_op.getDocuments() || $_op.hasWindow() ||
             $_op.getNamedMasks().blockMask;
    }
  }];
}

#endif // SEQPAR_DIALECT_SEQPARINTERFACES_TD
