// RUN: --seqpar-recognize-masks --canonicalize
!rows = tensor<1x?x4x8xf32>
!mask = tensor<1x1x?x?xi1>

func.func @forward(%x: !rows) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : !mask
  %mask = linalg.generic {
      indexing_maps = [affine_map<(b, h, i, j) -> (b, h, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%empty : !mask) {
  ^bb0(%unused: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %visible = arith.cmpi sle, %j, %i : index
    linalg.yield %visible : i1
  } -> !mask
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : !mask) : !rows, !rows, !rows -> !rows
  return %y : !rows
}
// `j <= i` has become `causal`, and `--canonicalize` has erased the mask.
