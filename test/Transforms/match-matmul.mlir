// RUN: seqpar-opt %s --seqpar-expand-to-linalg --seqpar-match-matmul --canonicalize | FileCheck %s
// RUN: seqpar-opt %s --seqpar-expand-to-linalg --seqpar-match-matmul --canonicalize --one-shot-bufferize | FileCheck %s --check-prefix=BUFFERS
// RUN: seqpar-opt %s --seqpar-expand-to-linalg --seqpar-match-matmul --canonicalize --one-shot-bufferize --buffer-deallocation-pipeline --optimize-allocation-liveness | FileCheck %s --check-prefix=FREED

!x = tensor<?x8xbf16>
!sums = tensor<?x4xf32>
!y = tensor<?x4xbf16>

// CHECK-LABEL: func @layer_takes_its_transposition_bias_and_rounding
//  CHECK-SAME:   (%[[X:.*]]: tensor<?x8xbf16>, %[[W:.*]]: tensor<4x8xbf16>, %[[BIAS:.*]]: tensor<4xbf16>,
//   CHECK-NOT:   linalg
//       CHECK:   %[[Y:.*]] = seqpar.matmul %[[X]] [0, 1], %[[W]] [1, 0] plus %[[BIAS]] into {{.*}}overwrites{{.*}} -> tensor<?x4xbf16>
//  CHECK-NEXT:   return %[[Y]]
// BUFFERS-LABEL: func @layer_takes_its_transposition_bias_and_rounding
//       BUFFERS:   %[[Y:.*]] = memref.alloc
//   BUFFERS-NOT:   memref.copy
//       BUFFERS:   %[[W:.*]] = memref.transpose %{{.*}} (d0, d1) -> (d1, d0)
//       BUFFERS:   %[[VIEW:.*]] = memref.transpose %[[Y]] (d0, d1) -> (d0, d1)
//       BUFFERS:   seqpar.buffer.matmul %{{.*}}, %[[W]], %[[VIEW]], %{{.*}} {batchRank = 0 : i64, depthRank = 1 : i64, overwrites}
func.func @layer_takes_its_transposition_bias_and_rounding(%x: !x, %w: tensor<4x8xbf16>, %bias: tensor<4xbf16>, %n: index) -> !y {
  %forW = tensor.empty() : tensor<8x4xbf16>
  %transposed = linalg.transpose ins(%w : tensor<4x8xbf16>) outs(%forW : tensor<8x4xbf16>) permutation = [1, 0]
  %wide = arith.extf %bias : tensor<4xbf16> to tensor<4xf32>
  %empty = tensor.empty(%n) : !sums
  %start = linalg.broadcast ins(%wide : tensor<4xf32>) outs(%empty : !sums) dimensions = [0]
  %sums = linalg.matmul ins(%x, %transposed : !x, tensor<8x4xbf16>) outs(%start : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !y
  return %y : !y
}

// CHECK-LABEL: func @sums_that_are_needed_stay_in_f32
//       CHECK:   seqpar.matmul {{.*}}overwrites{{.*}} -> tensor<?x4xf32>
//       CHECK:   arith.truncf
func.func @sums_that_are_needed_stay_in_f32(%x: !x, %w: tensor<8x4xbf16>, %n: index) -> (!y, !sums) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%n) : !sums
  %start = linalg.fill ins(%zero : f32) outs(%empty : !sums) -> !sums
  %sums = linalg.matmul ins(%x, %w : !x, tensor<8x4xbf16>) outs(%start : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !y
  return %y, %sums : !y, !sums
}

