//===- SeqparOpBase.td - Pieces of op definitions ----------*- tablegen -*-===//

#ifndef SEQPAR_DIALECT_SEQPAROPBASE_TD
#define SEQPAR_DIALECT_SEQPAROPBASE_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "seqpar/Dialect/SeqparDialect.td"
include "seqpar/Dialect/SeqparInterfaces.td"

class Seqpar_Op<string mnemonic, list<Trait> traits = []>
    : Op<Seqpar_Dialect, mnemonic, traits>;

def Seqpar_Communication : Resource<"::seqpar::CommunicationResource">;

def Seqpar_Collective : TraitList<[
  Seqpar_CollectiveOpInterface,
  MemoryEffects<[MemWrite<Seqpar_Communication>]>
]>;

def Seqpar_ReifiesShape : DeclareOpInterfaceMethods<
    ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>;

class Seqpar_LengthsOverGroup<string name> : PredOpTrait<
    "`" # name # "` has a length for each rank of the group",
    CPred<"$" # name # ".getType() == ::seqpar::LengthsType::get("
          "::llvm::cast<::seqpar::GroupOpInterface>($_op).getGroup())">>;

// The type of a list of lengths is not written, since the group implies it.
class Seqpar_ImpliedType<string name> {
  string format = " `` custom<LengthsType>(ref($group), type($" # name # ")) ";
}

// Implements `ExchangeOpInterface`. Each argument is C++ for a `Partition`, or
// empty.
class Seqpar_Partitions<string cut, string joined> {
  defvar type = "::std::optional<Partition> ";
  string methods =
      type # "getCut() { return " #
      !if(!empty(cut), "{}", "Partition{" # cut # "}") # "; }\n" #
      type # "getJoined() { return " #
      !if(!empty(joined), "{}", "Partition{" # joined # "}") # "; }\n";
}
defvar Seqpar_Cuts = Seqpar_Partitions<"getDim(), getLengths()", "">.methods;
defvar Seqpar_Joins = Seqpar_Partitions<"", "getDim(), getLengths()">.methods;
class Seqpar_CutsAndJoins<bit isKeyHeads> : Seqpar_Partitions<
    "getSplitDim(), getSplitLengths(), " # !if(isKeyHeads, "true", "false"),
    "getConcatDim(), getConcatLengths()">;

def Seqpar_Dim : ConfinedAttr<I64Attr, [IntNonNegative]>;
def Seqpar_Number : AnyTypeOf<[AnyInteger, Index, AnyFloat]>;
def Seqpar_Tensor : RankedTensorOf<[Seqpar_Number]>;
def Seqpar_Buffer : MemRefOf<[Seqpar_Number]>;
class Seqpar_TensorOfRank<list<Type> types, int rank>
    : RankedTensorOf<types, [HasAnyRankOfPred<[rank]>], rank # "D tensor">;
def Seqpar_Heads : Seqpar_TensorOfRank<[F32, BF16, F16], 4>;

// The attention ops, on tensors and on buffers, have these.
defvar Seqpar_AttentionAttrs = (ins
    UnitAttr:$causal, OptionalAttr<F32Attr>:$scale,
    OptionalAttr<Seqpar_Dim>:$before, OptionalAttr<Seqpar_Dim>:$after,
    OptionalAttr<I64Attr>:$blockSize, UnitAttr:$balanced);
defvar Seqpar_AttentionEncoding = [{
  ::llvm::LogicalResult
  $cppClass::readProperties(::mlir::DialectBytecodeReader &reader,
                            ::mlir::OperationState &state) {
    return readAttention(reader, state.getOrAddProperties<Properties>());
  }
  void $cppClass::writeProperties(::mlir::DialectBytecodeWriter &writer) {
    writeAttention(writer, getContext(), getProperties());
  }
}];

#endif // SEQPAR_DIALECT_SEQPAROPBASE_TD
