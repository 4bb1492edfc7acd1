// RUN: seqpar-opt %s --seqpar-expand-to-linalg --seqpar-fuse-elementwise | FileCheck %s --implicit-check-not=linalg.generic

!t = tensor<4x4xf32>

// CHECK-LABEL: func @chain_becomes_one_kernel
// CHECK: linalg.generic
func.func @chain_becomes_one_kernel(%x: !t, %bias: tensor<4xf32>) -> !t {
  %biases = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%x : !t) dimensions = [0]
  %sum = arith.addf %x, %biases : !t
  %y = math.tanh %sum : !t
  return %y : !t
}

// CHECK-LABEL: func @producer_is_not_recomputed_in_a_product
// CHECK: linalg.generic
// CHECK: math.exp
// CHECK: linalg.generic
// CHECK-SAME: "reduction"
func.func @producer_is_not_recomputed_in_a_product(%x: !t, %w: !t, %init: !t) -> !t {
  %e = math.exp %x : !t
  %y = linalg.matmul ins(%e, %w : !t, !t) outs(%init : !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @producer_with_two_users_is_computed_once
// CHECK: linalg.generic
// CHECK: math.exp
// CHECK: linalg.generic
// CHECK-NOT: math.exp
// CHECK: linalg.generic
// CHECK-NOT: math.exp
func.func @producer_with_two_users_is_computed_once(%x: !t) -> (!t, !t) {
  %e = math.exp %x : !t
  %a = arith.negf %e : !t
  %b = math.tanh %e : !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func @transposition_goes_into_each_user
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK: arith.negf
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK: math.tanh
func.func @transposition_goes_into_each_user(%x: !t, %init: !t) -> (!t, !t) {
  %turned = linalg.transpose ins(%x : !t) outs(%init : !t) permutation = [1, 0]
  %a = arith.negf %turned : !t
  %b = math.tanh %turned : !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func @transposition_does_not_hide_a_product
// CHECK: %[[TURNED:.*]] = linalg.generic
// CHECK: linalg.generic {{.*}} ins(%arg0, %[[TURNED]]
func.func @transposition_does_not_hide_a_product(%x: !t, %w: !t, %init: !t) -> !t {
  %turned = linalg.transpose ins(%w : !t) outs(%init : !t) permutation = [1, 0]
  %y = linalg.matmul ins(%x, %turned : !t, !t) outs(%init : !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @producer_is_not_recomputed_for_each_row
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<4xf32>)
// CHECK: math.exp
// CHECK: linalg.generic
// CHECK-NOT: math.exp
func.func @producer_is_not_recomputed_for_each_row(%x: !t, %bias: tensor<4xf32>) -> !t {
  %e = math.exp %bias : tensor<4xf32>
  %biases = linalg.broadcast ins(%e : tensor<4xf32>) outs(%x : !t) dimensions = [0]
  %sum = arith.addf %x, %biases : !t
  return %sum : !t
}

// CHECK-LABEL: func @producer_does_not_move_into_a_loop
// CHECK: linalg.generic
// CHECK: math.exp
// CHECK: scf.for
// CHECK: linalg.generic
func.func @producer_does_not_move_into_a_loop(%x: !t, %n: index) -> !t {
  %e = math.exp %x : !t
  %y = scf.for %i = %n to %n step %n iter_args(%h = %x) -> !t {
    %sum = arith.addf %h, %e : !t
    scf.yield %sum : !t
  }
  return %y : !t
}

// CHECK-LABEL: func @reduction_takes_its_producer_but_not_its_consumer
// CHECK: linalg.generic {{.*}}"reduction"
// CHECK: math.exp
// CHECK-NEXT: arith.addf
// CHECK: linalg.generic
// CHECK: math.log
func.func @reduction_takes_its_producer_but_not_its_consumer(%x: !t, %start: tensor<4xf32>) -> tensor<4xf32> {
  %e = math.exp %x : !t
  %sums = linalg.reduce { arith.addf } ins(%e : !t) outs(%start : tensor<4xf32>) dimensions = [1]
  %y = math.log %sums : tensor<4xf32>
  return %y : tensor<4xf32>
}
