//===- SeqparInterfaces.td - What ops over a group share ---*- tablegen -*-===//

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

#endif // SEQPAR_DIALECT_SEQPARINTERFACES_TD
