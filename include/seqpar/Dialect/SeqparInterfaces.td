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
  }];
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
