// RUN: seqpar-opt %s --seqpar-raise-attention --canonicalize --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=linalg.softmax --implicit-check-not=math.exp

// Two heads of 8 channels, on 5 rows.
!rows = tensor<2x5x8xf32>
!columns = tensor<2x8x5xf32>
!scores = tensor<2x5x5xf32>
!sums = tensor<2x5xf32>
!mask = tensor<2x5x5xi1>
#all = affine_map<(h, q, k) -> (h, q, k)>

func.func private @multiply(%q: !rows, %k: !rows) -> !scores {
  %e = tensor.empty() : !columns
  %t = linalg.transpose ins(%k : !rows) outs(%e : !columns) permutation = [0, 2, 1]
  %zeros = arith.constant dense<0.0> : !scores
  %s = linalg.batch_matmul ins(%q, %t : !rows, !columns) outs(%zeros : !scores) -> !scores
  return %s : !scores
}

func.func private @softmax(%s: !scores) -> !scores {
  %e = tensor.empty() : !scores
  %w = linalg.softmax dimension(2) ins(%s : !scores) outs(%e : !scores) -> !scores
  return %w : !scores
}

func.func private @weigh(%w: !scores, %v: !rows) -> !rows {
  %zeros = arith.constant dense<0.0> : !rows
  %y = linalg.batch_matmul ins(%w, %v : !scores, !rows) outs(%zeros : !rows) -> !rows
  return %y : !rows
}

