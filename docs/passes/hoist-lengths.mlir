// RUN: --seqpar-hoist-lengths --canonicalize --cse
!rows = tensor<?xf32>

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  func.func @forward(%x: !rows, %layers: index {seqpar.name = "layers", seqpar.replicated}) -> !rows {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %y = scf.for %i = %c0 to %layers step %c1 iter_args(%h = %x) -> !rows {
      %n = tensor.dim %h, %c0 : !rows
      %lengths = seqpar.gather_lengths %n over <u>
      %all = seqpar.all_gather %h over <u> dim 0 by %lengths : !rows -> !rows
      %own = seqpar.split %all over <u> dim 0 by %lengths : !rows -> !rows
      scf.yield %own : !rows
    }
    return %y : !rows
  }
}
// No trip changes the length, so the gather on each has become one plan before the loop.
// The plan also checks that all ranks were passed the same `layers`.
