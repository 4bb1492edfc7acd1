// The forward of diffusers' MiniMaxH3Transformer3DModel, at the size of
// tiny/config.json, with Ulysses sequence parallelism on uneven shards.
//
// Text, video and audio rows are packed into one sequence. Each rank takes some
// of its rows through the blocks. The program communicates as diffusers does:
// every exchange first gathers the row counts that it needs, which makes 18
// gathers. --seqpar-hoist-lengths turns them into one plan.

!rows = tensor<?x?x?xf32>          // [batch, rows, channels]
!matrix = tensor<?x?xf32>          // [outputs, inputs]
!vector = tensor<?xf32>
!indices = tensor<?xi64>           // [rows]
!heads = tensor<?x?x2x16xf32>      // [batch, our rows, all heads, head size]
!our_heads = tensor<?x?x?x16xf32>  // [batch, all rows, our heads, head size]
!pairs = tensor<?x?x2x6xf32>       // The first or the second of each rotated pair
!angles = tensor<?x6xf32>          // [rows, 3 axes x 2 frequencies]
!table = tensor<?x?x?x24xf32>      // [timesteps, modalities, kinds, channels]

!norm = tensor<24xf32>
!head_norm = tensor<16xf32>
!to_heads = tensor<32x24xf32>
!from_heads = tensor<24x32xf32>
!ff_in = tensor<64x24xf32>
!ff_out = tensor<24x32xf32>

