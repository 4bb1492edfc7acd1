// RUN: --seqpar-parallelize --canonicalize --cse
!rows = tensor<1x?x4x8xf32>

func.func @forward(%x: !rows {seqpar.sequence = 1}) -> !rows {
  %h = math.tanh %x : !rows
  %y = seqpar.attention bshd %h, %h, %h : !rows, !rows, !rows -> !rows
  return %y : !rows
}
// Each rank takes its rows before the `tanh`, which treats each row on its own. The
// attention is over the rows of all ranks, and its result is gathered.
