//===- SeqparDialect.td - The dialect, its attributes and type -*- tablegen -*-//

#ifndef SEQPAR_DIALECT_SEQPARDIALECT_TD
#define SEQPAR_DIALECT_SEQPARDIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Seqpar_Dialect : Dialect {
  let name = "seqpar";
  let cppNamespace = "::seqpar";
  let summary = "Attention, communication and parameters of sharded programs";
  let description = [{
    Several processes run one program, each on its own rows of a sequence. This
    dialect holds what such a program needs beyond MLIR's own dialects.

    | Term | Meaning |
    |---|---|
    | Rank | One of those processes |
    | Mesh | All ranks, arranged along named axes |
    | Group | The ranks that differ only along some axes. Ops name it as `over <ring, ulysses>` |
    | Shard | The rows that one rank holds. Shards may be uneven, and zero is a valid length everywhere |
    | List of lengths | One length for each rank of a group, such as those of their shards |
    | Collective | An op that all ranks of its group must run together |
    | Entry | A public function |
    | Forward | One call of an entry from outside the module |
    | Plan | The collective that begins a forward. It gathers its lengths, and compares what the ranks must agree on |

    A program says the rest with attributes:

    | Attribute | On | Meaning |
    |---|---|---|
    | `seqpar.mesh = #seqpar.mesh<...>` | The module | The ranks |
    | `seqpar.alignment = 64` | The module | Even mode: the caller pads rows to a multiple of 64, and wants equal shards |
    | `seqpar.name = "x"` | An argument or result | Its name in files and errors. The default is `arg0`, `result0` and so on |
    | `seqpar.replicated` | An argument | All ranks pass the same value |
    | `seqpar.replicated = #seqpar.axes<...>` | An argument | The ranks of each such group do |
    | `seqpar.sequence = 1` | An argument | Its dimension 1 is a sequence, for `--seqpar-parallelize` to shard |
    | `seqpar.sequence` | A `seqpar.attention`, or a product that is raised to one | Its queries are such a sequence, and so are keys of their length |
    | `seqpar.no_hoist` | `gather_lengths`, a call or a function | Its gathers, and those of its callees for these calls, stay in place |
  }];

  let dependentDialects = ["::mlir::tensor::TensorDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;

  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral alignmentAttrName =
        "seqpar.alignment";
    /// Internal: fields for the manifest that the passes cannot know.
    static constexpr ::llvm::StringLiteral buildAttrName = "seqpar.build";
    static constexpr ::llvm::StringLiteral meshAttrName = "seqpar.mesh";
    static constexpr ::llvm::StringLiteral nameAttrName = "seqpar.name";
    static constexpr ::llvm::StringLiteral noHoistAttrName = "seqpar.no_hoist";
    static constexpr ::llvm::StringLiteral replicatedAttrName =
        "seqpar.replicated";
    static constexpr ::llvm::StringLiteral sequenceAttrName = "seqpar.sequence";

  private:
    void registerAttributesAndTypes();

  public:
  }];
}

def Seqpar_AxesAttr : AttrDef<Seqpar_Dialect, "Axes"> {
  let mnemonic = "axes";
  let summary = "A group of ranks";
  let description = [{
    `#seqpar.axes<ring, ulysses>` stands for the ranks that differ only along
    these axes of the mesh, ordered with the last named axis varying fastest.
    Ops write it as `<ring, ulysses>`.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$names);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Whether every axis of `other` is one of these.
    bool includes(AxesAttr other) const;
  }];
}

def Seqpar_MeshAttr : AttrDef<Seqpar_Dialect, "Mesh"> {
  let mnemonic = "mesh";
  let summary = "The ranks, arranged along named axes";
  let description = [{
    `#seqpar.mesh<ring = ?, ulysses = ?, tp = 1>` has three axes.

    - A `?` gets its size when the module is compiled, and is 1 unless one is
      given.
    - The last axis varies fastest in the rank number.
    - A mesh has at most 15 axes and 65,536 ranks.
  }];
  let parameters = (ins "AxesAttr":$axes, ArrayRefParameter<"int64_t">:$sizes);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The size of an axis that is written `?`.
    static constexpr int64_t unbound = std::numeric_limits<int64_t>::min();
    /// The runtime's ABI has a hexadecimal digit for each axis.
    static constexpr size_t maxAxes = 15;
    static constexpr int64_t maxRanks = 1 << 16;

    /// Returns the mesh of the nearest module, from `op` outwards, that has
    /// one, or else a mesh without axes, which is one rank.
    static MeshAttr lookup(::mlir::Operation *op);

    /// Returns the position of the axis `name`, or the number of axes.
    size_t getPosition(::llvm::StringRef name) const;

    /// Returns the number of ranks in `group`, if all of its axes are bound.
    std::optional<int64_t> getGroupSize(AxesAttr group) const;
  }];
}

def Seqpar_LengthsType : TypeDef<Seqpar_Dialect, "Lengths"> {
  let mnemonic = "lengths";
  let summary = "list of lengths";
  let description = [{
    `!seqpar.lengths<ulysses>` is an immutable list with one length for each
    rank of the group. It cannot outlive its forward.
  }];
  let parameters = (ins Seqpar_AxesAttr:$group);
  let assemblyFormat = "`` $group";
  let builders = [
    TypeBuilderWithInferredContext<(ins "AxesAttr":$group), [{
      return $_get(group.getContext(), group);
    }]>
  ];
}

def Seqpar_Reduction : I32EnumAttr<"Reduction", "reduction", [
    I32EnumAttrCase<"Sum", 0, "sum">,
    I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Min", 2, "min">]> {
  let cppNamespace = "::seqpar";
}

def Seqpar_Layout : I32EnumAttr<"Layout", "attention layout", [
    I32EnumAttrCase<"BSHD", 0, "bshd">,
    I32EnumAttrCase<"SBHD", 1, "sbhd">,
    I32EnumAttrCase<"BHSD", 2, "bhsd">]> {
  let cppNamespace = "::seqpar";
}

#endif // SEQPAR_DIALECT_SEQPARDIALECT_TD
