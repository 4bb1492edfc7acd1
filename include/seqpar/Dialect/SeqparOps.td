//===- SeqparOps.td - The ops that programs are written in -*- tablegen -*-===//

#ifndef SEQPAR_DIALECT_SEQPAROPS_TD
#define SEQPAR_DIALECT_SEQPAROPS_TD

include "seqpar/Dialect/SeqparOpBase.td"

//===----------------------------------------------------------------------===//
// Groups and lengths
//===----------------------------------------------------------------------===//

class Seqpar_GroupQueryOp<string mnemonic>
    : Seqpar_Op<mnemonic, [Pure, Seqpar_GroupOpInterface]> {
  let arguments = (ins Seqpar_AxesAttr:$group);
  let results = (outs Index:$result);
  let assemblyFormat = "`over` $group attr-dict";
}

def Seqpar_RankOp : Seqpar_GroupQueryOp<"rank"> {
  let summary = "This rank's place in a group";
  let description = [{
    ```mlir
    %i = seqpar.rank over <ring, ulysses>
    ```
  }];
}

def Seqpar_SizeOp : Seqpar_GroupQueryOp<"size"> {
  let summary = "The number of ranks in a group";
  let description = [{
    ```mlir
    %n = seqpar.size over <ulysses>
    ```
  }];
}

class Seqpar_MakeLengthsOp<string mnemonic, string operand, list<Trait> traits>
    : Seqpar_Op<mnemonic, traits # [Seqpar_LengthsOverGroup<"result">]> {
  let results = (outs Seqpar_LengthsType:$result);
  let assemblyFormat = "$" # operand # " `over` $group" #
      Seqpar_ImpliedType<"result">.format # "attr-dict";
  let builders = [
    OpBuilder<(ins "::mlir::Value":$value, "AxesAttr":$group), [{
      build($_builder, $_state, LengthsType::get(group), value, group);
    }]>
  ];
}

def Seqpar_SplitLengthsOp : Seqpar_MakeLengthsOp<"split_lengths", "total",
    [Pure, Seqpar_GroupOpInterface]> {
  let summary = "Divides a total among a group, without communication";
  let description = [{
    As in `torch.tensor_split`, the first `total % size` ranks get one more than
    the others: 10 over 4 ranks gives [3, 3, 2, 2].

    ```mlir
    %l = seqpar.split_lengths %total over <ulysses>
    ```

    Rules:

    - The group must agree on `total`. The plan checks that.
    - A negative total gives lengths that no op accepts.
  }];
  let arguments = (ins Index:$total, Seqpar_AxesAttr:$group);
}

def Seqpar_GatherLengthsOp
    : Seqpar_MakeLengthsOp<"gather_lengths", "length", [Seqpar_Collective]> {
  let summary = "Gathers every rank's length";
  let description = [{
    `--seqpar-hoist-lengths` replaces these collectives with a plan.

    ```mlir
    %l = seqpar.gather_lengths %rows over <ulysses>
    ```
  }];
  let arguments = (ins Index:$length, Seqpar_AxesAttr:$group);
}

class Seqpar_ReadLengthsOp<string mnemonic> : Seqpar_Op<mnemonic,
    [Pure, Seqpar_GroupOpInterface, Seqpar_LengthsOverGroup<"lengths">]> {
  let arguments = (ins Seqpar_LengthsType:$lengths, Seqpar_AxesAttr:$group);
  let results = (outs Index:$result);
  let assemblyFormat = "$lengths `over` $group" #
      Seqpar_ImpliedType<"lengths">.format # "attr-dict";
}

def Seqpar_LengthOp : Seqpar_ReadLengthsOp<"length"> {
  let summary = "This rank's entry of a list of lengths";
  let description = [{
    ```mlir
    %n = seqpar.length %l over <ulysses>
    ```
  }];
}

def Seqpar_OffsetOp : Seqpar_ReadLengthsOp<"offset"> {
  let summary = "The sum of the entries before this rank's";
  let description = [{
    This is the global position of this rank's first row.

    ```mlir
    %first = seqpar.offset %l over <ring, ulysses>
    ```
  }];
}

def Seqpar_TotalLengthOp : Seqpar_ReadLengthsOp<"total_length"> {
  let summary = "The sum of a list of lengths";
  let description = [{
    ```mlir
    %n = seqpar.total_length %l over <ulysses>
    ```
  }];
}

