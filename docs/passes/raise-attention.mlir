// RUN: --seqpar-raise-attention --canonicalize
!rows = tensor<1x2x5x8xf32>
!scores = tensor<1x2x5x5xf32>
#rows = affine_map<(b, h, i, j, d) -> (b, h, i, d)>
#keys = affine_map<(b, h, i, j, d) -> (b, h, j, d)>
#scores = affine_map<(b, h, i, j, d) -> (b, h, i, j)>

func.func @forward(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %zeros = arith.constant dense<0.0> : !scores
  %products = linalg.contract indexing_maps = [#rows, #keys, #scores]
      ins(%q, %k : !rows, !rows) outs(%zeros : !scores) -> !scores
  %scale = arith.constant dense<0.25> : !scores
  %scaled = arith.mulf %products, %scale : !scores
  %weights = linalg.softmax dimension(3) ins(%scaled : !scores) outs(%zeros : !scores) -> !scores
  %start = arith.constant dense<0.0> : !rows
  %y = linalg.contract indexing_maps = [#scores, #keys, #rows]
      ins(%weights, %v : !scores, !rows) outs(%start : !rows) -> !rows
  return %y : !rows
}
// The pass has found the scale, and the layout: batch, heads, rows, head size. No tensor
// of scores is left.
