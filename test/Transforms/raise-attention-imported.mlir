// RUN: seqpar-opt %s --seqpar-raise-attention --canonicalize --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=linalg.softmax

// What modules from PyTorch rely on. Two samples of 8 channels, on 5 rows.
!rows = tensor<2x5x8xf32>
!scores = tensor<2x5x5xf32>
!padding = tensor<2x5xi1>
#products = [affine_map<(b, q, k, c) -> (b, q, c)>,
             affine_map<(b, q, k, c) -> (b, k, c)>,
             affine_map<(b, q, k, c) -> (b, q, k)>]

func.func private @multiply(%q: !rows, %k: !rows) -> !scores {
  %zeros = arith.constant dense<0.0> : !scores
  %s = linalg.contract indexing_maps = #products ins(%q, %k : !rows, !rows) outs(%zeros : !scores) -> !scores
  return %s : !scores
}

func.func private @softmax(%s: !scores) -> !scores {
  %e = tensor.empty() : !scores
  %w = linalg.softmax dimension(2) ins(%s : !scores) outs(%e : !scores) -> !scores
  return %w : !scores
}

// CHECK-LABEL: func @mark_of_a_product_goes_to_the_attention
// CHECK: seqpar.attention {{.*}} seqpar.sequence}
func.func @mark_of_a_product_goes_to_the_attention(%q: !rows, %k: !rows, %v: !rows) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %w = call @softmax(%s) : (!scores) -> !scores
  %zeros = arith.constant dense<0.0> : !rows
  %y = linalg.batch_matmul {seqpar.sequence} ins(%w, %v : !scores, !rows) outs(%zeros : !rows) -> !rows
  return %y : !rows
}

// The keys of padding may be NaN, which a finite bias would not hide.
// CHECK-LABEL: func @finite_mask_zeroes_the_keys_of_padding
// CHECK-SAME: %{{.*}}: tensor<2x5x8xf32>, %[[K:.*]]: tensor<2x5x8xf32>, %{{.*}}: tensor<2x5x8xf32>, %[[HIDDEN:.*]]: tensor<2x5xi1>
// CHECK: %[[ZERO:.*]] = arith.constant 0.0{{.*}} : f32
// CHECK: linalg.generic {{.*}} ins(%[[K]], %[[HIDDEN]] :
// CHECK-NEXT: ^bb0(%[[KEY:.*]]: f32, %[[IS_HIDDEN:.*]]: i1,
// CHECK-NEXT: arith.select %[[IS_HIDDEN]], %[[ZERO]], %[[KEY]]
// CHECK: seqpar.attention {{.*}} bias(
// CHECK-NOT: seqpar.sequence
func.func @finite_mask_zeroes_the_keys_of_padding(%q: !rows, %k: !rows, %v: !rows, %hidden: !padding) -> !rows {
  %s = call @multiply(%q, %k) : (!rows, !rows) -> !scores
  %e = tensor.empty() : tensor<2x5x5xi1>
  %mask = linalg.broadcast ins(%hidden : !padding) outs(%e : tensor<2x5x5xi1>) dimensions = [1]
  %low = arith.constant dense<-1.0e9> : !scores
  %masked = arith.select %mask, %low, %s : tensor<2x5x5xi1>, !scores
  %w = call @softmax(%masked) : (!scores) -> !scores
  %zeros = arith.constant dense<0.0> : !rows
  %y = linalg.batch_matmul ins(%w, %v : !scores, !rows) outs(%zeros : !rows) -> !rows
  return %y : !rows
}

// The sum of a norm after the loop is no softmax of the exponentials within it.
// CHECK-LABEL: func @sum_after_a_loop_gets_no_remark
// CHECK: scf.for
// CHECK: seqpar.attention
// CHECK: scf.yield
func.func @sum_after_a_loop_gets_no_remark(%x: !rows, %weight: tensor<2x8x8xf32>, %count: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !rows
  %first = linalg.batch_matmul ins(%x, %weight : !rows, tensor<2x8x8xf32>) outs(%zeros : !rows) -> !rows
  %last = scf.for %i = %c0 to %count step %c1 iter_args(%h = %first) -> !rows {
    %s = func.call @multiply(%h, %h) : (!rows, !rows) -> !scores
    %w = func.call @softmax(%s) : (!scores) -> !scores
    %y = linalg.batch_matmul ins(%w, %h : !scores, !rows) outs(%zeros : !rows) -> !rows
    %next = math.exp %y : !rows
    scf.yield %next : !rows
  }
  %none = arith.constant dense<0.0> : tensor<2x5xf32>
  %sum = linalg.reduce { arith.addf } ins(%last : !rows) outs(%none : tensor<2x5xf32>) dimensions = [2]
  %sums = linalg.broadcast ins(%sum : tensor<2x5xf32>) outs(%zeros : !rows) dimensions = [2]
  %centred = arith.subf %last, %sums : !rows
  %out = linalg.batch_matmul ins(%centred, %weight : !rows, tensor<2x8x8xf32>) outs(%zeros : !rows) -> !rows
  return %out : !rows
}

// A cosine that only gives a mask does not hide the softmax.
// CHECK-LABEL: func @mask_from_a_cosine
// CHECK: seqpar.attention
!square = tensor<5x5xf32>
func.func @mask_from_a_cosine(%q: !square, %k: !square, %v: !square, %angles: !square) -> !square {
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : !square
  %start = arith.constant dense<0.0> : tensor<5xf32>
  %s = linalg.matmul ins(%q, %k : !square, !square) outs(%zeros : !square) -> !square
  %e = math.exp %s : !square
  %p = linalg.map ins(%e, %angles : !square, !square) outs(%zeros : !square)
    (%weight: f32, %angle: f32, %unused: f32) {
      %cosine = math.cos %angle : f32
      %visible = arith.cmpf ogt, %cosine, %zero : f32
      %kept = arith.select %visible, %weight, %zero : f32
      linalg.yield %kept : f32
    }
  %sum = linalg.reduce { arith.addf } ins(%p : !square) outs(%start : tensor<5xf32>) dimensions = [1]
  %sums = linalg.broadcast ins(%sum : tensor<5xf32>) outs(%zeros : !square) dimensions = [1]
  %w = arith.divf %p, %sums : !square
  %y = linalg.matmul ins(%w, %v : !square, !square) outs(%zeros : !square) -> !square
  return %y : !square
}