def Seqpar_PlanOp
    : Seqpar_Op<"plan", [Seqpar_Collective, AttrSizedOperandSegments]> {
  let summary = "Gathers lengths and checks agreement, in one all-gather";
  let description = [{
    `--seqpar-hoist-lengths` writes this op. It has two kinds of item:

    - Each of `lengths` gives one result, as `gather_lengths` would.
    - Each of `agree` is a value that the ranks of its group must have in common.
      With `if`, only the ranks on which that condition holds are compared.

    If a value differs, the forward fails on all ranks of the plan with one
    message, which quotes the label after `as`. If `even` precedes `as`, the
    values are shares of a whole, and the message also says whether the size of
    the group divides their sum.

    ```mlir
    %rows = seqpar.plan first over <data, ulysses>
        lengths(%n over <ulysses>)
        agree(%batch : index over <ulysses> if %runs as "the batch size")
    ```

    The `first` plan begins a forward. It also compares which entry the ranks
    called. A rank whose inputs are invalid joins it all the same, and so tells
    the others.

    Rules:

    - The groups of all items lie within the plan's group.
    - A `first` plan is over the whole mesh, and is the first collective in the
      entry block of its function.
  }];
  let arguments = (ins
    Variadic<Index>:$lengths,
    Variadic<Seqpar_Number>:$values,
    Variadic<I1>:$conditions,
    UnitAttr:$first,
    Seqpar_AxesAttr:$group,
    TypedArrayAttrBase<Seqpar_AxesAttr, "groups">:$valueGroups,
    StrArrayAttr:$labels,
    DenseBoolArrayAttr:$isConditional,
    DenseBoolArrayAttr:$isEven);
  let results = (outs Variadic<Seqpar_LengthsType>:$lists);
  let assemblyFormat = [{
    (`first` $first^)? `over` $group ``
    custom<PlanLengths>($lengths, type($lists)) ``
    custom<PlanAgreements>($values, type($values), $conditions, $valueGroups,
                           $labels, $isConditional, $isEven)
    attr-dict
  }];
  let builders = [
    OpBuilder<(ins "bool":$first, "AxesAttr":$group,
                   "::llvm::ArrayRef<PlanLength>":$lengths,
                   "::llvm::ArrayRef<PlanAgreement>":$agreements)>
  ];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<PlanLength> getLengthItems();
    ::llvm::SmallVector<PlanAgreement> getAgreementItems();
  }];
}

//===----------------------------------------------------------------------===//
// Exchanges
//===----------------------------------------------------------------------===//

class Seqpar_OneDimExchangeOp<string mnemonic, string partitions,
                              list<Trait> traits>
    : Seqpar_Op<mnemonic, traits # [Seqpar_ExchangeOpInterface,
                                    Seqpar_ReifiesShape,
                                    Seqpar_LengthsOverGroup<"lengths">]> {
  let arguments = (ins Seqpar_Tensor:$input, Seqpar_AxesAttr:$group,
                       Seqpar_Dim:$dim, Seqpar_LengthsType:$lengths);
  let results = (outs Seqpar_Tensor:$result);
  let assemblyFormat = "$input `over` $group `dim` $dim `by` $lengths" #
      Seqpar_ImpliedType<"lengths">.format #
      "attr-dict `:` type($input) `->` type($result)";
  let extraClassDeclaration = partitions;
}

def Seqpar_SplitOp : Seqpar_OneDimExchangeOp<"split", Seqpar_Cuts,
    [NoMemoryEffect]> {
  let summary = "This rank's piece of a tensor, without communication";
  let description = [{
    ```mlir
    %y = seqpar.split %x over <ulysses> dim 1 by %l
        : tensor<2x?xf32> -> tensor<2x?xf32>
    ```

    Rules:

    - The lengths sum to the dimension, or the forward fails.
  }];
}

def Seqpar_AllGatherOp
    : Seqpar_OneDimExchangeOp<"all_gather", Seqpar_Joins, [Seqpar_Collective]> {
  let summary = "Joins the pieces of all ranks, in the group's order";
  let description = [{
    ```mlir
    %y = seqpar.all_gather %x over <ulysses> dim 1 by %l
        : tensor<2x?xf32> -> tensor<2x?xf32>
    ```

    Rules:

    - This rank's length equals the dimension, or the forward fails.
    - The group agrees on the other dimensions.
  }];
}