// Loops over batch, rows and channels, and over heads too.
#each = affine_map<(b, r, c) -> (b, r, c)>
#per_row = affine_map<(b, r, c) -> (b, r)>
#per_position = affine_map<(b, r, c) -> (r)>
#per_channel = affine_map<(b, r, c) -> (c)>
#each4 = affine_map<(b, r, h, c) -> (b, r, h, c)>
#per_angle = affine_map<(b, r, h, c) -> (r, c)>

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {

  //===--------------------------------------------------------------------===//
  // Layers
  //===--------------------------------------------------------------------===//

  func.func private @shape(%x: !rows) -> (index, index, index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %batch = tensor.dim %x, %c0 : !rows
    %rows = tensor.dim %x, %c1 : !rows
    %channels = tensor.dim %x, %c2 : !rows
    return %batch, %rows, %channels : index, index, index
  }

  func.func private @zeros(%batch: index, %rows: index, %channels: index) -> !rows {
    %zero = arith.constant 0.0 : f32
    %empty = tensor.empty(%batch, %rows, %channels) : !rows
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : !rows) -> !rows
    return %zeros : !rows
  }

  // x * weight^T
  func.func private @linear(%x: !rows, %weight: !matrix) -> !rows {
    %c0 = arith.constant 0 : index
    %batch, %rows, %inputs = call @shape(%x) : (!rows) -> (index, index, index)
    %outputs = tensor.dim %weight, %c0 : !matrix
    %zeros = call @zeros(%batch, %rows, %outputs) : (index, index, index) -> !rows
    %y = linalg.contract
        indexing_maps = [affine_map<(b, r, o, i) -> (b, r, i)>,
                         affine_map<(b, r, o, i) -> (o, i)>,
                         affine_map<(b, r, o, i) -> (b, r, o)>]
        ins(%x, %weight : !rows, !matrix) outs(%zeros : !rows) -> !rows
    return %y : !rows
  }

  // x * weight^T + bias
  func.func private @affine(%x: !rows, %weight: !matrix, %bias: !vector) -> !rows {
    %product = call @linear(%x, %weight) : (!rows, !matrix) -> !rows
    %biases = linalg.broadcast ins(%bias : !vector) outs(%product : !rows) dimensions = [0, 1]
    %y = arith.addf %product, %biases : !rows
    return %y : !rows
  }

  // x / (1 + exp(-x))
  func.func private @silu(%x: !rows) -> !rows {
    %one = arith.constant 1.0 : f32
    %y = linalg.generic {indexing_maps = [#each, #each],
                         iterator_types = ["parallel", "parallel", "parallel"]}
        ins(%x : !rows) outs(%x : !rows) {
    ^bb0(%element: f32, %unused: f32):
      %negated = arith.negf %element : f32
      %decay = math.exp %negated : f32
      %denominator = arith.addf %one, %decay : f32
      %activated = arith.divf %element, %denominator : f32
      linalg.yield %activated : f32
    } -> !rows
    return %y : !rows
  }

  // Normalises each row to a root mean square of 1, and scales each channel.
  func.func private @rms_norm(%x: !rows, %weight: !vector) -> !rows {
    %zero = arith.constant 0.0 : f32
    %epsilon = arith.constant 1.0e-5 : f32
    %batch, %rows, %channels = call @shape(%x) : (!rows) -> (index, index, index)
    %integer = arith.index_cast %channels : index to i64
    %count = arith.sitofp %integer : i64 to f32

    %empty = tensor.empty(%batch, %rows) : tensor<?x?xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
    %squares = arith.mulf %x, %x : !rows
    %sums = linalg.reduce { arith.addf } ins(%squares : !rows) outs(%zeros : tensor<?x?xf32>) dimensions = [2]

    %y = linalg.generic {indexing_maps = [#each, #per_row, #per_channel, #each],
                         iterator_types = ["parallel", "parallel", "parallel"]}
        ins(%x, %sums, %weight : !rows, tensor<?x?xf32>, !vector) outs(%x : !rows) {
    ^bb0(%element: f32, %sum: f32, %scale: f32, %unused: f32):
      %mean = arith.divf %sum, %count : f32
      %padded = arith.addf %mean, %epsilon : f32
      %factor = math.rsqrt %padded : f32
      %normal = arith.mulf %element, %factor : f32
      %scaled = arith.mulf %normal, %scale : f32
      linalg.yield %scaled : f32
    } -> !rows
    return %y : !rows
  }

  func.func private @norm(%x: !rows, %weight: !norm) -> !rows {
    %w = tensor.cast %weight : !norm to !vector
    %y = call @rms_norm(%x, %w) : (!rows, !vector) -> !rows
    return %y : !rows
  }

  // SwiGLU: the first projection gives 32 values, and then their 32 gates.
  func.func private @feed_forward(%x: !rows, %weight_in: !ff_in, %weight_out: !ff_out) -> !rows {
    %c32 = arith.constant 32 : index
    %w_in = tensor.cast %weight_in : !ff_in to !matrix
    %w_out = tensor.cast %weight_out : !ff_out to !matrix
    %batch, %rows, %channels = call @shape(%x) : (!rows) -> (index, index, index)
    %both = call @linear(%x, %w_in) : (!rows, !matrix) -> !rows
    %values = tensor.extract_slice %both[0, 0, 0] [%batch, %rows, %c32] [1, 1, 1] : !rows to !rows
    %gates = tensor.extract_slice %both[0, 0, 32] [%batch, %rows, %c32] [1, 1, 1] : !rows to !rows
    %open = call @silu(%gates) : (!rows) -> !rows
    %gated = arith.mulf %values, %open : !rows
    %y = call @linear(%gated, %w_out) : (!rows, !matrix) -> !rows
    return %y : !rows
  }

  //===--------------------------------------------------------------------===//
  // Attention
  //===--------------------------------------------------------------------===//

  func.func private @project_to_heads(%x: !rows, %weight: !to_heads) -> !heads {
    %w = tensor.cast %weight : !to_heads to !matrix
    %batch, %rows, %channels = call @shape(%x) : (!rows) -> (index, index, index)
    %projected = call @linear(%x, %w) : (!rows, !matrix) -> !rows
    %flat = tensor.cast %projected : !rows to tensor<?x?x32xf32>
    %y = tensor.expand_shape %flat [[0], [1], [2, 3]] output_shape [%batch, %rows, 2, 16]
        : tensor<?x?x32xf32> into !heads
    return %y : !heads
  }

  func.func private @project_from_heads(%x: !heads, %weight: !from_heads) -> !rows {
    %w = tensor.cast %weight : !from_heads to !matrix
    %flat = tensor.collapse_shape %x [[0], [1], [2, 3]] : !heads into tensor<?x?x32xf32>
    %rows = tensor.cast %flat : tensor<?x?x32xf32> to !rows
    %y = call @linear(%rows, %w) : (!rows, !matrix) -> !rows
    return %y : !rows
  }

  // A query or a key: a projection, and then a norm of each head on its own.
  func.func private @project_and_norm(%x: !rows, %weight: !to_heads, %norm: !head_norm) -> !heads {
    %w = tensor.cast %norm : !head_norm to !vector
    %batch, %rows, %channels = call @shape(%x) : (!rows) -> (index, index, index)
    %heads = call @project_to_heads(%x, %weight) : (!rows, !to_heads) -> !heads
    %listed = tensor.collapse_shape %heads [[0], [1, 2], [3]] : !heads into tensor<?x?x16xf32>
    %as_rows = tensor.cast %listed : tensor<?x?x16xf32> to !rows
    %normal_rows = call @rms_norm(%as_rows, %w) : (!rows, !vector) -> !rows
    %normal = tensor.cast %normal_rows : !rows to tensor<?x?x16xf32>
    %y = tensor.expand_shape %normal [[0], [1, 2], [3]] output_shape [%batch, %rows, 2, 16]
        : tensor<?x?x16xf32> into !heads
    return %y : !heads
  }

  // Each of the three coordinates of a row, times each of two frequencies.
  func.func private @rotary_angles(%positions: tensor<?x3xf32>) -> (!angles, !angles) {
    %c0 = arith.constant 0 : index
    %frequencies = arith.constant dense<[1.0, 0.01]> : tensor<2xf32>
    %rows = tensor.dim %positions, %c0 : tensor<?x3xf32>
    %empty = tensor.empty(%rows) : tensor<?x3x2xf32>
    %coordinates = linalg.broadcast ins(%positions : tensor<?x3xf32>) outs(%empty : tensor<?x3x2xf32>) dimensions = [2]
    %rates = linalg.broadcast ins(%frequencies : tensor<2xf32>) outs(%empty : tensor<?x3x2xf32>) dimensions = [0, 1]
    %by_axis = arith.mulf %coordinates, %rates : tensor<?x3x2xf32>
    %angles = tensor.collapse_shape %by_axis [[0], [1, 2]] : tensor<?x3x2xf32> into !angles
    %cos = math.cos %angles : !angles
    %sin = math.sin %angles : !angles
    return %cos, %sin : !angles, !angles
  }

  // Channels i and 6 + i of each head turn by angle i. The last 4 stay.
  func.func private @rotate(%x: !heads, %cos: !angles, %sin: !angles) -> !heads {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %batch = tensor.dim %x, %c0 : !heads
    %rows = tensor.dim %x, %c1 : !heads
    %first = tensor.extract_slice %x[0, 0, 0, 0] [%batch, %rows, 2, 6] [1, 1, 1, 1] : !heads to !pairs
    %second = tensor.extract_slice %x[0, 0, 0, 6] [%batch, %rows, 2, 6] [1, 1, 1, 1] : !heads to !pairs
    %rest = tensor.extract_slice %x[0, 0, 0, 12] [%batch, %rows, 2, 4] [1, 1, 1, 1] : !heads to tensor<?x?x2x4xf32>
    %turned:2 = linalg.generic {indexing_maps = [#each4, #each4, #per_angle, #per_angle, #each4, #each4],
                                iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
        ins(%first, %second, %cos, %sin : !pairs, !pairs, !angles, !angles)
        outs(%first, %second : !pairs, !pairs) {
    ^bb0(%a: f32, %b: f32, %c: f32, %s: f32, %unused_a: f32, %unused_b: f32):
      %ac = arith.mulf %a, %c : f32
      %as = arith.mulf %a, %s : f32
      %bc = arith.mulf %b, %c : f32
      %bs = arith.mulf %b, %s : f32
      %new_a = arith.subf %ac, %bs : f32
      %new_b = arith.addf %bc, %as : f32
      linalg.yield %new_a, %new_b : f32, f32
    } -> (!pairs, !pairs)
    %y = tensor.concat dim(3) %turned#0, %turned#1, %rest : (!pairs, !pairs, tensor<?x?x2x4xf32>) -> !heads
    return %y : !heads
  }

  func.func private @gather_row_counts(%x: !heads) -> !seqpar.lengths<ulysses> {
    %c1 = arith.constant 1 : index
    %ours = tensor.dim %x, %c1 : !heads
    %counts = seqpar.gather_lengths %ours over <ulysses>
    return %counts : !seqpar.lengths<ulysses>
  }

  func.func private @trade_rows_for_heads(%x: !heads, %heads: !seqpar.lengths<ulysses>) -> !our_heads {
    %rows = call @gather_row_counts(%x) : (!heads) -> !seqpar.lengths<ulysses>
    %y = seqpar.all_to_all %x over <ulysses> split 2 by %heads concat 1 by %rows : !heads -> !our_heads
    return %y : !our_heads
  }

  // Attention over the rows of all ranks: four exchanges, and four gathers.
  func.func private @attend(%q: !heads, %k: !heads, %v: !heads) -> !heads {
    %c2 = arith.constant 2 : index
    %heads = seqpar.split_lengths %c2 over <ulysses>
    %all_q = call @trade_rows_for_heads(%q, %heads) : (!heads, !seqpar.lengths<ulysses>) -> !our_heads
    %all_k = call @trade_rows_for_heads(%k, %heads) : (!heads, !seqpar.lengths<ulysses>) -> !our_heads
    %all_v = call @trade_rows_for_heads(%v, %heads) : (!heads, !seqpar.lengths<ulysses>) -> !our_heads
    %all_o = seqpar.attention bshd %all_q, %all_k, %all_v : !our_heads, !our_heads, !our_heads -> !our_heads
    %rows = call @gather_row_counts(%q) : (!heads) -> !seqpar.lengths<ulysses>
    %o = seqpar.all_to_all %all_o over <ulysses> split 1 by %rows concat 2 by %heads : !our_heads -> !heads
    return %o : !heads
  }

  //===--------------------------------------------------------------------===//
  // Text and timesteps
  //===--------------------------------------------------------------------===//

  func.func private @refiner_block(%x: !rows, %i: index) -> !rows {
    %norm1 = seqpar.parameter "token_refiner.refiner_blocks.{}.norm1.weight"[%i] : !norm
    %to_q = seqpar.parameter "token_refiner.refiner_blocks.{}.attn.to_q.weight"[%i] : !to_heads
    %to_k = seqpar.parameter "token_refiner.refiner_blocks.{}.attn.to_k.weight"[%i] : !to_heads
    %to_v = seqpar.parameter "token_refiner.refiner_blocks.{}.attn.to_v.weight"[%i] : !to_heads
    %norm_q = seqpar.parameter "token_refiner.refiner_blocks.{}.attn.norm_q.weight"[%i] : !head_norm
    %norm_k = seqpar.parameter "token_refiner.refiner_blocks.{}.attn.norm_k.weight"[%i] : !head_norm
    %to_out = seqpar.parameter "token_refiner.refiner_blocks.{}.attn.to_out.0.weight"[%i] : !from_heads
    %norm2 = seqpar.parameter "token_refiner.refiner_blocks.{}.norm2.weight"[%i] : !norm
    %ff_in = seqpar.parameter "token_refiner.refiner_blocks.{}.ff.net.0.proj.weight"[%i] : !ff_in
    %ff_out = seqpar.parameter "token_refiner.refiner_blocks.{}.ff.net.2.weight"[%i] : !ff_out

    %normal1 = call @norm(%x, %norm1) : (!rows, !norm) -> !rows
    %q = call @project_and_norm(%normal1, %to_q, %norm_q) : (!rows, !to_heads, !head_norm) -> !heads
    %k = call @project_and_norm(%normal1, %to_k, %norm_k) : (!rows, !to_heads, !head_norm) -> !heads
    %v = call @project_to_heads(%normal1, %to_v) : (!rows, !to_heads) -> !heads
    %o = call @attend(%q, %k, %v) : (!heads, !heads, !heads) -> !heads
    %attended = call @project_from_heads(%o, %to_out) : (!heads, !from_heads) -> !rows
    %middle = arith.addf %x, %attended : !rows

    %normal2 = call @norm(%middle, %norm2) : (!rows, !norm) -> !rows
    %fed = call @feed_forward(%normal2, %ff_in, %ff_out) : (!rows, !ff_in, !ff_out) -> !rows
    %y = arith.addf %middle, %fed : !rows
    return %y : !rows
  }

  // As in diffusers, every rank passes the whole text through the exchanges.
  // Each key then stands once for each rank, which changes no softmax.
  func.func private @token_refiner(%text: !rows) -> !rows {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %layers = arith.constant 2 : index
    %refined = scf.for %i = %c0 to %layers step %c1 iter_args(%x = %text) -> !rows {
      %next = func.call @refiner_block(%x, %i) : (!rows, index) -> !rows
      scf.yield %next : !rows
    }
    %final_norm = seqpar.parameter "token_refiner.final_norm.weight" : !norm
    %y = call @norm(%refined, %final_norm) : (!rows, !norm) -> !rows
    return %y : !rows
  }

  // One row for each timestep, already through the SiLU that all its users
  // begin with.
  func.func private @embed_timesteps(%timesteps: !vector) -> !rows {
    %c0 = arith.constant 0 : index
    %frequencies = arith.constant dense<[1.0, 0.1, 0.01, 0.001]> : tensor<4xf32>
    %count = tensor.dim %timesteps, %c0 : !vector
    %empty = tensor.empty(%count) : tensor<1x?x4xf32>
    %times = linalg.broadcast ins(%timesteps : !vector) outs(%empty : tensor<1x?x4xf32>) dimensions = [0, 2]
    %rates = linalg.broadcast ins(%frequencies : tensor<4xf32>) outs(%empty : tensor<1x?x4xf32>) dimensions = [0, 1]
    %angles = arith.mulf %times, %rates : tensor<1x?x4xf32>
    %cos = math.cos %angles : tensor<1x?x4xf32>
    %sin = math.sin %angles : tensor<1x?x4xf32>
    %waves = tensor.concat dim(2) %cos, %sin : (tensor<1x?x4xf32>, tensor<1x?x4xf32>) -> !rows

    %weight1 = seqpar.parameter "time_embedder.linear_1.weight" : tensor<24x8xf32>
    %bias1 = seqpar.parameter "time_embedder.linear_1.bias" : tensor<24xf32>
    %w1 = tensor.cast %weight1 : tensor<24x8xf32> to !matrix
    %b1 = tensor.cast %bias1 : tensor<24xf32> to !vector
    %hidden = call @affine(%waves, %w1, %b1) : (!rows, !matrix, !vector) -> !rows
    %active = call @silu(%hidden) : (!rows) -> !rows

    %weight2 = seqpar.parameter "time_embedder.linear_2.weight" : tensor<16x24xf32>
    %bias2 = seqpar.parameter "time_embedder.linear_2.bias" : tensor<16xf32>
    %w2 = tensor.cast %weight2 : tensor<16x24xf32> to !matrix
    %b2 = tensor.cast %bias2 : tensor<16xf32> to !vector
    %embedding = call @affine(%active, %w2, %b2) : (!rows, !matrix, !vector) -> !rows
    %y = call @silu(%embedding) : (!rows) -> !rows
    return %y : !rows
  }

  //===--------------------------------------------------------------------===//
  // The blocks
  //===--------------------------------------------------------------------===//

  // Projects each timestep to `kinds` vectors for each of the `modalities`.
  func.func private @modulation_table(%time: !rows, %weight: !matrix, %bias: !vector,
                                      %modalities: index, %kinds: index) -> !table {
    %one, %count, %channels = call @shape(%time) : (!rows) -> (index, index, index)
    %projected = call @affine(%time, %weight, %bias) : (!rows, !matrix, !vector) -> !rows
    %flat = tensor.collapse_shape %projected [[0, 1], [2]] : !rows into !matrix
    %table = tensor.expand_shape %flat [[0], [1, 2, 3]] output_shape [%count, %modalities, %kinds, 24]
        : !matrix into !table
    return %table : !table
  }

  // For each row of x, the vector of one kind for its timestep and modality.
  func.func private @look_up(%x: !rows, %table: !table, %kind: index,
                             %timesteps: !indices, %tags: !indices) -> !rows {
    %y = linalg.generic {indexing_maps = [#per_position, #per_position, #each],
                         iterator_types = ["parallel", "parallel", "parallel"]}
        ins(%timesteps, %tags : !indices, !indices) outs(%x : !rows) {
    ^bb0(%timestep: i64, %tag: i64, %unused: f32):
      %step = arith.index_cast %timestep : i64 to index
      %modality = arith.index_cast %tag : i64 to index
      %channel = linalg.index 2 : index
      %entry = tensor.extract %table[%step, %modality, %kind, %channel] : !table
      linalg.yield %entry : f32
    } -> !rows
    return %y : !rows
  }

  // norm(x) * (1 + scale) + shift. In the table, the scale follows the shift.
  func.func private @modulated_norm(%x: !rows, %weight: !norm, %table: !table, %shift_kind: index,
                                    %timesteps: !indices, %tags: !indices) -> !rows {
    %c1 = arith.constant 1 : index
    %one = arith.constant 1.0 : f32
    %scale_kind = arith.addi %shift_kind, %c1 : index
    %shift = call @look_up(%x, %table, %shift_kind, %timesteps, %tags) : (!rows, !table, index, !indices, !indices) -> !rows
    %scale = call @look_up(%x, %table, %scale_kind, %timesteps, %tags) : (!rows, !table, index, !indices, !indices) -> !rows
    %normal = call @norm(%x, %weight) : (!rows, !norm) -> !rows
    %ones = linalg.fill ins(%one : f32) outs(%x : !rows) -> !rows
    %factor = arith.addf %ones, %scale : !rows
    %scaled = arith.mulf %normal, %factor : !rows
    %y = arith.addf %scaled, %shift : !rows
    return %y : !rows
  }

  // x + gate * update
  func.func private @gated_add(%x: !rows, %update: !rows, %table: !table, %gate_kind: index,
                               %timesteps: !indices, %tags: !indices) -> !rows {
    %gate = call @look_up(%x, %table, %gate_kind, %timesteps, %tags) : (!rows, !table, index, !indices, !indices) -> !rows
    %gated = arith.mulf %gate, %update : !rows
    %y = arith.addf %x, %gated : !rows
    return %y : !rows
  }

  func.func private @block(%x: !rows, %i: index, %time: !rows, %timesteps: !indices, %tags: !indices,
                           %cos: !angles, %sin: !angles) -> !rows {
    %adaln_weight = seqpar.parameter "transformer_blocks.{}.adaln_proj.linear.weight"[%i] : tensor<432x16xf32>
    %adaln_bias = seqpar.parameter "transformer_blocks.{}.adaln_proj.linear.bias"[%i] : tensor<432xf32>
    %norm1 = seqpar.parameter "transformer_blocks.{}.norm1.weight"[%i] : !norm
    %to_q = seqpar.parameter "transformer_blocks.{}.attn.to_q.weight"[%i] : !to_heads
    %to_k = seqpar.parameter "transformer_blocks.{}.attn.to_k.weight"[%i] : !to_heads
    %to_v = seqpar.parameter "transformer_blocks.{}.attn.to_v.weight"[%i] : !to_heads
    %norm_q = seqpar.parameter "transformer_blocks.{}.attn.norm_q.weight"[%i] : !head_norm
    %norm_k = seqpar.parameter "transformer_blocks.{}.attn.norm_k.weight"[%i] : !head_norm
    %to_out = seqpar.parameter "transformer_blocks.{}.attn.to_out.0.weight"[%i] : !from_heads
    %norm2 = seqpar.parameter "transformer_blocks.{}.norm2.weight"[%i] : !norm
    %ff_in = seqpar.parameter "transformer_blocks.{}.ff.net.0.proj.weight"[%i] : !ff_in
    %ff_out = seqpar.parameter "transformer_blocks.{}.ff.net.2.weight"[%i] : !ff_out

    // Video, text and audio each have a shift, a scale and a gate for the
    // attention, and again for the feed-forward layer.
    %modalities = arith.constant 3 : index
    %kinds = arith.constant 6 : index
    %shift1 = arith.constant 0 : index
    %gate1 = arith.constant 2 : index
    %shift2 = arith.constant 3 : index
    %gate2 = arith.constant 5 : index
    %w = tensor.cast %adaln_weight : tensor<432x16xf32> to !matrix
    %b = tensor.cast %adaln_bias : tensor<432xf32> to !vector
    %table = call @modulation_table(%time, %w, %b, %modalities, %kinds) : (!rows, !matrix, !vector, index, index) -> !table

    %normal1 = call @modulated_norm(%x, %norm1, %table, %shift1, %timesteps, %tags)
        : (!rows, !norm, !table, index, !indices, !indices) -> !rows
    %plain_q = call @project_and_norm(%normal1, %to_q, %norm_q) : (!rows, !to_heads, !head_norm) -> !heads
    %plain_k = call @project_and_norm(%normal1, %to_k, %norm_k) : (!rows, !to_heads, !head_norm) -> !heads
    %q = call @rotate(%plain_q, %cos, %sin) : (!heads, !angles, !angles) -> !heads
    %k = call @rotate(%plain_k, %cos, %sin) : (!heads, !angles, !angles) -> !heads
    %v = call @project_to_heads(%normal1, %to_v) : (!rows, !to_heads) -> !heads
    %o = call @attend(%q, %k, %v) : (!heads, !heads, !heads) -> !heads
    %attended = call @project_from_heads(%o, %to_out) : (!heads, !from_heads) -> !rows
    %middle = call @gated_add(%x, %attended, %table, %gate1, %timesteps, %tags)
        : (!rows, !rows, !table, index, !indices, !indices) -> !rows

    %normal2 = call @modulated_norm(%middle, %norm2, %table, %shift2, %timesteps, %tags)
        : (!rows, !norm, !table, index, !indices, !indices) -> !rows
    %fed = call @feed_forward(%normal2, %ff_in, %ff_out) : (!rows, !ff_in, !ff_out) -> !rows
    %y = call @gated_add(%middle, %fed, %table, %gate2, %timesteps, %tags)
        : (!rows, !rows, !table, index, !indices, !indices) -> !rows
    return %y : !rows
  }

  // The last norm has one shift and one scale for all modalities.
  func.func private @norm_out(%x: !rows, %time: !rows, %timesteps: !indices) -> !rows {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %norm = seqpar.parameter "norm_out.norm.weight" : !norm
    %weight = seqpar.parameter "norm_out.linear.weight" : tensor<48x16xf32>
    %bias = seqpar.parameter "norm_out.linear.bias" : tensor<48xf32>
    %w = tensor.cast %weight : tensor<48x16xf32> to !matrix
    %b = tensor.cast %bias : tensor<48xf32> to !vector
    %table = call @modulation_table(%time, %w, %b, %c1, %c2) : (!rows, !matrix, !vector, index, index) -> !table
    %first = arith.constant 0 : i64
    %tags = linalg.fill ins(%first : i64) outs(%timesteps : !indices) -> !indices
    %y = call @modulated_norm(%x, %norm, %table, %c0, %timesteps, %tags)
        : (!rows, !norm, !table, index, !indices, !indices) -> !rows
    return %y : !rows
  }

  //===--------------------------------------------------------------------===//
  // Into the packed sequence, and out of it
  //===--------------------------------------------------------------------===//

  // Gathers and scatters index the rows of a tensor that has them first.
  func.func private @swap_batch_and_rows(%x: !rows) -> !rows {
    %batch, %rows, %channels = call @shape(%x) : (!rows) -> (index, index, index)
    %empty = tensor.empty(%rows, %batch, %channels) : !rows
    %y = linalg.transpose ins(%x : !rows) outs(%empty : !rows) permutation = [1, 0, 2]
    return %y : !rows
  }

  func.func private @as_coordinates(%indices: !indices) -> tensor<?x1xi64> {
    %c0 = arith.constant 0 : index
    %count = tensor.dim %indices, %c0 : !indices
    %y = tensor.expand_shape %indices [[0, 1]] output_shape [%count, 1] : !indices into tensor<?x1xi64>
    return %y : tensor<?x1xi64>
  }

  // sequence[:, indices] = x
  func.func private @place_rows(%sequence: !rows, %x: !rows, %indices: !indices) -> !rows {
    %source = call @swap_batch_and_rows(%x) : (!rows) -> !rows
    %at = call @as_coordinates(%indices) : (!indices) -> tensor<?x1xi64>
    %y = tensor.scatter %source into %sequence[%at] scatter_dims([1]) unique
        : (!rows, !rows, tensor<?x1xi64>) -> !rows
    return %y : !rows
  }

  // Projects our rows, joins those of all ranks, and picks one modality's.
  func.func private @output(%x: !rows, %weight: !matrix, %bias: !vector, %indices: !indices) -> !rows {
    %projected = call @affine(%x, %weight, %bias) : (!rows, !matrix, !vector) -> !rows
    %batch, %ours, %channels = call @shape(%projected) : (!rows) -> (index, index, index)
    %rows = seqpar.gather_lengths %ours over <ulysses>
    %sequence = seqpar.all_gather %projected over <ulysses> dim 1 by %rows : !rows -> !rows
    %at = call @as_coordinates(%indices) : (!indices) -> tensor<?x1xi64>
    %picked = tensor.gather %sequence[%at] gather_dims([1]) : (!rows, tensor<?x1xi64>) -> !rows
    %y = call @swap_batch_and_rows(%picked) : (!rows) -> !rows
    return %y : !rows
  }

  func.func private @embed_video(%video: tensor<?x?x16xf32>) -> !rows {
    %weight = seqpar.parameter "proj_in.weight" : tensor<24x16xf32>
    %bias = seqpar.parameter "proj_in.bias" : tensor<24xf32>
    %x = tensor.cast %video : tensor<?x?x16xf32> to !rows
    %w = tensor.cast %weight : tensor<24x16xf32> to !matrix
    %b = tensor.cast %bias : tensor<24xf32> to !vector
    %y = call @affine(%x, %w, %b) : (!rows, !matrix, !vector) -> !rows
    return %y : !rows
  }

  func.func private @embed_audio(%audio: tensor<?x?x6xf32>) -> !rows {
    %weight = seqpar.parameter "audio_proj_in.weight" : tensor<24x6xf32>
    %bias = seqpar.parameter "audio_proj_in.bias" : tensor<24xf32>
    %x = tensor.cast %audio : tensor<?x?x6xf32> to !rows
    %w = tensor.cast %weight : tensor<24x6xf32> to !matrix
    %b = tensor.cast %bias : tensor<24xf32> to !vector
    %y = call @affine(%x, %w, %b) : (!rows, !matrix, !vector) -> !rows
    return %y : !rows
  }

  func.func private @embed_text(%text: tensor<?x?x8xf32>) -> !rows {
    %weight = seqpar.parameter "context_embedder.weight" : tensor<24x8xf32>
    %bias = seqpar.parameter "context_embedder.bias" : tensor<24xf32>
    %x = tensor.cast %text : tensor<?x?x8xf32> to !rows
    %w = tensor.cast %weight : tensor<24x8xf32> to !matrix
    %b = tensor.cast %bias : tensor<24xf32> to !vector
    %embedded = call @affine(%x, %w, %b) : (!rows, !matrix, !vector) -> !rows
    %y = call @token_refiner(%embedded) : (!rows) -> !rows
    return %y : !rows
  }

  func.func private @video_output(%x: !rows, %indices: !indices) -> tensor<?x?x16xf32> {
    %weight = seqpar.parameter "proj_out.weight" : tensor<16x24xf32>
    %bias = seqpar.parameter "proj_out.bias" : tensor<16xf32>
    %w = tensor.cast %weight : tensor<16x24xf32> to !matrix
    %b = tensor.cast %bias : tensor<16xf32> to !vector
    %rows = call @output(%x, %w, %b, %indices) : (!rows, !matrix, !vector, !indices) -> !rows
    %y = tensor.cast %rows : !rows to tensor<?x?x16xf32>
    return %y : tensor<?x?x16xf32>
  }

  func.func private @audio_output(%x: !rows, %indices: !indices) -> tensor<?x?x6xf32> {
    %weight = seqpar.parameter "audio_proj_out.weight" : tensor<6x24xf32>
    %bias = seqpar.parameter "audio_proj_out.bias" : tensor<6xf32>
    %w = tensor.cast %weight : tensor<6x24xf32> to !matrix
    %b = tensor.cast %bias : tensor<6xf32> to !vector
    %rows = call @output(%x, %w, %b, %indices) : (!rows, !matrix, !vector, !indices) -> !rows
    %y = tensor.cast %rows : !rows to tensor<?x?x6xf32>
    return %y : tensor<?x?x6xf32>
  }

  //===--------------------------------------------------------------------===//
  // The forward
  //===--------------------------------------------------------------------===//

  func.func @forward(
      %video: tensor<?x?x16xf32> {seqpar.name = "hidden_states", seqpar.replicated},
      %audio: tensor<?x?x6xf32> {seqpar.name = "audio_hidden_states", seqpar.replicated},
      %text: tensor<?x?x8xf32> {seqpar.name = "encoder_hidden_states", seqpar.replicated},
      %timestep: !vector {seqpar.name = "timestep", seqpar.replicated},
      %timestep_indices: !indices {seqpar.name = "timestep_indices", seqpar.replicated},
      %token_tags: !indices {seqpar.name = "token_tags", seqpar.replicated},
      %position_ids: tensor<?x3xf32> {seqpar.name = "position_ids", seqpar.replicated},
      %video_indices: !indices {seqpar.name = "video_indices", seqpar.replicated},
      %audio_indices: !indices {seqpar.name = "audio_indices", seqpar.replicated},
      %text_indices: !indices {seqpar.name = "text_indices", seqpar.replicated})
      -> (tensor<?x?x16xf32> {seqpar.name = "sample"}, tensor<?x?x6xf32> {seqpar.name = "audio_sample"}) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %channels = arith.constant 24 : index
    %layers = arith.constant 2 : index
    %batch = tensor.dim %text, %c0 : tensor<?x?x8xf32>
    %total = tensor.dim %position_ids, %c0 : tensor<?x3xf32>

    %tag_count = tensor.dim %token_tags, %c0 : !indices
    %has_tags = arith.cmpi eq, %tag_count, %total : index
    cf.assert %has_tags, "'token_tags' must have one entry for each row of 'position_ids'"
    %timestep_count = tensor.dim %timestep_indices, %c0 : !indices
    %has_timesteps = arith.cmpi eq, %timestep_count, %total : index
    cf.assert %has_timesteps, "'timestep_indices' must have one entry for each row of 'position_ids'"

    // Every rank packs the whole sequence, and keeps its share.
    %text_rows = call @embed_text(%text) : (tensor<?x?x8xf32>) -> !rows
    %video_rows = call @embed_video(%video) : (tensor<?x?x16xf32>) -> !rows
    %audio_rows = call @embed_audio(%audio) : (tensor<?x?x6xf32>) -> !rows
    %blank = call @zeros(%batch, %total, %channels) : (index, index, index) -> !rows
    %with_text = call @place_rows(%blank, %text_rows, %text_indices) : (!rows, !rows, !indices) -> !rows
    %with_video = call @place_rows(%with_text, %video_rows, %video_indices) : (!rows, !rows, !indices) -> !rows
    %sequence = call @place_rows(%with_video, %audio_rows, %audio_indices) : (!rows, !rows, !indices) -> !rows

    %shares = seqpar.split_lengths %total over <ulysses>
    %ours = seqpar.split %sequence over <ulysses> dim 1 by %shares : !rows -> !rows
    %timesteps = seqpar.split %timestep_indices over <ulysses> dim 0 by %shares : !indices -> !indices
    %tags = seqpar.split %token_tags over <ulysses> dim 0 by %shares : !indices -> !indices
    %positions = seqpar.split %position_ids over <ulysses> dim 0 by %shares : tensor<?x3xf32> -> tensor<?x3xf32>

    %cos, %sin = call @rotary_angles(%positions) : (tensor<?x3xf32>) -> (!angles, !angles)
    %time = call @embed_timesteps(%timestep) : (!vector) -> !rows
    %last = scf.for %i = %c0 to %layers step %c1 iter_args(%x = %ours) -> !rows {
      %next = func.call @block(%x, %i, %time, %timesteps, %tags, %cos, %sin)
          : (!rows, index, !rows, !indices, !indices, !angles, !angles) -> !rows
      scf.yield %next : !rows
    }

    %normal = call @norm_out(%last, %time, %timesteps) : (!rows, !rows, !indices) -> !rows
    %sample = call @video_output(%normal, %video_indices) : (!rows, !indices) -> tensor<?x?x16xf32>
    %audio_sample = call @audio_output(%normal, %audio_indices) : (!rows, !indices) -> tensor<?x?x6xf32>
    return %sample, %audio_sample : tensor<?x?x16xf32>, tensor<?x?x6xf32>
  }
}
