//===- Passes.td - Passes on tensor programs ---------------*- tablegen -*-===//

#ifndef SEQPAR_TRANSFORMS_PASSES_TD
#define SEQPAR_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def BindMeshPass : Pass<"seqpar-bind-mesh", "::mlir::ModuleOp"> {
  let summary = "Give each axis of the mesh a size";
  let description = [{
    A module may leave the size of an axis open, as `?`, so that it serves any
    number of ranks. To *bind* the mesh is to fill those sizes in. Give them in
    the mesh's order, as `sizes=2,4`, or by name, as `mesh=ring=2,ulysses=4`.

    - An axis that is `?` and gets no size becomes 1.
    - An axis that has a size must be given that size, or none.
    - A module with `seqpar.alignment` is in *even mode*, and wants equal shards.
      Sizes that cannot give those are refused, and the error lists sizes that
      can.
  }];
  let options = [
    ListOption<"sizes", "sizes", "int64_t", "The sizes of the first axes">,
    ListOption<"mesh", "mesh", "std::string", "The sizes, as AXIS=SIZE">
  ];
  let dependentDialects = ["::seqpar::SeqparDialect"];
}

def ConvertShardPass : Pass<"seqpar-convert-shard", "::mlir::ModuleOp"> {
  let summary = "Turn upstream's `shard` grid, queries and collectives into ours";
  let description = [{
    MLIR's own `shard` dialect also describes ranks and collectives, and calls
    its mesh a *grid*. This pass lets such a program use the other passes.

    The module's grid becomes its mesh. The axes of `@g` are named `g0`, `g1` and
    so on, or `g` if there is only one. A `seqpar.mesh` on the module gives them
    other names.

    | `shard` op | Becomes |
    |---|---|
    | `process_linear_index`, `process_multi_index`, `grid_shape` | `rank` and `size` |
    | `all_gather`, `all_to_all` | The same, with gathered lengths |
    | `all_slice` | `split` |
    | `all_reduce`, `reduce_scatter` | The same, for a sum, an average, a maximum or a minimum |
    | `gather`, `reduce` | `all_gather` and `all_reduce`: all ranks get what the root does |
    | `broadcast`, `scatter`, `shift` | An `all_gather`, of which each rank keeps its part |

    A dynamic dimension that is cut need not divide evenly, and one that is
    joined may differ between the ranks of its group. The ranks must agree on the
    other dimensions, which the plan of `--seqpar-hoist-lengths` checks.

    These are refused:

    - A second grid.
    - A collective on a buffer, as opposed to a tensor.
    - A reduction to a narrower type.
    - Any other op of `shard`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::tensor::TensorDialect", "::seqpar::SeqparDialect"
  ];
}

def RaiseAttentionPass : Pass<"seqpar-raise-attention", "::mlir::ModuleOp"> {
  let summary = "Find attention that is written as products and a softmax";
  let description = [{
    Front ends write attention as `softmax(scale * q k + bias) v` in linalg. That
    stores a score for each query and key, and cannot be split among ranks. This
    pass *raises* it to one `seqpar.attention`.

    It goes by what an element of the result is computed from, so these make no
    difference:

    - The layout, transposes, reshapes and conversions between floats.
    - Named ops or generic ones, and how many steps each holds.
    - Where the scale stands, and whether the softmax divides before or after the
      second product.
    - The softmax's shift by the maximum, and its guards for a query without keys.

    It also makes these changes:

    - If the module has a softmax, its calls are inlined.
    - Key heads that the program repeats for several query heads are passed once.
    - Masks and added terms become a bias, and `--seqpar-recognize-masks` then
      runs.
    - Reshapes around an attention are rewritten so that the rows of the sequence
      stay a dimension of their own.

    An attention that cannot be raised gets a remark with the reason, such as
    another use of its scores.
  }];
  let options = [
    Option<"maxHeadSize", "max-head-size", "int64_t", "0",
           "Leave larger or dynamic heads alone, unless this is 0">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::seqpar::SeqparDialect"
  ];
}

def RecognizeMasksPass : Pass<"seqpar-recognize-masks", "::mlir::ModuleOp"> {
  let summary = "Replace a bias that follows from positions by cheaper masks";
  let description = [{
    A *bias* is a tensor that hides or shifts the score of each query and key, so
    it grows with the square of the sequence. Most biases only say something
    simple, for which `seqpar.attention` has a cheaper option.

    This pass reads how one element of the bias is computed, as conditions that
    are joined by "and". For query i and key j, each becomes:

    | Condition | Becomes |
    |---|---|
    | A bound on i - j | `causal` or a window |
    | One that always holds | Nothing |
    | One that depends on the sample and j alone | The key mask |
    | One that does not depend on j | Zeros in those rows of the result |
    | Any other | A bias, with only the dimensions that it depends on |

    A float bias that selects between 0 and -inf counts as its condition. The ops
    that built the old bias are not erased here, so that the pipeline can still
    check their sizes.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ParallelizePass : Pass<"seqpar-parallelize", "::mlir::ModuleOp"> {
  let summary = "Turn a one-device function into a parallel one";
  let description = [{
    Takes a function that is written for one device, and shares its work among
    the ranks. All ranks still pass the whole arguments and get the whole
    results. In between, the pass adds the splits, gathers and sums that are
    needed.

    `seqpar.sequence = 1` on an argument says that its dimension 1 has the rows
    of a sequence. The pass rewrites each entry with such an argument, or all
    entries if an attention is marked `seqpar.sequence`.

    The name of an axis of the mesh says what is split along it:

    | Axis | Splits |
    |---|---|
    | `ring`, `ulysses` | The rows of the attentions over the sequence, and of the ops around them that treat each row on its own |
    | `batch` | The samples of all attentions, and of the ops around them |
    | `tp` | Heads and the channels between two products, with their weights. The second product then leaves each rank a part of a sum. From that sum to the next product, `tp` splits the rows further |

    The axes come from the module and from the options:

    - A module without a mesh gets `ring` and `ulysses`.
    - If `mesh` names `batch` or `tp` and the module lacks it, `batch` becomes the
      first axis and `tp` the last. A one-device module then gets that axis even
      if nothing is marked.
    - If the module has `batch` or `tp` itself, the axis is only used where all
      arguments are replicated along it, and no op of the entry names it.
    - A size that is given for `batch` or `tp` is bound here, since it decides
      static shapes.

    Under a causal mask, late rows have more work than early ones. So if the ring
    is known to have several members, such rows are split in the `balanced` order
    of `seqpar.parallel_attention`.

    Each of these costs speed, and gets a remark:

    - A gather inside a loop, or between two attentions.
    - An attention that every rank computes whole.
    - An axis that is not used.
  }];
  let options = [
    ListOption<"sizes", "sizes", "int64_t",
               "The sizes that --seqpar-bind-mesh will be given">,
    ListOption<"mesh", "mesh", "std::string", "The same, as AXIS=SIZE">,
    ListOption<"sequence", "sequence", "std::string",
               "Arguments to mark with `seqpar.sequence`, as NAME=DIMENSION">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::seqpar::SeqparDialect"
  ];
}

def SplitParametersPass : Pass<"seqpar-split-parameters", "::mlir::ModuleOp"> {
  let summary = "Internal: load only this rank's piece of a split parameter";
  let description = [{
    Replaces a `seqpar.split` of a parameter, or a slice that depends on the rank,
    with a `seqpar.parameter_piece`. Casts, reshapes, slices and joins around it
    become part of that. A piece that may change between forwards is left alone,
    since the runtime keeps each. It runs after the checks of those ops are in.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ExpandAttentionPass : Pass<"seqpar-expand-attention", "::mlir::ModuleOp"> {
  let summary = "Turn parallel attention into exchanges and local or ring attention";
  let description = [{
    Each rank has some rows of all heads, but attention needs all rows of a head.
    This pass writes out the steps that `seqpar.parallel_attention` stands for:

    1. Gather how many queries and keys each rank has.
    2. Trade rows for heads within the Ulysses group, by `all_to_all`.
    3. Attend. With a `ring` clause, the keys and values pass around the ring
       meanwhile.
    4. Trade the result's heads for rows.

    Each attention gathers its own lengths, and `--seqpar-hoist-lengths` later
    moves those gathers into the plan. The mesh may be unbound. If it is bound, a
    group of one rank gets no exchanges.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
    "::seqpar::SeqparDialect"
  ];
}

def CheckCollectivesPass
    : Pass<"seqpar-check-collectives", "::mlir::ModuleOp"> {
  let summary = "Refuse programs in which the ranks of a group can part ways";
  let description = [{
    A collective waits for all ranks of its group, so a program hangs if one of
    them takes a branch around it. This pass proves that none can, and changes
    nothing. For each collective, these must be the same across its group:

    - The conditions of the branches around it, and the trips of the loops.
    - The lists of lengths that it takes.

    An unbound axis counts as one of any size. The error is at the collective.
    Its notes show the calls that lead there, the branch or loop that can differ,
    and the source of the difference.

    Ops of other dialects are checked too:

    | Op | Is |
    |---|---|
    | One of `shard` | Checked as what `--seqpar-convert-shard` makes of it, or refused as there |
    | A collective of `mpi` | Checked as one of all ranks |
    | A send, a receive or a wait of `mpi` | Refused |
    | One with `CollectiveOpInterface` | Checked as ours are |
    | One with unknown effects, or a call of an unknown function | Warned of, if it may run on some ranks only |
  }];
  let dependentDialects = [
    "::mlir::cf::ControlFlowDialect", "::mlir::tensor::TensorDialect",
    "::seqpar::SeqparDialect"
  ];
}

def HoistLengthsPass : Pass<"seqpar-hoist-lengths", "::mlir::ModuleOp"> {
  let summary = "Replace gathers of lengths with one plan for each forward";
  let description = [{
    An exchange of uneven shards needs every rank's length, and each
    `seqpar.gather_lengths` is a round trip between the ranks. This pass proves
    which of them give the same list within a forward, and replaces them with one
    collective: the *plan*.

    Each entry that communicates then begins with a `seqpar.plan`. It gathers
    every length that follows from the entry's arguments, and compares what the
    ranks must agree on, such as the values of replicated arguments.

    - Callees get the lists that they need as further arguments.
    - A length that depends on data goes to a later plan. Each such plan, and each
      gather that stays, gets a remark with the reason.
    - `--remarks-filter=seqpar-hoist-lengths` also lists what each plan replaced.
    - The mesh may be unbound, and ops of unknown dialects are allowed.
    - An entry that already begins with a plan is left alone.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
    "::seqpar::SeqparDialect"
  ];
}

def PrintLengthsPass : Pass<"seqpar-print-lengths", "::mlir::ModuleOp"> {
  let summary = "Internal: print the symbolic length of each gather";
  let dependentDialects = ["::seqpar::SeqparDialect"];
}

def PrintVariancePass : Pass<"seqpar-print-variance", "::mlir::ModuleOp"> {
  let summary = "Internal: print the axes along which each result can differ";
  let dependentDialects = ["::seqpar::SeqparDialect"];
}

def VerifyCompilablePass
    : Pass<"seqpar-verify-compilable", "::mlir::ModuleOp"> {
  let summary = "Internal: refuse ops and types that cannot be lowered safely";
}

def CheckLimitsPass : Pass<"seqpar-check-limits", "::mlir::ModuleOp"> {
  let summary = "Internal: refuse a module that would grow too large to compile";
}

def InlineCallsPass : Pass<"seqpar-inline-calls", "::mlir::ModuleOp"> {
  let summary = "Internal: inline calls, and fold nothing";
}

def CutAliasChainsPass : Pass<"seqpar-cut-alias-chains", "::mlir::ModuleOp"> {
  let summary = "Internal: copy tensors where bufferizing loops would take too long";
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect"];
}

def ExpandScalarOpsPass : Pass<"seqpar-expand-scalar-ops", "::mlir::ModuleOp"> {
  let summary = "Internal: rewrite scalar ops and views that upstream lowers unsafely";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ExpandToLinalgPass : Pass<"seqpar-expand-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Internal: write dense ops on tensors as linalg.generic";
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
    "::seqpar::SeqparDialect"
  ];
}

def InsertChecksPass : Pass<"seqpar-insert-checks", "::mlir::ModuleOp"> {
  let summary = "Internal: check shapes, indices and divisors at run time";
  let description = [{
    Upstream's `--generate-runtime-verification` aborts the process, cannot put
    sizes in a message, and misses several ops on tensors.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect", "::seqpar::SeqparDialect"
  ];
}

def SimplifyPass : Pass<"seqpar-simplify", "::mlir::ModuleOp"> {
  let summary = "Internal: canonicalize, also where tensors are empty";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def MatchMatmulPass : Pass<"seqpar-match-matmul", "::mlir::ModuleOp"> {
  let summary = "Internal: hand float contractions to the device's library";
  let description = [{
    A product takes in the transposition of its factors, the zeros or the bias
    that it starts from, and the rounding of its result.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
    "::seqpar::SeqparDialect"
  ];
}

def FuseElementwisePass : Pass<"seqpar-fuse-elementwise", "::mlir::ModuleOp"> {
  let summary = "Internal: fuse linalg ops where that repeats little work";
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::tensor::TensorDialect"
  ];
}

def FuseRowsPass : Pass<"seqpar-fuse-rows", "::mlir::ModuleOp"> {
  let summary = "Internal: fuse a row's producers, reductions and consumers";
  let description = [{
    Also across slices, reshapes and joins of channels. The result is one
    `linalg.generic`, with a `seqpar.reduce_row` for each reduction. The run-time
    checks must be in already.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::seqpar::SeqparDialect"
  ];
}

def GroupExchangesPass : Pass<"seqpar-group-exchanges", "::mlir::ModuleOp"> {
  let summary = "Internal: put exchanges that can share a message side by side";
}

def ChooseDestinationsPass
    : Pass<"seqpar-choose-destinations", "::mlir::ModuleOp"> {
  let summary = "Internal: spare bufferization the copies of fills and joins";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ProtectArgumentsPass
    : Pass<"seqpar-protect-arguments", "::mlir::ModuleOp"> {
  let summary = "Internal: keep bufferization from writing entry arguments";
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect"];
}

#endif // SEQPAR_TRANSFORMS_PASSES_TD