class Seqpar_TwoDimExchangeOp<string mnemonic, bit isKeyHeads = 0>
    : Seqpar_Op<mnemonic, [
    Seqpar_Collective, Seqpar_ExchangeOpInterface, Seqpar_ReifiesShape,
    Seqpar_LengthsOverGroup<"splitLengths">,
    Seqpar_LengthsOverGroup<"concatLengths">]> {
  let arguments = (ins Seqpar_Tensor:$input, Seqpar_AxesAttr:$group,
                       Seqpar_Dim:$splitDim, Seqpar_LengthsType:$splitLengths,
                       Seqpar_Dim:$concatDim,
                       Seqpar_LengthsType:$concatLengths);
  let results = (outs Seqpar_Tensor:$result);
  let assemblyFormat = "$input `over` $group "
      "`split` $splitDim `by` $splitLengths" #
      Seqpar_ImpliedType<"splitLengths">.format #
      "`concat` $concatDim `by` $concatLengths" #
      Seqpar_ImpliedType<"concatLengths">.format #
      "attr-dict `:` type($input) `->` type($result)";
  let extraClassDeclaration = Seqpar_CutsAndJoins<isKeyHeads>.methods;
}

def Seqpar_AllToAllOp : Seqpar_TwoDimExchangeOp<"all_to_all"> {
  let summary = "Trades one sharded dimension for another";
  let description = [{
    Cuts the `split` dimension by its lengths and sends piece j to rank j. Joins
    what arrives along the `concat` dimension, whose lengths are those of the
    arriving pieces. This one op serves both directions and every layout.

    ```mlir
    %y = seqpar.all_to_all %x over <ulysses> split 2 by %heads concat 1 by %rows
        : tensor<1x?x6x8xf32> -> tensor<1x?x?x8xf32>
    ```

    Rules:

    - The two dimensions differ.
    - The `split` lengths sum to their dimension, and this rank's `concat`
      length equals its dimension, or the forward fails.
    - The group agrees on the other dimensions.
  }];
}

def Seqpar_AllReduceOp : Seqpar_Op<"all_reduce", [
    Seqpar_Collective, Seqpar_ExchangeOpInterface, Seqpar_ReifiesShape,
    AllTypesMatch<["input", "result"]>]> {
  let summary = "Reduces a tensor across a group, element by element";
  let description = [{
    The reduction is `sum`, `max` or `min`, and every rank gets the same bits.

    - Floats of 16 bits are summed in f32, and rounded once.
    - A NaN wins in `max` and `min`.
    - Signless integers count as signed.
    - On `i1`, `sum` and `max` are "or", and `min` is "and".

    ```mlir
    %y = seqpar.all_reduce sum %x over <tp> : tensor<?x8xf32>
    ```

    Rules:

    - The group agrees on the shape.
  }];
  let arguments = (ins Seqpar_Reduction:$reduction, Seqpar_Tensor:$input,
                       Seqpar_AxesAttr:$group);
  let results = (outs Seqpar_Tensor:$result);
  let assemblyFormat =
      "$reduction $input `over` $group attr-dict `:` type($input)";
  let extraClassDeclaration = Seqpar_Partitions<"", "">.methods;
}

def Seqpar_ReduceScatterOp : Seqpar_OneDimExchangeOp<"reduce_scatter",
    Seqpar_Cuts, [Seqpar_Collective]> {
  let summary = "This rank's piece of the sum of a tensor across a group";
  let description = [{
    Gives the bits of `all_reduce sum` and then `split`, and sends half as much.

    ```mlir
    %y = seqpar.reduce_scatter %x over <tp> dim 1 by %l
        : tensor<2x?xf32> -> tensor<2x?xf32>
    ```

    Rules:

    - The lengths sum to the dimension, or the forward fails.
    - The group agrees on the other dimensions.
  }];
}

//===----------------------------------------------------------------------===//
// Attention and parameters
//===----------------------------------------------------------------------===//

