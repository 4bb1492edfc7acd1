// RUN: --seqpar-expand-attention --cse --canonicalize
!rows = tensor<1x?x4x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  func.func @forward(%x: !rows) -> !rows {
    %y = seqpar.parallel_attention bshd %x, %x, %x ulysses <u> : !rows, !rows, !rows -> !rows
    return %y : !rows
  }
}
// Query, key and value are each cut along dimension 2, their heads, and joined along
// dimension 1, their rows. The last exchange does the reverse. The two gathers are
// for the queries and for the keys.