func.func private @finish(%s: !scores, %v: !rows) -> !rows {
  %w = call @softmax(%s) : (!scores) -> !scores
  %y = call @weigh(%w, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

func.func private @spread(%x: !sums) -> !scores {
  %e = tensor.empty() : !scores
  %y = linalg.broadcast ins(%x : !sums) outs(%e : !scores) dimensions = [2]
  return %y : !scores
}

func.func private @shifted_powers(%s: !scores) -> !scores {
  %lowest = arith.constant dense<0xFF800000> : !sums
  %top = linalg.reduce { arith.maximumf } ins(%s : !scores) outs(%lowest : !sums) dimensions = [2]
  %tops = call @spread(%top) : (!sums) -> !scores
  %shifted = arith.subf %s, %tops : !scores
  %p = math.exp %shifted : !scores
  return %p : !scores
}

func.func private @sum(%p: !scores) -> !sums {
  %zeros = arith.constant dense<0.0> : !sums
  %sum = linalg.reduce { arith.addf } ins(%p : !scores) outs(%zeros : !sums) dimensions = [2]
  return %sum : !sums
}

//===--- The products and the scale ---------------------------------------===//

// CHECK-LABEL: @named_ops
//  CHECK-SAME: (%[[Q:.+]]: {{.+}}, %[[K:.+]]: {{.+}}, %[[V:.+]]: {{.+}})
//   CHECK-DAG:   %[[Q4:.+]] = linalg.generic {{.*}} ins(%[[Q]] :
//   CHECK-DAG:   %[[K4:.+]] = linalg.generic {{.*}} ins(%[[K]] :
//   CHECK-DAG:   %[[V4:.+]] = linalg.generic {{.*}} ins(%[[V]] :
//       CHECK:   seqpar.attention bhsd %[[Q4]], %[[K4]], %[[V4]] {scale = 1.0
//   CHECK-NOT:   linalg.batch_matmul
func.func @named_ops(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %y = call @finish(%s, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @scales_on_both_operands_and_the_scores_multiply
//   CHECK-NOT:   arith.{{mulf|divf}}
//       CHECK:   seqpar.attention {{.*}} {scale = 3.750000e-01
func.func @scales_on_both_operands_and_the_scores_multiply(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %half = arith.constant dense<0.5> : !rows
  %three = arith.constant dense<3.0> : !rows
  %four = arith.constant dense<4.0> : !scores
  %q1 = arith.mulf %half, %q : !rows
  %k1 = arith.mulf %k, %three : !rows
  %s = call @multiply(%q1, %k1) : (!rows, !rows) -> !scores
  %s1 = arith.divf %s, %four : !scores
  %y = call @finish(%s1, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @scale_that_is_no_constant_goes_to_the_query
//       CHECK:   arith.mulf
//       CHECK:   seqpar.attention {{.*}} {scale = 1.0
func.func @scale_that_is_no_constant_goes_to_the_query(%q: !rows, %k: !rows, %v: !rows, %t: f32) -> !rows {
  %e = tensor.empty() : !scores
  %factor = linalg.fill ins(%t : f32) outs(%e : !scores) -> !scores
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %s1 = arith.mulf %s, %factor : !scores
  %y = call @finish(%s1, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @one_head_with_other_keys_than_queries
//       CHECK:   seqpar.attention {{.*}} : tensor<1x?x1x8xf32>, tensor<1x7x1x8xf32>, tensor<1x7x1x3xf32>
func.func @one_head_with_other_keys_than_queries(
    %q: tensor<?x8xf32>, %k: tensor<8x7xf32>, %v: tensor<7x3xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %q, %c0 : tensor<?x8xf32>
  %e = tensor.empty(%n) : tensor<?x7xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x7xf32>) -> tensor<?x7xf32>
  %s = linalg.matmul ins(%q, %k : tensor<?x8xf32>, tensor<8x7xf32>) outs(%z : tensor<?x7xf32>) -> tensor<?x7xf32>
  %w = linalg.softmax dimension(1) ins(%s : tensor<?x7xf32>) outs(%e : tensor<?x7xf32>) -> tensor<?x7xf32>
  %f = tensor.empty(%n) : tensor<?x3xf32>
  %o = linalg.fill ins(%zero : f32) outs(%f : tensor<?x3xf32>) -> tensor<?x3xf32>
  %y = linalg.matmul ins(%w, %v : tensor<?x7xf32>, tensor<7x3xf32>) outs(%o : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @repeated_key_heads_become_a_group
//   CHECK-NOT:   linalg.broadcast
//       CHECK:   seqpar.attention bhsd {{.*}} : tensor<1x2x5x8xf32>, tensor<1x1x5x8xf32>, tensor<1x1x5x8xf32>
func.func @repeated_key_heads_become_a_group(%q: !rows, %one: tensor<5x8xf32>) -> !rows {
  %e = tensor.empty() : !rows
  %k = linalg.broadcast ins(%one : tensor<5x8xf32>) outs(%e : !rows) dimensions = [0]
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %y = call @finish(%s, %k) : (!scores, !rows) -> !rows
  return %y : !rows
}

//===--- The softmax ------------------------------------------------------===//

// CHECK-LABEL: @softmax_in_steps
//       CHECK:   seqpar.attention
//   CHECK-NOT:   bias
func.func @softmax_in_steps(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %p = call @shifted_powers(%s) : (!scores) -> !scores
  %sum = call @sum(%p) : (!scores) -> !sums
  %sums = call @spread(%sum) : (!sums) -> !scores
  %w = arith.divf %p, %sums : !scores
  %y = call @weigh(%w, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @division_after_the_second_product
//       CHECK:   seqpar.attention
//   CHECK-NOT:   arith.divf
func.func @division_after_the_second_product(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %p = call @shifted_powers(%s) : (!scores) -> !scores
  %sum = call @sum(%p) : (!scores) -> !sums
  %e = tensor.empty() : !rows
  %sums = linalg.broadcast ins(%sum : !sums) outs(%e : !rows) dimensions = [2]
  %o = call @weigh(%p, %v) : (!scores, !rows) -> !rows
  %y = arith.divf %o, %sums : !rows
  return %y : !rows
}

// CHECK-LABEL: @powers_of_two_without_a_shift
//       CHECK:   seqpar.attention {{.*}} {scale = 0.693147
func.func @powers_of_two_without_a_shift(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %p = math.exp2 %s : !scores
  %sum = call @sum(%p) : (!scores) -> !sums
  %sums = call @spread(%sum) : (!sums) -> !scores
  %w = arith.divf %p, %sums : !scores
  %y = call @weigh(%w, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @exponential_of_a_log_softmax
//       CHECK:   seqpar.attention
func.func @exponential_of_a_log_softmax(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %p = math.exp %s : !scores
  %sum = call @sum(%p) : (!scores) -> !sums
  %log = math.log %sum : !sums
  %logs = call @spread(%log) : (!sums) -> !scores
  %l = arith.subf %s, %logs : !scores
  %w = math.exp %l : !scores
  %y = call @weigh(%w, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @guard_of_a_sum_of_zero
//   CHECK-NOT:   arith.select
//       CHECK:   seqpar.attention
func.func @guard_of_a_sum_of_zero(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %zeros = arith.constant dense<0.0> : !sums
  %ones = arith.constant dense<1.0> : !sums
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %p = call @shifted_powers(%s) : (!scores) -> !scores
  %sum = call @sum(%p) : (!scores) -> !sums
  %none = arith.cmpf oeq, %sum, %zeros : !sums
  %safe = arith.select %none, %ones, %sum : tensor<2x5xi1>, !sums
  %sums = call @spread(%safe) : (!sums) -> !scores
  %w = arith.divf %p, %sums : !scores
  %y = call @weigh(%w, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @guard_of_a_row_that_is_all_hidden
//   CHECK-NOT:   arith.select
//       CHECK:   seqpar.attention
func.func @guard_of_a_row_that_is_all_hidden(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %lowest = arith.constant dense<0xFF800000> : !scores
  %zeros = arith.constant dense<0.0> : !scores
  %true = arith.constant dense<true> : tensor<2x5xi1>
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %w = call @softmax(%s) : (!scores) -> !scores
  %hidden = arith.cmpf oeq, %s, %lowest : !scores
  %all = linalg.reduce { arith.andi } ins(%hidden : !mask) outs(%true : tensor<2x5xi1>) dimensions = [2]
  %e = tensor.empty() : !mask
  %none = linalg.broadcast ins(%all : tensor<2x5xi1>) outs(%e : !mask) dimensions = [2]
  %safe = arith.select %none, %zeros, %w : !mask, !scores
  %y = call @weigh(%safe, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

//===--- Masks and biases -------------------------------------------------===//

// CHECK-LABEL: @added_term_is_a_bias
//       CHECK:   seqpar.attention {{.*}} bias(%{{.*}} : tensor<1x2x5x5xf32>)
func.func @added_term_is_a_bias(%q: !rows, %k: !rows, %v: !rows, %b: !scores) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %s1 = arith.addf %b, %s : !scores
  %y = call @finish(%s1, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @scale_after_a_bias_scales_it_too
//       CHECK:   arith.mulf
//       CHECK:   seqpar.attention {{.*}} bias({{.*}} {scale = 5.0{{0*}}e-01
func.func @scale_after_a_bias_scales_it_too(%q: !rows, %k: !rows, %v: !rows, %b: !scores) -> !rows {
  %half = arith.constant dense<0.5> : !scores
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %s1 = arith.addf %s, %b : !scores
  %s2 = arith.mulf %s1, %half : !scores
  %y = call @finish(%s2, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @lower_triangle_is_causal
//       CHECK:   seqpar.attention bhsd %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} causal {scale
func.func @lower_triangle_is_causal(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %low = arith.constant -1.0e9 : f32
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %s1 = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%s : !scores) {
  ^body(%score: f32):
    %query = linalg.index 1 : index
    %key = linalg.index 2 : index
    %seen = arith.cmpi sle, %key, %query : index
    %kept = arith.select %seen, %score, %low : f32
    linalg.yield %kept : f32
  } -> !scores
  %y = call @finish(%s1, %v) : (!scores, !rows) -> !rows
  return %y : !rows
}

//===--- Types ------------------------------------------------------------===//

!half = tensor<2x5x8xbf16>

// CHECK-LABEL: @operands_and_result_in_16_bits_stay_so
//       CHECK:   seqpar.attention {{.*}} -> tensor<1x2x5x8xbf16>
func.func @operands_and_result_in_16_bits_stay_so(%x: !half) -> !half {
  %q = arith.extf %x : !half to !rows
  %s = call @multiply(%q, %q) : (!rows, !rows) -> !scores
  %y = call @finish(%s, %q) : (!scores, !rows) -> !rows
  %r = arith.truncf %y : !rows to !half
  return %r : !half
}

// CHECK-LABEL: @result_in_f32_is_not_rounded
//       CHECK:   seqpar.attention {{.*}} -> tensor<1x2x5x8xf32>
func.func @result_in_f32_is_not_rounded(%x: !half) -> !rows {
  %q = arith.extf %x : !half to !rows
  %s = call @multiply(%q, %q) : (!rows, !rows) -> !scores
  %y = call @finish(%s, %q) : (!scores, !rows) -> !rows
  return %y : !rows
}

//===--- Where it stands --------------------------------------------------===//

// CHECK-LABEL: @in_a_loop
//       CHECK:   scf.for
//       CHECK:     seqpar.attention
//       CHECK:     scf.yield
func.func @in_a_loop(%x: !rows, %layers: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %layers step %c1 iter_args(%h = %x) -> !rows {
    %s = func.call @multiply(%h, %h) : (!rows, !rows) -> !scores
    %o = func.call @finish(%s, %h) : (!scores, !rows) -> !rows
    scf.yield %o : !rows
  }
  return %y : !rows
}

// CHECK-LABEL: @one_after_another
// CHECK-COUNT-2: seqpar.attention
func.func @one_after_another(%x: !rows) -> !rows {
  %s = call @multiply(%x, %x) : (!rows, !rows) -> !scores
  %h = call @finish(%s, %x) : (!scores, !rows) -> !rows
  %t = call @multiply(%h, %x) : (!rows, !rows) -> !scores
  %y = call @finish(%t, %h) : (!scores, !rows) -> !rows
  return %y : !rows
}