// Builds an op whose only masks are `causal`, documents and a key mask. The
// attributes in `more` come last.
class Seqpar_PlainAttentionBuilder<string result, bit takesAttrs, dag more,
                                   string passMore>
    : OpBuilder<!con(
        !dag(ins, [result, "::seqpar::Layout" # !if(takesAttrs, "Attr", "")],
             ["result", "layout"]),
        (ins "::mlir::Value":$query, "::mlir::Value":$key,
             "::mlir::Value":$value, "::mlir::Value":$documents,
             "::mlir::Value":$keyMask),
        !dag(ins, [!if(takesAttrs, "::mlir::UnitAttr", "bool")], ["causal"]),
        (ins "::mlir::FloatAttr":$scale), more), [{
  build($_builder, $_state, result, layout, query, key, value, documents,
        AttentionMasks{keyMask}.list(), causal, scale, /*before=*/nullptr,
        /*after=*/nullptr, /*blockSize=*/nullptr, /*balanced=*/{} }] # passMore #
  ");">;

class Seqpar_PlainAttentionBuilders<dag more = (ins), string passMore = ""> {
  list<OpBuilder> all = !listflatten(
      !foreach(result, ["::mlir::Type", "::mlir::TypeRange"],
               !foreach(takesAttrs, [false, true],
                        Seqpar_PlainAttentionBuilder<result, takesAttrs, more,
                                                     passMore>)));
}

class Seqpar_AttentionOpBase<string mnemonic, list<Trait> traits,
                             dag moreArguments = (ins), string clauses = "">
    : Seqpar_Op<mnemonic, traits # [
        Seqpar_AttentionOpInterface, AttrSizedOperandSegments,
        Seqpar_ReifiesShape,
        AllElementTypesMatch<["query", "key", "value", "result"]>]> {
  let arguments = !con((ins
      Seqpar_Layout:$layout,
      Seqpar_Heads:$query, Seqpar_Heads:$key, Seqpar_Heads:$value,
      Optional<Seqpar_TensorOfRank<[I32], 1>>:$documents,
      Variadic<Seqpar_Tensor>:$masks), Seqpar_AttentionAttrs, moreArguments);
  let results = (outs Seqpar_Heads:$result);
  let assemblyFormat = "$layout $query `,` $key `,` $value " # clauses # [{
    `` custom<AttentionOptions>($documents, type($documents), $masks,
                                type($masks), $causal, $before, $after,
                                $blockSize, $balanced)
    attr-dict `:` type($query) `,` type($key) `,` type($value) `->`
    type($result)
  }];
  let hasVerifier = 1;
  let useCustomPropertiesEncoding = 1;
  let extraClassDefinition = Seqpar_AttentionEncoding;
  string accessors = [{
    AttentionMasks getNamedMasks() {
      return AttentionMasks::read(getMasks(), getBlockSizeAttr() != nullptr);
    }
    ::mlir::TypedValue<::mlir::RankedTensorType> getKeyMask() {
      return ::llvm::cast_if_present<
          ::mlir::TypedValue<::mlir::RankedTensorType>>(getNamedMasks().keyMask);
    }
    bool hasWindow() { return getBeforeAttr() || getAfterAttr(); }
    ::mlir::MutableOperandRange getKeyMaskMutable() {
      return getMasksMutable().slice(0, getKeyMask() ? 1 : 0);
    }
  }];
  let extraClassDeclaration = accessors;
}

def Seqpar_AttentionOp : Seqpar_AttentionOpBase<"attention",
    [NoMemoryEffect, ConditionallySpeculatable]> {
  let summary = "Fused attention on this rank's operands";
  let description = [{
    Computes `softmax(scale * query * key^T) * value` for each sample and head,
    accumulating in f32. The layout orders batch (b), rows (s), heads (h) and
    head size (d) in all operands: `bshd`, `sbhd` or `bhsd`. `scale` defaults to
    1 / sqrt(head size).

    A query sees the keys that all of the masks allow, and gives zeros if there
    are none. A key that it does not see has no effect, even if it holds a NaN.

    | Mask | Query i sees key j if |
    |---|---|
    | `causal` | j <= i |
    | `documents(%d : tensor<?xi32>)` | `%d[n] <= i, j < %d[n + 1]` for some n |
    | `key_mask(%m : tensor<?x?xi1>)` | `%m[sample, j]` |
    | `window(before, after)` | i - before <= j <= i + after. `inf` is no bound |
    | `bias(%b : tensor<?x?x?x?xi1>)` | `%b[sample, head, i, j]` |
    | `bias(%b : tensor<?x?x?x?xf32>)` | That element is not -inf. It is added to the scaled score |
    | `block_mask(%m : tensor<?x?x?x?xi1>, n)` | `%m[sample, head, i / n, j / n]` |

    ```mlir
    %o = seqpar.attention bshd %q, %k, %v causal {scale = 0.1 : f32}
        : tensor<1x?x6x8xf32>, tensor<1x?x2x8xf32>, tensor<1x?x2x8xf32>
        -> tensor<1x?x6x8xf32>
    ```

    Rules:

    - All have one batch size, and query and key have one head size.
    - Key and value have the same rows and heads. Queries may have other rows.
    - Key heads divide query heads. Query head h reads key and value head
      `h / (query heads / key heads)`.
    - The result has the query's shape, with the value's head size.
    - With `documents`, there are as many keys as queries, and the offsets run
      from 0 to that number without decreasing, or the forward fails.
    - The key mask is [batch, keys].
    - The bias is [batch or 1, heads or 1, queries or 1, keys], of i1, f32, bf16
      or f16.
    - The block mask is [batch or 1, heads or 1, query blocks, key blocks]. The
      block size is a multiple of 64, and the last block may be short.
  }];
  let builders = Seqpar_PlainAttentionBuilders<>.all;
  let extraClassDeclaration = accessors # [{
    ::mlir::Speculation::Speculatability getSpeculatability() {
      return getDocuments() || getNamedMasks().hasTables()
                 ? ::mlir::Speculation::NotSpeculatable
                 : ::mlir::Speculation::Speculatable;
    }
  }];
}

