// Causal grouped-query attention with rotary positions, on TP x ring x Ulysses.
// Rows are split over <ring, ulysses>, and heads over <tp>. The axes may stand in any order.

!rows = tensor<?x?x32xf32>         // [batch, rows, hidden]
!heads = tensor<?x?x?x8xf32>       // [batch, rows, heads, head size]
!pairs = tensor<?x?x?x2x4xf32>     // the two halves of each head
!weight = tensor<?x8x32xf32>       // [heads, head size, hidden]

#bsc = affine_map<(b, s, h, d, c) -> (b, s, c)>
#hdc = affine_map<(b, s, h, d, c) -> (h, d, c)>
#bshd = affine_map<(b, s, h, d, c) -> (b, s, h, d)>
#same = affine_map<(b, s, h, p, f) -> (b, s, h, p, f)>
#other_half = affine_map<(b, s, h, p, f) -> (b, s, h, 1 - p, f)>
#frequency = affine_map<(b, s, h, p, f) -> (f)>

module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?, tp = ?>} {
  // This rank's key heads of a weight.
  func.func private @split_key_heads(%w: tensor<4x8x32xf32>) -> !weight {
    %c4 = arith.constant 4 : index
    %shares = seqpar.split_lengths %c4 over <tp>
    %mine = seqpar.split %w over <tp> dim 0 by %shares : tensor<4x8x32xf32> -> !weight
    return %mine : !weight
  }

  // Query heads stay with their key head, so that any TP size works.
  func.func private @split_query_heads(%w: tensor<12x8x32xf32>) -> !weight {
    %c4 = arith.constant 4 : index
    %shares = seqpar.split_lengths %c4 over <tp>
    %groups = tensor.expand_shape %w [[0, 1], [2], [3]] output_shape [4, 3, 8, 32]
        : tensor<12x8x32xf32> into tensor<4x3x8x32xf32>
    %mine = seqpar.split %groups over <tp> dim 0 by %shares : tensor<4x3x8x32xf32> -> tensor<?x3x8x32xf32>
    %flat = tensor.collapse_shape %mine [[0, 1], [2], [3]] : tensor<?x3x8x32xf32> into !weight
    return %flat : !weight
  }

  func.func private @project(%x: !rows, %w: !weight) -> !heads {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %batch = tensor.dim %x, %c0 : !rows
    %rows = tensor.dim %x, %c1 : !rows
    %heads = tensor.dim %w, %c0 : !weight
    %zeros = tensor.splat %zero[%batch, %rows, %heads] : !heads
    %y = linalg.contract indexing_maps = [#bsc, #hdc, #bshd]
        ins(%x, %w : !rows, !weight) outs(%zeros : !heads) -> !heads
    return %y : !heads
  }

  // Each rank rotates its own rows, of which the first has the global position %first.
  func.func private @rotate(%x: !heads, %first: index) -> !heads {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %batch = tensor.dim %x, %c0 : !heads
    %rows = tensor.dim %x, %c1 : !heads
    %heads = tensor.dim %x, %c2 : !heads
    %frequencies = arith.constant dense<[1.0, 0.1, 0.01, 0.001]> : tensor<4xf32>
    %pairs = tensor.expand_shape %x [[0], [1], [2], [3, 4]] output_shape [%batch, %rows, %heads, 2, 4]
        : !heads into !pairs
    %empty = tensor.empty(%batch, %rows, %heads) : !pairs
    %rotated = linalg.generic {indexing_maps = [#same, #other_half, #frequency, #same],
                               iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}
        ins(%pairs, %pairs, %frequencies : !pairs, !pairs, tensor<4xf32>) outs(%empty : !pairs) {
    ^bb0(%own: f32, %other: f32, %frequency: f32, %unused: f32):
      %row = linalg.index 1 : index
      %half = linalg.index 3 : index
      %position = arith.addi %first, %row : index
      %integer = arith.index_cast %position : index to i64
      %real = arith.sitofp %integer : i64 to f32
      %angle = arith.mulf %real, %frequency : f32
      %cos = math.cos %angle : f32
      %sin = math.sin %angle : f32
      %negated = arith.negf %other : f32
      %is_first = arith.cmpi eq, %half, %c0 : index
      %turned = arith.select %is_first, %negated, %other : f32
      %kept = arith.mulf %own, %cos : f32
      %moved = arith.mulf %turned, %sin : f32
      %sum = arith.addf %kept, %moved : f32
      linalg.yield %sum : f32
    } -> !pairs
    %y = tensor.collapse_shape %rotated [[0], [1], [2], [3, 4]] : !pairs into !heads
    return %y : !heads
  }

  func.func private @block(%x: !rows, %first: index) -> !rows {
    %all_q = seqpar.parameter "to_q" : tensor<12x8x32xf32>
    %all_k = seqpar.parameter "to_k" : tensor<4x8x32xf32>
    %all_v = seqpar.parameter "to_v" : tensor<4x8x32xf32>
    %all_out = seqpar.parameter "to_out" : tensor<12x8x32xf32>
    %to_q = call @split_query_heads(%all_q) : (tensor<12x8x32xf32>) -> !weight
    %to_k = call @split_key_heads(%all_k) : (tensor<4x8x32xf32>) -> !weight
    %to_v = call @split_key_heads(%all_v) : (tensor<4x8x32xf32>) -> !weight
    %to_out = call @split_query_heads(%all_out) : (tensor<12x8x32xf32>) -> !weight

    %plain_q = call @project(%x, %to_q) : (!rows, !weight) -> !heads
    %plain_k = call @project(%x, %to_k) : (!rows, !weight) -> !heads
    %v = call @project(%x, %to_v) : (!rows, !weight) -> !heads
    %q = call @rotate(%plain_q, %first) : (!heads, index) -> !heads
    %k = call @rotate(%plain_k, %first) : (!heads, index) -> !heads
    %o = seqpar.parallel_attention bshd %q, %k, %v ulysses <ulysses> ring <ring> causal
        : !heads, !heads, !heads -> !heads

    // Each rank along <tp> has the part of the projection that its heads give.
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %batch = tensor.dim %x, %c0 : !rows
    %rows = tensor.dim %x, %c1 : !rows
    %zeros = tensor.splat %zero[%batch, %rows] : !rows
    %part = linalg.contract indexing_maps = [#bshd, #hdc, #bsc]
        ins(%o, %to_out : !heads, !weight) outs(%zeros : !rows) -> !rows
    %mixed = seqpar.all_reduce sum %part over <tp> : !rows
    %y = arith.addf %x, %mixed : !rows
    return %y : !rows
  }

  func.func @forward(%x: !rows {seqpar.name = "x", seqpar.replicated}) -> (!rows {seqpar.name = "y"}) {
    %c1 = arith.constant 1 : index
    %total = tensor.dim %x, %c1 : !rows
    %rows = seqpar.split_lengths %total over <ring, ulysses>
    %first = seqpar.offset %rows over <ring, ulysses>
    %mine = seqpar.split %x over <ring, ulysses> dim 1 by %rows : !rows -> !rows
    %next = call @block(%mine, %first) : (!rows, index) -> !rows
    %y = seqpar.all_gather %next over <ring, ulysses> dim 1 by %rows : !rows -> !rows
    return %y : !rows
  }
}