// CHECK-LABEL: func @start_that_differs_by_row_is_no_bias
//       CHECK:   %[[START:.*]] = linalg.generic
//       CHECK:   seqpar.matmul %{{[^ ]*}} [0, 1], %{{[^ ]*}} [0, 1] into %[[START]] [0, 1] {batchRank = 0 : i64, depthRank = 1 : i64} {{.*}} -> tensor<?x4xf32>
//       CHECK:   arith.truncf
func.func @start_that_differs_by_row_is_no_bias(%x: !x, %w: tensor<8x4xbf16>, %ofRows: tensor<?xf32>, %empty: !sums) -> !y {
  %start = linalg.broadcast ins(%ofRows : tensor<?xf32>) outs(%empty : !sums) dimensions = [1]
  %sums = linalg.matmul ins(%x, %w : !x, tensor<8x4xbf16>) outs(%start : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !y
  return %y : !y
}

!f32 = tensor<4x4xf32>
!f64 = tensor<4x4xf64>

// CHECK-LABEL: func @other_products_stay_loops
//   CHECK-NOT:   seqpar.matmul
func.func @other_products_stay_loops(%a: !f32, %c: !f32, %d: !f64) -> (!f64, !f32) {
  %precise = linalg.matmul ins(%d, %d : !f64, !f64) outs(%d : !f64) -> !f64
  %y = linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
                       iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %a : !f32, !f32) outs(%c : !f32) {
  ^bb0(%x: f32, %w: f32, %sum: f32):
    %negated = arith.negf %x : f32
    %product = arith.mulf %negated, %w : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> !f32
  return %precise, %y : !f64, !f32
}

// CHECK-LABEL: func @transposed_factor_outlives_its_product
// FREED-LABEL: func @transposed_factor_outlives_its_product
//   FREED-NOT:   memref.dealloc
//       FREED:   seqpar.buffer.matmul
//       FREED:   memref.dealloc
func.func @transposed_factor_outlives_its_product(%x: tensor<4x4xf32>, %start: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %negated = arith.negf %x : tensor<4x4xf32>
  %transposed = linalg.transpose ins(%negated : tensor<4x4xf32>) outs(%start : tensor<4x4xf32>) permutation = [1, 0]
  %y = linalg.matmul ins(%x, %transposed : tensor<4x4xf32>, tensor<4x4xf32>) outs(%start : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: func @batch_is_a_leading_dimension
//       CHECK:   seqpar.matmul %arg0 [0, 1, 2], %arg1 [0, 1, 2] into %arg2 [0, 1, 2] {batchRank = 1 : i64, depthRank = 1 : i64}
func.func @batch_is_a_leading_dimension(%a: tensor<?x4x8xf16>, %b: tensor<?x8x2xf16>, %start: tensor<?x4x2xf32>) -> tensor<?x4x2xf32> {
  %y = linalg.batch_matmul ins(%a, %b : tensor<?x4x8xf16>, tensor<?x8x2xf16>) outs(%start : tensor<?x4x2xf32>) -> tensor<?x4x2xf32>
  return %y : tensor<?x4x2xf32>
}

// CHECK-LABEL: func @heads_and_channels_are_one_depth
//       CHECK:   seqpar.matmul %arg0 [0, 1, 2], %arg1 [1, 2, 0] into %arg2 [1, 0] {batchRank = 0 : i64, depthRank = 2 : i64}
func.func @heads_and_channels_are_one_depth(%x: tensor<4x2x8xf32>, %w: tensor<4x2x8xf32>, %start: !f32) -> !f32 {
  %y = linalg.contract indexing_maps = [affine_map<(m, n, h, c) -> (m, h, c)>, affine_map<(m, n, h, c) -> (n, h, c)>, affine_map<(m, n, h, c) -> (n, m)>]
      ins(%x, %w : tensor<4x2x8xf32>, tensor<4x2x8xf32>) outs(%start : !f32) -> !f32
  return %y : !f32
}

// CHECK-LABEL: func @start_other_than_zero_is_kept
//       CHECK:   %[[ONES:.*]] = linalg.fill
//       CHECK:   seqpar.matmul {{.*}} into %[[ONES]] [0, 1] {batchRank = 0 : i64, depthRank = 1 : i64}
func.func @start_other_than_zero_is_kept(%x: !f32) -> !f32 {
  %one = arith.constant 1.0 : f32
  %ones = linalg.fill ins(%one : f32) outs(%x : !f32) -> !f32
  %y = linalg.matmul ins(%x, %x : !f32, !f32) outs(%ones : !f32) -> !f32
  return %y : !f32
}

// CHECK-LABEL: func @products_with_a_vector_or_of_integers_stay_loops
//   CHECK-NOT:   seqpar.matmul
func.func @products_with_a_vector_or_of_integers_stay_loops(%x: !f32, %v: tensor<4xf32>, %n: tensor<4x4xi32>) -> (tensor<4xf32>, tensor<4x4xi32>) {
  %y = linalg.matvec ins(%x, %v : !f32, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  %z = linalg.matmul ins(%n, %n : tensor<4x4xi32>, tensor<4x4xi32>) outs(%n : tensor<4x4xi32>) -> tensor<4x4xi32>
  return %y, %z : tensor<4xf32>, tensor<4x4xi32>
}