def Seqpar_ParallelAttentionOp : Seqpar_AttentionOpBase<"parallel_attention",
    [Seqpar_Collective],
    (ins OptionalAttr<Seqpar_AxesAttr>:$ulysses,
         OptionalAttr<Seqpar_AxesAttr>:$ring),
    "(`ulysses` $ulysses^)? (`ring` $ring^)?"> {
  let summary = "This rank's rows of attention over the rows of all ranks";
  let description = [{
    Each rank passes its own rows. The result is this rank's rows of a
    `seqpar.attention` on all of them, joined in the order of the group
    `<ring, ulysses>`. Masks count positions in that whole sequence.

    The two clauses say how the rows meet, and either may be left out:

    - The ranks of the `ulysses` group trade rows for heads, so that each has all
      of the group's rows for some heads.
    - Along the `ring`, the queries stay, and keys and values are passed around.
      Each Ulysses group is one *member* of the ring.

    With the option `balanced`, the rows stand in an order that evens out the
    work of a causal ring. Let n be half the rows of the shortest member, rounded
    down. Each member's first n rows are the next from the front of the sequence,
    and its others are the next from the back, in rising order. Of 8 rows, two
    members so hold 0, 1, 6, 7 and 2, 3, 4, 5.

    ```mlir
    %o = seqpar.parallel_attention bshd %q, %k, %v ulysses <u> ring <r> causal
        : tensor<1x?x6x8xf32>, tensor<1x?x2x8xf32>, tensor<1x?x2x8xf32>
        -> tensor<1x?x6x8xf32>
    ```

    Rules:

    - The two clauses share no axis.
    - The group agrees on all dimensions but the rows. The plan checks that.
    - The group passes the same `documents`, bias and block mask, which are
      whole. The key mask is for this rank's keys.
    - In even mode, the size of the group divides the alignment, the Ulysses
      size divides the query heads, and all shards are equal.
  }];
  let builders = Seqpar_PlainAttentionBuilders<
      (ins "::seqpar::AxesAttr":$ulysses, "::seqpar::AxesAttr":$ring),
      ", ulysses, ring">.all;
  let extraClassDeclaration = accessors # [{
    /// The group of a clause that is left out is this rank alone.
    AxesAttr getUlyssesGroup();
    AxesAttr getRingGroup();
    /// The axes of the ring, and then those of Ulysses.
    AxesAttr getGroup();
  }];
}

class Seqpar_ParameterOpBase<string mnemonic, Type resultType>
    : Seqpar_Op<mnemonic, [NoMemoryEffect]> {
  let arguments = (ins StrAttr:$key, Optional<Index>:$index);
  let results = (outs resultType:$result);
  let assemblyFormat =
      "$key (`` `[` $index^ `]`)? attr-dict `:` type($result)";
}

def Seqpar_ParameterOp : Seqpar_ParameterOpBase<"parameter", Seqpar_Tensor> {
  let summary = "A named tensor of the checkpoint, read in place";
  let description = [{
    The checkpoint is the set of weights that a forward is run with. An index
    takes the place of `{}` in the name, so that a loop can run over blocks.

    ```mlir
    %w = seqpar.parameter "blocks.{}.weight"[%i] : tensor<24x8xf32>
    ```

    Rules:

    - The name has one `{}` if there is an index, and otherwise none.
    - The checkpoint has such a tensor of this type, or the forward fails.
    - If the program only uses a `split` of it, then a rank reads and keeps only
      its piece.
  }];
  let hasVerifier = 1;
}

#endif // SEQPAR_DIALECT_SEQPAROPS_TD
