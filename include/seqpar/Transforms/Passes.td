//===- Passes.td - Passes on tensor programs ---------------*- tablegen -*-===//

#ifndef SEQPAR_TRANSFORMS_PASSES_TD
#define SEQPAR_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def BindMeshPass : Pass<"seqpar-bind-mesh", "::mlir::ModuleOp"> {
  let summary = "Give each axis of the mesh a size";
  let description = [{
    The sizes go to the axes in the mesh's order. An axis that is `?` and gets
    none becomes 1. An axis that has a size must be given that size, or none.
    `mesh=ring=2,ulysses=4` gives the sizes by name instead.

    In even mode, degrees that cannot give equal shards are refused, with
    degrees that would.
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
    The module's grid becomes its mesh. The axes of `@g` are named `g0`, `g1` and
    so on, or `g` if there is only one.

    | `shard` op | Becomes |
    |---|---|
    | `process_linear_index`, `process_multi_index`, `grid_shape` | `rank` and `size` |
    | `all_gather`, `all_to_all` | The same, with gathered lengths |
    | `all_slice` | `split` |
    | `all_reduce`, `reduce_scatter` | The same, for a sum, an average, a maximum or a minimum |
    | `gather`, `reduce` | `all_gather` and `all_reduce`: all ranks get what the root does |
    | `broadcast`, `scatter`, `shift` | An `all_gather`, of which each rank keeps its part |

    A dynamic dimension need not divide evenly, and one that is joined may differ
    within its group. The plan compares the others. A `seqpar.mesh` on the module
    gives the axes other names.

    A second grid, a collective on a buffer, a reduction to a narrower type and any
    other op of `shard` are refused.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::tensor::TensorDialect", "::seqpar::SeqparDialect"
  ];
}

def RaiseAttentionPass : Pass<"seqpar-raise-attention", "::mlir::ModuleOp"> {
  let summary = "Find attention that is written as products and a softmax";
  let description = [{
    Replaces `softmax(scale * q k + bias) v` in linalg by a `seqpar.attention`.
    It goes by what an element of the result is computed from, so these make no
    difference:

    - The layout, transposes, reshapes and conversions between floats.
    - Named ops or generic ones, and how many steps each holds.
    - Where the scale stands, and whether the softmax divides before or after the
      second product.
    - The softmax's shift by the maximum, and its guards for a query without keys.

    Key heads that are repeated become grouped heads. Masks and added terms become
    a bias, and `--seqpar-recognize-masks` then runs.

    An attention that stays gets a remark with the reason, such as another use of
    its scores. If the module has a softmax, its calls are inlined. Reshapes around
    an attention are rewritten so that the rows stay a dimension of their own.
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
    Reads how each element of the bias of a `seqpar.attention` is computed, as a
    conjunction. For query i and key j, its terms become:

    | Term | Becomes |
    |---|---|
    | A bound on i - j | `causal` or a window |
    | One that always holds | Nothing |
    | One of the sample and j alone | The key mask |
    | One that does not depend on j | Zeros in those rows of the result |
    | Any other | A bias, with only the dimensions that it depends on |

    A float bias that selects between 0 and -inf counts as its condition. The ops
    that built the bias stay until their sizes have been checked.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ParallelizePass : Pass<"seqpar-parallelize", "::mlir::ModuleOp"> {
  let summary = "Turn a one-device function into a parallel one";
  let description = [{
    Rewrites each entry that has an argument marked `seqpar.sequence`, or all of
    them if an attention is marked so. Along each axis of the mesh, a tensor is
    then whole, split, or a partial sum. Arguments and results stay whole.

    | Axis | Splits |
    |---|---|
    | `ring`, `ulysses` | The rows of the attentions over the sequence, and of the ops around them that treat each row on its own |
    | `batch` | The samples of all attentions, and of the ops around them |
    | `tp` | Heads and the channels between two products, with their weights. From a partial sum to the next product, it splits the rows further |

    A module without a mesh gets `ring` and `ulysses`. If `mesh` names `batch` or
    `tp` and the module lacks it, it becomes the first or the last axis. A
    one-device module then gets that axis even if nothing is marked. Where the
    module has one of these two itself, it is only used if all arguments are
    replicated along it, and no op of the entry names it. A size that is given for
    it is bound here, since it decides static shapes.

    A gather inside a loop, or between two attentions, gets a remark. So does an
    attention that stays whole, and an axis that is not used.

    If the ring is known to have several members, the rows of a causal attention
    are split in the `balanced` order.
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
    The lengths are gathered at each attention, for `--seqpar-hoist-lengths` to
    move into the plan. The mesh may be unbound; if it is bound, a group of one
    rank gets no exchanges.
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
    The control flow around each collective, and the lengths that it takes, must
    be the same across its group. An unbound axis may have any size.

    The error is at the collective. Its notes show the calls that lead there,
    the branch or loop that can differ, and the source of the difference.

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
    Begins each entry that communicates with a `seqpar.plan`. The plan gathers
    every length that follows from the entry's arguments, and checks what the
    ranks must agree on. Callees get the lengths as further arguments.

    A length that depends on data goes to a later plan. Each such plan, and each
    gather that stays, gets a remark with the reason. The remark category
    `seqpar-hoist-lengths` also lists what each plan replaced.

    The mesh may be unbound, and ops of unknown dialects are allowed. An entry
    that already begins with a plan is left alone.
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
